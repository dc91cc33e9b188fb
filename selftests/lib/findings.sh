# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the tests of `spectune check` and of attach share. They rewrite /etc.

if [ -z "${spectune_port:-}" ]; then
	echo "$0: this is for the lab's guests only" >&2
	exit 2
fi
conf=/etc/spectune/test.conf

# written LINE...: these are all the rules in the files
written() {
	mkdir -p /etc/spectune
	rm -f /etc/spectune/*
	printf '%s\n' "$@" >$conf
}

# loaded LINE...: and the kernel holds them
loaded() {
	written "$@"
	gives 0 '' spectune reload
}

passes() {
	gives 0 '^Everything has what it was promised' spectune check
}

# causes CAUSE...: the check fails for these, in its own order, and for no others
causes() {
	gives 1 '"ok": false' spectune check --json
	[ "$(sed -n 's/.*"cause": "\([a-z-]*\)", "fails": true.*/\1/p' "${out:?}" | uniq | xargs)" = "$*" ] ||
		fail "not just $*: $(cat "$out")"
}

# found CAUSE UNIT PID [WHY]: the last JSON has this finding
found() {
	grep -Eq "\"cause\": \"$1\", \"fails\": [a-z]+, \"unit\": \"$2\", \"pid\": $3,.*\"why\": \".*${4:-}" "$out" ||
		fail "no finding $*: $(cat "$out")"
}
