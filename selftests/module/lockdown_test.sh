#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# This locks the kernel down until it is rebooted, so it is only for emulators.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

protection_only_tightens() {
	grep -q spectune_emulated=1 /proc/cmdline || fail "not under scripts/vm"
	load_module
	spectune set ht-protect off
	mount -t securityfs security /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown || fail "no lockdown"

	gives 0 '' spectune set ht-protect guest
	gives 1 lockdown spectune set ht-protect off
	# That would let a VMM's user code run beside its guest.
	gives 1 lockdown spectune set ht-protect on
	is "$(cat $sys/ht-protect/mode)" guest
}

run_cases protection_only_tightens
