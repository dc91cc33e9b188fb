#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# /sys/kernel/spectune on an x86 kernel that has IBPB modes and SMT.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

every_feature_has_a_state_and_a_reason() {
	load_module
	is "$(cat $sys/ibpb/state) $(cat $sys/bse/state)" "active absent"
	for feature in ibpb pti sigreturn ht-protect bse; do
		grep -Eqx 'active|off|unsupported|not-affected|absent' $sys/$feature/state ||
			fail "$feature: odd state"
		is "$(grep -Ecx '[ -~]{20,}' $sys/$feature/reason) $(wc -l <$sys/$feature/reason)" "1 1"
	done
}

# refused FILE VALUE...
refused() {
	file=$sys/$1
	shift
	before=$(cat "$file")
	for value; do
		# shellcheck disable=SC2016 # for the inner shell
		gives 1 'Invalid argument' sh -c 'echo "$1" >"$0"' "$file" "$value"
		is "$(cat "$file")" "$before"
	done
}

a_bad_write_changes_nothing() {
	load_module
	refused stats_enabled '' 2 -1 nonsense yes 'on off' 01
	refused pti/mode '' nonsense only guest 10
	refused pti/max_pages '' 0 65 -1 4294967297 1x 0x10
	refused ht-protect/mode '' guests ON 2
}

only_root_writes_or_counts() {
	load_module
	gives 0 active as_user_tool cat $sys/ibpb/state
	gives 1 denied as_user_tool cat $sys/ibpb/stats/barriers
	gives 1 denied as_user_tool sh -c "echo 1 >$sys/stats_enabled"
}

chatter='yes | head -c 3000000 | wc -c >/dev/null'

counters_agree_with_kprobes() {
	unload_module
	load_module
	for mode in protect sandbox; do
		echo 1 >$sys/stats_enabled
		before=$(cat $sys/ibpb/stats/barriers)
		probed=$(ibpb_count_tool spectune run --$mode -- sh -c "$chatter")
		echo 0 >$sys/stats_enabled
		[ "$probed" -gt 50 ] || fail "only $probed barriers"
		is $(($(cat $sys/ibpb/stats/barriers) - before)) "$probed"
		is "$(cat $sys/ibpb/stats/barriers_$mode)" "$probed"
	done
}

stopped_counters_stand_still() {
	load_module
	echo 0 >$sys/stats_enabled
	before=$(cat $sys/ibpb/stats/barriers)
	spectune run --protect -- sh -c "$chatter"
	is "$(cat $sys/ibpb/stats/barriers)" "$before"
}

unloading_leaves_protection_on() {
	load_module
	echo guest >$sys/ht-protect/mode
	echo 7 >$sys/pti/max_pages
	echo 1 >$sys/stats_enabled
	unload_module
	gives 0 'ht-protect +active' spectune status
	[ "$(ibpb_count_tool spectune run --protect -- sh -c "$chatter")" -gt 50 ] ||
		fail "no barriers without the module"
	load_module
	is "$(cat $sys/ht-protect/mode) $(cat $sys/pti/max_pages)" "guest 7"
	echo off >$sys/ht-protect/mode
	echo 33 >$sys/pti/max_pages
}

hammer() {
	while [ ! -e "$scratch/stop" ]; do
		for value; do
			for file in stats_enabled pti/mode pti/max_pages ht-protect/mode; do
				echo "$value" >$sys/$file && echo >>"$scratch/writes"
			done
		done
		cat $sys/*/stats/* $sys/*/reason >/dev/null
	done 2>/dev/null
}

survives_loads_and_writes_in_parallel() {
	hammer 1 0 guest &
	hammer 0 5 1 &
	while [ ! -e "$scratch/stop" ]; do
		spectune run --untrusted -- sh -c 'yes | head -c 200000 >/dev/null'
	done &
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		unload_module
		load_module
		sleep 0.3
	done
	touch "$scratch/stop"
	wait
	[ "$(wc -l <"$scratch/writes")" -gt 10 ] || fail "hardly a write landed"
	echo off >$sys/ht-protect/mode
	echo 33 >$sys/pti/max_pages
}

run_cases every_feature_has_a_state_and_a_reason a_bad_write_changes_nothing \
	only_root_writes_or_counts counters_agree_with_kprobes \
	stopped_counters_stand_still unloading_leaves_protection_on \
	survives_loads_and_writes_in_parallel
