#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# `spectune enable`, `disable` and `attach --unit`, with the kinds of unit that systemd has.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

idle='Type=exec
ExecStart=/bin/sleep infinity'

# start UNIT...: until each has run its program
start() {
	systemctl start -- "$@" || fail "$* did not start: $(journalctl -n 10 --output=cat)"
	for name; do
		[ "$(main_pid "$name")" != 0 ] || fail "$name has ended: $(journalctl -n 10 --output=cat)"
		soon grep -q '(sleep) S' "/proc/$(main_pid "$name")/stat"
	done
}

every_command_of_a_unit_is_covered() {
	note='/bin/sh -c "grep -h -e IBPBMode -e name: /proc/self/status /proc/self/ibpb >>/work/noted"'
	unit all.service "ExecStartPre=$note" "$idle" "ExecStartPost=$note" "ExecReload=$note" "ExecStop=$note"
	gives 0 'gets the policy when it starts' spectune enable --protect --domain=web all
	start all
	systemctl reload all
	systemctl stop all
	is "$(grep -c 'protect,shared$' /work/noted) $(grep -c 'name: web$' /work/noted)" "4 4"
	untouched 1
}

hardening_is_no_obstacle() {
	unit hard.service "$idle" DynamicUser=yes PrivateUsers=yes ProtectControlGroups=yes \
		SystemCallFilter=@system-service CapabilityBoundingSet=
	unit delegate.service "$idle" User=nobody Delegate=yes DelegateSubgroup=main
	gives 0 '' spectune enable --protect --domain=web --require hard delegate
	for service in hard delegate; do
		start $service
		member "$(main_pid $service)" web rest
	done
}

a_unit_with_its_own_root_is_enabled_through_its_slice() {
	mkdir -p /work/root/usr
	ln -s usr/bin usr/lib usr/lib64 /work/root
	unit rooted.service "$idle" User=nobody RootDirectory=/work/root BindReadOnlyPaths=/usr Slice=jail.slice
	gives 1 'root directory of its own.*enable that slice' spectune enable --protect rooted
	[ ! -e /etc/systemd/system/rooted.service.d ] || fail "it has a drop-in"
	systemctl start jail.slice
	gives 0 '' spectune enable --protect --domain=web --require jail.slice
	systemctl stop jail.slice
	start rooted
	member "$(main_pid rooted)" web rest
	gives 0 'is disabled' spectune disable jail.slice
}

a_bare_domain_is_one_for_each_instance() {
	unit one@.service "$idle"
	gives 0 '' spectune enable --protect --domain one@a one@b
	start one@a one@b one@c
	member "$(main_pid one@a)" one@a.service root
	member "$(main_pid one@b)" one@b.service root
	untouched "$(main_pid one@c)"
}

a_slice_covers_its_later_units() {
	slice='shop-front\x2dend.slice'
	unit first.service "$idle" "Slice=$slice"
	unit later.service "$idle" "Slice=$slice"
	start first
	configuration >"$scratch/before"
	gives 0 'has the policy now' spectune enable --protect --domain --require "$slice"
	member "$(main_pid first)" "$slice" root
	systemctl stop "$slice" shop.slice
	start later
	member "$(main_pid later)" "$slice" root

	gives 0 'is disabled' spectune disable "$slice"
	member "$(main_pid later)" "$slice" root
	start first
	untouched "$(main_pid first)"
	is "$(systemctl list-units --all --no-legend 'spectune-*.slice.service')" ""
	configuration | diff "$scratch/before" - >"$out" || fail "$(cat "$out")"
}

attach_lasts_until_the_unit_stops() {
	unit brief.service "$idle"
	gives 1 'runs nothing now' spectune attach --untrusted --unit brief
	start brief
	gives 0 '' spectune attach --untrusted --unit brief
	is "$(mode_of "$(main_pid brief)")" sandbox,locked
	[ -n "$(tag_of "$(main_pid brief)")" ] || fail "no tag"
	systemctl stop brief
	start brief
	untouched "$(main_pid brief)"
}

names_stay_text() {
	# shellcheck disable=SC2016,SC1003 # that is the point
	domain='%n $HOME "a" '\''b'\'' ; é \n \'
	instance="odd@$(systemd-escape 'a b%$').service"
	unit odd@.service "$idle"
	gives 0 '' spectune enable --protect --domain="$domain" --require "$instance"
	start "$instance"
	member "$(main_pid "$instance")" "$domain" root
	is "$(spectune ps --json | jq -r --arg id "$instance" '.processes[] | select(.unit == $id).domain')" "$domain"
}

a_mistake_changes_nothing() {
	unit good.service "$idle"
	unit taken.service "$idle"
	mkdir /etc/systemd/system/taken.service.d
	echo '# mine' >/etc/systemd/system/taken.service.d/spectune.conf
	start good
	configuration >"$scratch/before"
	set -- spectune enable --protect good
	gives 1 'no unit ngnix.service' "$@" ngnix
	gives 1 'no unit nonsense.slice' "$@" nonsense.slice
	gives 1 'is a template' "$@" postgresql@
	gives 1 'not the name of one unit' "$@" 'ngi*'
	gives 1 'neither a service nor a slice' "$@" multi-user.target
	gives 1 'root slice' "$@" -- -.slice
	gives 1 'not written by spectune' "$@" taken
	gives 1 'not written by spectune' spectune disable taken
	gives 1 'needs root' as_user_tool "$@"
	gives 1 'no unit ngnix.service' spectune disable ngnix
	gives 1 'no unit ngnix.service' spectune attach --protect --unit good --unit ngnix
	gives 0 'was not enabled' spectune disable good
	untouched "$(main_pid good)"
	configuration | diff "$scratch/before" - >"$out" || fail "$(cat "$out")"
}

a_unit_outlives_the_command_and_its_drop_in_the_unit() {
	unit last.service "$idle"
	cp "$here/spectune" /usr/local/bin/gone
	unit strict.service "$idle"
	gives 0 '' gone enable --protect last
	gives 0 '' gone enable --protect --require strict
	rm /usr/local/bin/gone
	start last
	systemctl start strict || :
	is "$(main_pid strict)" 0
	rm /etc/systemd/system/last.service
	systemctl stop last
	gives 0 'is disabled' spectune disable last
	[ ! -e /etc/systemd/system/last.service.d ] || fail "the drop-in is still there"
}

run_cases every_command_of_a_unit_is_covered hardening_is_no_obstacle \
	a_unit_with_its_own_root_is_enabled_through_its_slice \
	a_bare_domain_is_one_for_each_instance a_slice_covers_its_later_units \
	attach_lasts_until_the_unit_stops names_stay_text a_mistake_changes_nothing \
	a_unit_outlives_the_command_and_its_drop_in_the_unit
