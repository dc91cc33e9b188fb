# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Cgroups and idle processes for one case of a shell test.

top=/sys/fs/cgroup/spectune-test

clear_groups() {
	echo 1 >$top/cgroup.kill
	soon grep -q 'populated 0' $top/cgroup.events
	find $top -depth -type d -exec rmdir {} +
}

# groups NAME...: below $top, until the case ends
groups() {
	mkdir $top || fail "cannot make $top"
	trap clear_groups EXIT
	for name; do
		mkdir "$top/$name"
	done
}

# sleeper GROUP [WRAPPER...]: start a process there, and print its PID once it is idle
sleeper() {
	# shellcheck disable=SC2016 # for the inner shell
	sh -c 'echo $$ >"$0/$1/cgroup.procs" && shift && exec "$@" sleep 600' $top "$@" >&2 &
	soon grep -q '(sleep) S' /proc/$!/stat
	echo $!
}
