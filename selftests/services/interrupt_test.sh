#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Commands that are killed, or that run at the same time, lose nothing.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

# The real one takes seconds. This notes what systemd would have read.
mkdir "$scratch/bin"
cat >"$scratch/bin/systemctl" <<-END
	#!/bin/sh
	[ "\$1" != daemon-reload ] || echo /etc/systemd/system/*.d/zz-* >$scratch/read
END
chmod +x "$scratch/bin/systemctl"
PATH=$scratch/bin:$PATH

state() {
	cat /etc/spectune/*.conf /proc/spec_rules "$scratch/read"
	echo /etc/spectune/.[!.]* /etc/systemd/system/*.d /etc/systemd/system/*.d/* /run/spectune/may-start/*
}

# killed BEFORE ARG...: at each call that changes anything, and then run again
killed() {
	before=$1
	shift
	$before
	gives 0 '' spectune "$@"
	state >"$scratch/want"
	kills=0
	for call in write rename unlink rmdir mknodat pipe2; do
		when=1
		while $before && ! strace -o /dev/null -e inject=$call:signal=KILL:when=$when \
			spectune "$@" >/dev/null; do
			grep -qs '^kept.service protect$' /etc/spectune/enabled.conf || fail "a rule is lost"
			gives 0 '' spectune "$@"
			state | diff "$scratch/want" - >"$out" || fail "at $call $when: $(cat "$out")"
			when=$((when + 1)) kills=$((kills + 1))
			[ $when -lt 20 ] || fail "it always fails"
		done 2>/dev/null
	done
	echo "# $kills kills"
	[ $kills -ge 8 ] || fail "only $kills kills"
}

off() {
	gives 0 '' spectune disable victim
}

on() {
	gives 0 '' spectune enable --domain=web victim
}

a_killed_enable_is_finished_by_the_next() {
	gives 0 '' spectune disable --all
	gives 0 '' spectune enable --protect kept
	killed off enable --domain=web victim
}

a_killed_disable_is_finished_by_the_next() {
	killed on disable victim
	on
	strace -o /dev/null -e inject=unlink:signal=KILL:when=3 spectune disable victim
	gives 0 'victim.service is disabled' spectune disable victim
}

a_repeated_enable_mends_the_kernels_table() {
	echo end >/proc/spec_rules
	gives 0 'already; the rules were applied again' spectune enable --protect kept
	gives 0 '^kept.service protect$' cat /proc/spec_rules
}

rivals_take_turns() {
	for n in $(seq 12); do
		spectune enable --protect --domain="d$n" "own$n" both >"$scratch/said$n" 2>&1 &
	done
	wait
	is "$(grep -c '^own' /etc/spectune/enabled.conf) $(grep -c '^own' /proc/spec_rules)" "12 12"
	is "$(grep '^both' /etc/spectune/enabled.conf)" "$(grep '^both' /proc/spec_rules)"
	is "$(cat "$scratch"/said* | grep -c 'has replaced')" 11
	gives 0 '' spectune disable --all
}

run_cases a_killed_enable_is_finished_by_the_next a_killed_disable_is_finished_by_the_next \
	a_repeated_enable_mends_the_kernels_table rivals_take_turns
