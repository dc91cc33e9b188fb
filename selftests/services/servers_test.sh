#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The benchmark's table of real servers, as the bundle runs it.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

# barriers ROW LOW HIGH
barriers() {
	jq -e --arg name "$1" ".rows[] | select(.name == \$name).events.barriers | . >= $2 and . <= $3" \
		"$out" >/dev/null || fail "$1: $(cat "$out")"
}

one_direction_halves_each_servers_barriers() {
	spectune-bench --json --no-times servers >"$out" 2>"$scratch/log" || fail "$(cat "$scratch/log")"
	jq -r '.rows[] | "# \(.name): \(.events.barriers)"' "$out"
	for server in nginx memcached pgbench; do
		barriers "$server: unprotected" 0 0
		barriers "$server: PR_SPEC_DISABLE" 1.9 2.5
		barriers "$server: protect, one domain" 0.95 1.25
	done
	is "$(pgrep -u nobody; find /tmp -maxdepth 1 -name 'spectune-servers-*')" ""
}

run_cases one_direction_halves_each_servers_barriers
