#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The shortest way through enable, check and a named domain under systemd, on one CPU.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/findings.sh
. "$(dirname "$0")/findings.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

# Two services pass a line back and forth, for as long as the count takes.
talk() {
	# shellcheck disable=SC2016 # for the inner shell
	audit ping.service pong.service -- sh -c 'echo 300 >/run/talk/start; read -r _ </run/talk/done'
}

two_services_in_one_domain() {
	mkdir /run/talk
	mkfifo -m 666 /run/talk/start /run/talk/done /run/talk/ping /run/talk/pong
	cat >/run/talk/ping.sh <<-'END'
		exec 3<>start 4<>done 5<>ping 6<>pong
		while read -r left <&3; do
			while [ $((left -= 1)) -ge 0 ]; do echo >&5; read -r _ <&6; done
			echo >&4
		done
	END
	echo 'exec 5<>ping 6<>pong; while read -r _ <&5; do echo >&6; done' >/run/talk/pong.sh
	unit ping.service Type=exec User=nobody WorkingDirectory=/run/talk 'ExecStart=/bin/sh ping.sh'
	unit pong.service Type=exec User=daemon WorkingDirectory=/run/talk 'ExecStart=/bin/sh pong.sh'

	# One runs before its rule, and the other starts under it.
	gives 0 '' systemctl start ping
	gives 0 '' spectune enable --protect --domain=web ping pong
	gives 0 '' systemctl start pong
	member "$(main_pid ping)" web rest
	member "$(main_pid pong)" web rest
	passes
	is "$(grep -Ec ' protect domain=web +ok +1 +p[io]ng.service$' "$out")" 2

	talk
	is "$missed" 0
	[ "$barriers" -ge 1 ] || fail "no barrier"
	[ "$barriers" -le $((entries + 2)) ] || fail "$barriers barriers for $entries entries"
	[ "$barriers" -lt 300 ] || fail "$barriers barriers for 300 round trips"
}

check_names_what_has_less() {
	echo end >/proc/spec_rules
	causes not-loaded direction domain
	found direction pong.service "$(main_pid pong)"
	talk
	[ "$missed" -ge 1 ] || fail "the count misses no barrier"
}

apart_they_have_a_barrier_at_each_switch() {
	loaded 'ping protect' 'pong protect'
	passes
	talk
	[ "$barriers" -ge 600 ] || fail "$barriers barriers for 300 round trips"
}

run_cases two_services_in_one_domain check_names_what_has_less \
	apart_they_have_a_barrier_at_each_switch
