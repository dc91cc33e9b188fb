#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What the boot flag gave. MODE and STATE in the environment say what it should.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

boot_mode() {
	load_module
	ktap_print_msg "$(cat $sys/ht-protect/reason)"
	is "$(cat $sys/ht-protect/mode) $(cat $sys/ht-protect/state)" "${MODE:-off} ${STATE:-off}"
}

mitigations_off_wins() {
	if grep -qw mitigations=off /proc/cmdline; then
		gives 1 'mitigations=off' spectune set ht-protect on
	else
		gives 0 '' spectune set ht-protect "${MODE:-off}"
	fi
}

run_cases boot_mode mitigations_off_wins
