#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run programs that report only by their exit status, and print KTAP.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

exits_0() {
	"$1" >"$out" 2>&1 || fail "exit status $?: $(tail -n 5 "$out")"
}

each_case exits_0 "$@"
