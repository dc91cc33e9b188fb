#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The names and the commands that spectune prints work when they are typed back.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

scope='my\x2djob.scope'

what_advise_prints_for_a_scope_works() {
	systemd-run --quiet --scope --unit="$scope" sleep 600 &
	pid=$!
	trap 'kill $pid' EXIT
	soon grep -qx sleep /proc/$pid/comm

	command=$(env --ignore-signal=CHLD spectune advise --json --seconds 1 --unit "$scope" |
		jq -r .predicted.command)
	gives 0 '' sh -c "$command"
	is "$(field /proc/$pid/status SpeculationIBPBMode)" sandbox,protect,shared

	shown=$(spectune ps | awk -v pid=$pid '$1 == pid { print $3 }')
	is "$shown" "$scope"
	gives 0 '' spectune disable "$shown"
	is "$(field /proc/$pid/status SpeculationIBPBMode)" none
}

advise_refuses_what_enable_would() {
	gives 1 'not a service, a scope or a slice' spectune advise --unit systemd-journald.socket
}

run_cases what_advise_prints_for_a_scope_works advise_refuses_what_enable_would
