#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A CPU comes online slowly, while its sibling chooses among tagged tasks. It
# looks for a warning from lockdep, and is meant for an emulator.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

cpu=/sys/devices/system/cpu/cpu1

switches() {
	field "/proc/$1/status" nonvoluntary_ctxt_switches
}

a_slow_start_shares_the_lock() {
	load_module
	is "$(cat $sys/ht-protect/state) $(cat $cpu/topology/thread_siblings_list)" "active 0-1"
	is "$(field /proc/lockdep_stats ' debug_locks')" 1
	insmod "$here/slow_start_kmod.ko" || fail "no slow_start_kmod.ko"
	taskset 1 spectune run --untrusted -- ht_load_tool compute &
	first=$!
	taskset 1 spectune run --untrusted -- ht_load_tool compute &
	trap 'kill $first $!; rmmod slow_start_kmod' EXIT
	soon grep -q ht_load_tool /proc/$first/comm
	before=$(switches $first)

	for state in 0 1 0 1 0 1; do
		echo $state >$cpu/online || fail "cannot write $state to $cpu/online"
	done
	is "$(cat /sys/module/slow_start_kmod/parameters/stalls)" 3
	[ "$(switches $first)" -gt $((before + 10)) ] || fail "the tagged tasks hardly took turns"
}

run_cases a_slow_start_shares_the_lock
