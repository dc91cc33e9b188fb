#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What `spectune check` and attach learn from systemd and its files. Each case passes the
# check, breaks one thing, and sees it named.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/findings.sh
. "$(dirname "$0")/findings.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

units=/etc/systemd/system

# running NAME RULE: a service with that rule, and no other rule
running() {
	unit "$1.service" "$idle"
	loaded "$1 $2"
	start "$1"
	passes
}

a_missing_guard() {
	running guarded protect
	rm $units/guarded.service.d/*spectune*
	causes guard
	found guard guarded.service null
	gives 0 '' spectune reload
	passes
}

a_boot_that_would_load_nothing() {
	running booted protect
	rm $units/basic.target.wants/spectune.service
	causes boot
	found boot booted.service null 'not enabled'
	gives 0 '' spectune reload
	rm "$(sed -n 's/^ExecStart=\([^ ]*\).*/\1/p' $units/spectune.service)"
	causes boot
	found boot booted.service null 'cannot run'
	ln -sf /dev/null $units/spectune.service
	causes boot
	found boot booted.service null masked
	rm $units/spectune.service
	gives 0 '' spectune reload
	passes
}

a_process_that_pam_moved_out() {
	rm $units/systemd-logind.service
	running session 'protect domain=web'
	later session '[Service]' PAMName=login User=nobody
	systemctl daemon-reload
	systemctl stop session
	start session
	pid=$(main_pid session)
	gives 0 '/session-.*scope$' cat "/proc/$pid/cgroup"
	causes service left-cgroup
	found service session.service null PAMName=login
	found left-cgroup session.service "$pid" session-
	gives 1 'session.service (runs nothing now|has left its cgroup)' \
		spectune attach --protect --unit session

	# A slice's rule names no service, so only the process can tell.
	loaded 'system.slice lock'
	causes left-cgroup
	loaded 'system.slice lock' 'user.slice lock'
	passes
	systemctl stop session
}

a_service_that_came_to_run_nothing_itself() {
	running whole protect
	systemctl stop whole
	unit whole.service Type=oneshot RemainAfterExit=yes ExecStart=/bin/true
	systemctl daemon-reload
	systemctl start whole
	gives 0 '' spectune check --json
	found idle whole.service null
	unit part.service "$idle" '[Unit]' PartOf=whole.service
	systemctl daemon-reload
	start part
	causes service
	found service whole.service null part.service
}

a_service_that_runs_under_its_old_name() {
	running old protect
	pid=$(main_pid old)
	mv $units/old.service $units/new.service
	ln -s new.service $units/old.service
	systemctl daemon-reload
	gives 1 '' spectune check --json
	found alias old.service null 'another name for new.service'
	gives 0 '' spectune reload
	causes alias
	found alias new.service "$pid" old.service
	systemctl stop new
	start new
	passes
}

files_of_the_old_release() {
	running hooked protect
	cat >$units/hooked.service.d/spectune.conf <<-END
		# Written by 'spectune enable'. 'spectune disable' removes it.
		[Service]
		ExecCondition=-+:/usr/local/bin/spectune hook --sandbox -- hooked.service
	END
	causes old-files
	found old-files hooked.service null
	gives 0 '' spectune reload
	passes
}

attach_keeps_to_a_units_rule() {
	running attached 'protect domain=web'
	gives 1 'give --domain=web as well; .*spectune enable --protect --sandbox attached.service$' \
		spectune attach --sandbox --unit attached
	gives 0 '' spectune attach --sandbox --domain=web --unit attached
	is "$(mode_of "$(main_pid attached)")" sandbox,protect,shared
	passes
}

systemd_that_does_not_answer() {
	running asked protect
	printf '#!/bin/sh\nexit 1\n' >"$scratch/systemctl"
	chmod +x "$scratch/systemctl"
	PATH=$scratch:$PATH causes blind
}

run_cases a_missing_guard a_boot_that_would_load_nothing a_process_that_pam_moved_out \
	a_service_that_came_to_run_nothing_itself a_service_that_runs_under_its_old_name \
	files_of_the_old_release attach_keeps_to_a_units_rule systemd_that_does_not_answer
