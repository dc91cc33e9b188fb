#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# One row of the table of shortfalls, with hardened units under systemd. The environment has
# the ROW (domain, protection or off), the CAUSE to be named, and the MODE that a unit gets.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

policy='--protect --domain=web'
for name in usual strict willing; do
	unit $name.service "$idle" User=nobody SystemCallFilter=@system-service
done
cp "$here/spectune" /usr/local/bin

runs_and_says_why() {
	start "$1"
	is "$(mode_of "$(main_pid "$1")")" "${MODE?}"
	soon journal_has warning "^$1.service runs without .*${CAUSE:?}"
}

is_held_and_says_why() {
	held "$1"
	soon journal_has warning "^$1.service will not start without .*$CAUSE"
}

# As if they had been enabled under another kernel.
# shellcheck disable=SC2086 # a list of options
units_are_held_until_the_rules_are_loaded() {
	gives 0 '' spectune enable --root / $policy usual
	gives 0 '' spectune enable --root / $policy --require strict
	gives 0 '' spectune enable --root / $policy --best-effort willing
	systemctl daemon-reload
	held usual
	held strict
	gives 1 '' systemctl start spectune
	gives 0 failed systemctl is-failed spectune
}

a_unit_by_default() {
	if [ "${ROW:?}" = protection ]; then
		is_held_and_says_why usual
	else
		runs_and_says_why usual
	fi
}

a_unit_that_requires_it() {
	is_held_and_says_why strict
}

a_unit_on_best_effort() {
	runs_and_says_why willing
}

disable_lets_them_start() {
	gives 0 '' spectune disable --all
	start usual strict
	gives 1 inactive systemctl is-failed spectune
}

# shellcheck disable=SC2086
enable_warns_or_changes_nothing() {
	configuration >"$scratch/before"
	gives 1 "cannot give strict.service .*$CAUSE" spectune enable $policy --require strict
	gives 1 'cannot give strict.slice ' spectune enable $policy --require strict.slice
	[ "$ROW" = domain ] || gives 1 "cannot give usual.service .*$CAUSE" spectune enable $policy usual
	configuration | diff "$scratch/before" - >"$out" || fail "$(cat "$out")"
	[ "$ROW" != domain ] || gives 0 "usual.service runs without .*$CAUSE" spectune enable $policy usual
	gives 0 "willing.service runs without .*$CAUSE" spectune enable $policy --best-effort willing
	! grep 'has the policy' "$out" || fail "it claims too much"
}

run_cases units_are_held_until_the_rules_are_loaded a_unit_by_default a_unit_that_requires_it \
	a_unit_on_best_effort disable_lets_them_start enable_warns_or_changes_nothing
