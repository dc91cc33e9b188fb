# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the tests of services share. They rewrite /etc, so they run only in the lab.

if [ "${spectune_system:-}" != debian ]; then
	echo "$0: this is for the lab's Debian guest only" >&2
	exit 2
fi

mode_of() {
	field "/proc/$1/status" SpeculationIBPBMode
}

domain_of() {
	field "/proc/$1/ibpb" name
}

main_pid() {
	systemctl show --property=MainPID --value -- "$1"
}

# member PID NAME SIDE: the kernel has it protected, and inside that domain
member() {
	case $(mode_of "$1") in
	*protect*shared*) ;;
	*) fail "$(cat "/proc/$1/comm") has the mode '$(mode_of "$1")': $(cat "/proc/$1/ibpb")" ;;
	esac
	is "$(domain_of "$1")" "$2"
	is "$(field "/proc/$1/ibpb" side)" "$3"
}

untouched() {
	is "$(mode_of "$1")" none
	is "$(cat "/proc/$1/ibpb")" ""
}

# unit NAME LINE...: write a service
unit() {
	file=/etc/systemd/system/$1
	shift
	printf '%s\n' '[Service]' "$@" >"$file"
}

# All that `spectune enable` may change, but for processes.
configuration() {
	find /etc/systemd /run/systemd/system | sort
	find /etc/systemd -type f ! -name spectune-job.service -exec cat {} + | cksum
	find /sys/fs/cgroup -name ibpb.policy -exec grep -vx -e none -e '' {} + | sort
}

tag_of() {
	spectune ps --json | jq -r ".processes[] | select(.pid == $1).tag // empty"
}

# Take barriers, entries and missed from audit_tool's line in $out.
read_audit() {
	echo "# $(tail -n 1 "${out:?}")"
	# shellcheck disable=SC2034 # for the caller
	read -r _ barriers _ entries _ missed <<-END
		$(tail -n 1 "$out")
	END
}

# audit CGROUP... -- COMMAND...
audit() {
	audit_tool "$@" >"$out" 2>&1 || fail "$(cat "$out")"
	read_audit
}

# journal_has UNIT PATTERN
journal_has() {
	journalctl --output=cat | grep -Eq -- "$1.* $2"
}
