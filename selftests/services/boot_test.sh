#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The rules across reboots. Each run checks the boot that the run before it prepared.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

# at_boot NAME LINE...: a service that each boot starts
at_boot() {
	name=$1.service
	shift
	unit "$name" "$idle" "$@"
	ln -s "../$name" /etc/systemd/system/multi-user.target.wants
}

was_held() {
	is "$(main_pid "$1")" 0
	gives 1 'Assertion failed|dependency' systemctl start "$1"
}

# /usr/local is mounted late, and only after a unit that has a rule.
the_command_is_on_a_late_mount() {
	mkdir /work/local /work/local/bin
	cp "$here/spectune" /work/local/bin
	cat >/etc/systemd/system/usr-local.mount <<-END
		[Unit]
		DefaultDependencies=no
		After=early.service basic.target
		[Mount]
		What=tmpfs
		Where=/usr/local
		Type=tmpfs
	END
	ln -s ../usr-local.mount /etc/systemd/system/multi-user.target.wants
	systemctl start usr-local.mount || fail "no mount"
	chmod 755 /usr/local
	cp -r /work/local/bin /usr/local

	at_boot early 'ExecStartPre=/bin/cp /proc/self/ibpb /run/early' '[Unit]' DefaultDependencies=no \
		Before=sysinit.target
	at_boot sliced Slice=pool.slice
	for name in plain gone broken dropped; do
		at_boot $name
	done
	at_boot unmet
	at_boot cell Slice=unmet.slice
	mkdir /etc/spectune
	echo gone protect >/etc/spectune/gone.conf
	gives 0 '' /usr/local/bin/spectune enable --protect --domain=web early plain pool.slice \
		systemd-journald

	# What configuration management may do, with no reload. The CPU needs ht_protect.
	rm /etc/spectune/gone.conf
	printf 'dropped protect domain=web\nunmet untrusted\nunmet.slice untrusted\n' >/etc/spectune/new.conf
}

units_have_their_policy_from_their_first_command() {
	for name in early sliced plain systemd-journald; do
		member "$(main_pid $name)" web root
	done
	gives 0 'name: web' cat /run/early
	! journal_has err 'ordering cycle' || fail "there is an ordering cycle"
}

a_file_that_was_never_reloaded_holds() {
	member "$(main_pid dropped)" web root
	was_held unmet
	was_held cell
	journal_has warning '^unmet.service will not start without .*ht_protect=on' || fail "no warning"
}

a_unit_whose_rule_has_gone_starts() {
	start gone
	untouched "$(main_pid gone)"
	journal_has warning 'guards but no rules' || fail "no warning"
}

a_reload_tidies_up() {
	gives 0 failed systemctl is-failed spectune
	echo dropped protect domain=web >/etc/spectune/new.conf
	echo broken protect >/etc/spectune/bad.conf
	gives 0 '' spectune reload
	gives 1 inactive systemctl is-failed spectune
	is "$(find /run/systemd/system /etc/systemd/system/gone.service.d -name 'zz-*' 2>/dev/null)" ""
	start unmet cell
	echo other protcet >>/etc/spectune/bad.conf
	printf '\377\376a\0' >/etc/spectune/a-wide.conf
}

a_bad_file_costs_only_its_own_rules() {
	for name in early plain dropped; do
		member "$(main_pid $name)" web root
	done
	was_held broken
	gives 0 failed systemctl is-failed spectune
	journal_has err "^/etc/spectune/bad.conf:2: unknown word 'protcet'" || fail "no error"
	journal_has err '^/etc/spectune/a-wide.conf: .*UTF-16' || fail "no error"
}

the_failed_boot_unit_does_not_run_when_a_unit_starts() {
	before=$(systemctl show --property=InvocationID spectune)
	systemctl restart plain
	is "$(systemctl show --property=InvocationID spectune)" "$before"
}

mending_the_file_is_enough() {
	rm /etc/spectune/a-wide.conf
	printf 'broken protect\ngone protect best-effort\n' >/etc/spectune/bad.conf
	gives 0 '' systemctl restart spectune
	start broken
	is "$(mode_of "$(main_pid broken)")" protect
	gives 0 '' spectune disable systemd-journald
	rm /etc/systemd/spectune-loader
}

without_the_loader_nothing_runs_unprotected() {
	is "$(cat /proc/spec_rules)" end
	for name in early sliced plain dropped; do
		was_held $name
	done
	start gone
	gives 0 '' spectune reload
	start plain
	member "$(main_pid plain)" web root
}

case $(cat /boots) in
1) run_cases the_command_is_on_a_late_mount ;;
2)
	run_cases units_have_their_policy_from_their_first_command a_file_that_was_never_reloaded_holds \
		a_unit_whose_rule_has_gone_starts a_reload_tidies_up
	;;
3)
	run_cases a_bad_file_costs_only_its_own_rules \
		the_failed_boot_unit_does_not_run_when_a_unit_starts mending_the_file_is_enough
	;;
*) run_cases without_the_loader_nothing_runs_unprotected ;;
esac
