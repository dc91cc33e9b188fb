#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Three workloads, for `spectune advise` to predict and for the probes to count:
#
#   loads.sh predict|count pipe|compile|stack
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

set -eu

[ "$(nproc --all)" = 1 ] || fail "the probes see one CPU only; boot with nr_cpus=1"

# The first two are programs.
pipe() {
	"$@" dash -c 'yes | head -c 20000000 >/dev/null'
}

compile() {
	mkdir -p "$scratch/src"
	cd "$scratch/src"
	rm -f ./*.o
	for i in 1 2 3 4 5 6 7 8; do
		printf '#include <stdio.h>\nvoid f%s(void) { puts("%s"); }\n' $i $i >$i.c
	done
	"$@" make -sj4 1.o 2.o 3.o 4.o 5.o 6.o 7.o 8.o
}

# Print the barriers of the whole run under the stock prctl, and under ours.
predict() {
	spectune advise --json --seconds 600 "$@" >"$out" 2>/dev/null
	jq -r '.predicted | select(.saw_everything) | .seconds as $s |
		[.stock_barriers_per_second, .spectune_barriers_per_second] |
		map(.low * $s | round) | join(" ")' "$out"
}

count_stack() {
	stack.sh restart
	stack.sh audit | cut -d ' ' -f 2
}

# shellcheck disable=SC2046 # lists of units
case $1:$2 in
predict:stack)
	stack.sh start
	predict $(stack.sh units | sed 's/[^ ]*/--unit &/g') -- ab -n 100 http://127.0.0.1/items.php
	;;
count:stack)
	stack.sh prctl on
	stack.sh start
	stock=$(count_stack)
	stack.sh prctl off
	spectune enable --protect --sandbox --domain=services $(stack.sh units) >/dev/null
	echo "$stock $(count_stack)"
	;;
predict:*)
	"$2" env
	"$2" predict --
	;;
count:*)
	"$2" env
	echo "$("$2" ibpb_count_tool seccomp_tool --prctl)" \
		"$("$2" ibpb_count_tool spectune run --protect --sandbox --domain --)"
	;;
esac
