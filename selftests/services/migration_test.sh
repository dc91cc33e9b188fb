#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Rules are loaded, policies are written and processes are moved while stress-ng forks, execs and
# changes ids. The debug kernel fails the scenario for any misuse of a lock.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

top=/sys/fs/cgroup/stress

# Processes end at any moment, so a single attempt may fail.
disturb() {
	while read -r pid; do
		# One that was reaped while it was listed shows as 0, which would move this shell.
		[ "$pid" != 0 ] || continue
		echo "$pid" >"$top/$2/cgroup.procs" && moves=$((moves + 1))
	done <"$top/$1/cgroup.procs"
	pid=$(tail -n 1 "$top/$2/cgroup.procs")
	echo protect domain=last >"/proc/$pid/ibpb"
} 2>/dev/null

every_process_ends_up_with_its_cgroups_policy() {
	mkdir $top $top/a $top/b
	# shellcheck disable=SC2016 # for the inner shell
	sh -c 'echo $$ >"$0/a/cgroup.procs" && exec "$@"' $top as_user_tool stress-ng --temp-path "$scratch" \
		--fork 1 --vfork 1 --exec 1 --exec-max 2 --pthread 1 --pthread-max 8 --switch 1 --set 1 \
		--timeout 1h >"$scratch/log" 2>&1 &
	moves=0
	soon pgrep stress-ng- >/dev/null
	for round in 1 2 3 4 5 6 7 8; do
		echo "protect domain=a$round" >$top/a/ibpb.policy || fail "no policy"
		disturb a b
		printf '/stress/b sandbox lock tag domain\nend\n' >/proc/spec_rules || fail "no rule"
		disturb b a
		echo none >$top/a/ibpb.policy
		echo end >/proc/spec_rules
		echo protect domain=last >$top/b/ibpb.policy
		disturb a b
		echo none >$top/b/ibpb.policy
	done
	[ "$moves" -ge 50 ] || fail "only $moves moves: $(cat "$scratch/log")"

	gives 0 '' spectune attach --protect --domain=last --cgroup $top/a --cgroup $top/b
	echo 1 >$top/cgroup.freeze
	soon grep -q 'frozen 1' $top/cgroup.events
	cat $top/a/cgroup.procs $top/b/cgroup.procs >"$scratch/pids"
	[ "$(wc -l <"$scratch/pids")" -ge 6 ] || fail "stress-ng has ended: $(cat "$scratch/log")"
	while read -r pid; do
		is "$(domain_of "$pid")" last
	done <"$scratch/pids"
	echo 1 >$top/cgroup.kill
	soon grep -q 'populated 0' $top/cgroup.events
}

run_cases every_process_ends_up_with_its_cgroups_policy
