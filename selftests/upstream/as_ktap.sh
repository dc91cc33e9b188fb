#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run programs that report by their exit status, and print KTAP. Many of them
# exit 0 after skipping all or part of their work, and say so only in words.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

ktap_print_header
for program; do
	"$program" >"$out" 2>&1
	status=$?
	if [ $status != 0 ] && [ $status != 4 ]; then
		ktap_print_msg "exit status $status"
		tail -n 5 "$out" | sed 's/^/# /'
		ktap_test_fail "$program"
	elif [ $status = 4 ] || ! grep -Eq '\[OK\]|^ok [^#]*$|SUCCESS' "$out"; then
		tail -n 5 "$out" | sed 's/^/# /'
		ktap_test_skip "$program"
	else
		ktap_test_pass "$program"
		sed -n 's/.*\[SKIP\][[:space:]]*//p; s/^ok .*# SKIP *//p' "$out" | sort -u >"$scratch/skips"
		while read -r why; do
			ktap_test_skip "$program: $why"
		done <"$scratch/skips"
	fi
done
ktap_set_plan $((KTAP_TESTNO - 1))
[ "$KTAP_CNT_FAIL" = 0 ]
