#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a boot that cannot give a hardened unit its whole policy, the journal must say
# CAUSE, and the unit must have MODE. Both are in the environment.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

harden() {
	unit "$1.service" Type=exec 'ExecStart=/bin/sleep infinity' User=nobody \
		SystemCallFilter=@system-service
}

it_starts_and_says_what_it_lacks() {
	harden willing
	gives 0 '' spectune enable --protect --domain=web willing
	gives 0 '' systemctl start willing
	is "$(mode_of "$(main_pid willing)")" "${MODE?}"
	soon journal_has "willing.service starts without" "${CAUSE:?}"
}

with_require_it_does_not_start() {
	harden strict
	gives 0 '' spectune enable --protect --domain=web --require strict
	gives 1 'failed' systemctl start strict
	is "$(main_pid strict)" 0
	soon journal_has "strict.service does not start without" "$CAUSE"
	gives 0 '' spectune disable strict
	gives 0 '' systemctl start strict
}

run_cases it_starts_and_says_what_it_lacks with_require_it_does_not_start
