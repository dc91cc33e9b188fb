#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Under spectre_bse=prctl, `spectune check` finds a process that lacks its mark.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/cgroups.sh
. "$(dirname "$0")/cgroups.sh"
# shellcheck source=../lib/findings.sh
. "$(dirname "$0")/findings.sh"

a_missing_mark() {
	groups a b
	loaded '/spectune-test/a untrusted'
	sleeper a idle_threads_tool >/dev/null
	pid=$(sleeper b)
	passes
	grep -Eq ' untrusted +ok +1 ' "$out" || fail "$(cat "$out")"
	written '/spectune-test/[ab] untrusted'
	causes not-loaded not-in-files mark
	found mark /spectune-test/b "$pid"
	is "$(grep -c '"cause": "mark"' "$out")" 1
	gives 0 '' spectune reload
	passes
}

an_attached_mark_is_listed() {
	groups a
	loaded
	spectune attach --untrusted --cgroup "$top/a"
	sleeper a >/dev/null
	gives 0 '^attached +/spectune-test/a +mark +ok +1 ' spectune check
}

run_cases a_missing_mark an_attached_mark_is_listed
