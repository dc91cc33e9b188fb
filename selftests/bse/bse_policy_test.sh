#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Marking cgroups and other processes, under spectre_bse=prctl.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/cgroups.sh
. "$(dirname "$0")/cgroups.sh"

marks() {
	for pid; do
		field "/proc/$pid/status" SpeculationBSE
	done | xargs
}

a_cgroup_covers_what_runs_there_and_what_enters() {
	groups a a/below b
	early=$(sleeper a/below)
	is "$(marks "$early")" unmarked
	gives 0 '' spectune attach --untrusted --cgroup "$top/a"
	is "$(marks "$early" "$(sleeper a/below)" "$(sleeper b)")" "marked marked unmarked"
	gives 0 "^ *$early .* marked " spectune ps

	echo 0 >"$top/a/spectre_bse.marked"
	is "$(marks "$early" "$(sleeper a)")" "marked unmarked"
}

a_process_is_marked_alone() {
	groups
	first=$(sleeper .) second=$(sleeper .)
	gives 0 '' spectune attach --untrusted "$first"
	is "$(marks "$first" "$second")" "marked unmarked"
}

a_mistake_changes_nothing() {
	groups a
	pid=$(sleeper a as_user_tool)
	chown -R 65534 "$top/a"
	gives 1 'needs root' as_user_tool spectune attach --untrusted --cgroup "$top/a"
	gives 1 'needs root' as_user_tool spectune attach --untrusted "$pid"
	gives 1 'x86_64 kernels only' spectune attach --untrusted --protect "$pid"
	gives 1 'no process' spectune attach --untrusted "$pid" 999999
	gives 1 'out of range' sh -c "echo 0 | cat >/proc/$pid/spectre_bse"
	is "$(marks "$pid")" unmarked
}

run_cases a_cgroup_covers_what_runs_there_and_what_enters a_process_is_marked_alone \
	a_mistake_changes_nothing
