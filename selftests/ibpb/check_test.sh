#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# `spectune check` without systemd, under ht_protect=on. Each case passes the check, breaks
# one thing, and sees it named. Arguments name the cases that need another boot.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/cgroups.sh
. "$(dirname "$0")/cgroups.sh"
# shellcheck source=../lib/findings.sh
. "$(dirname "$0")/findings.sh"

t=/spectune-test

it_lists_each_rule() {
	loaded
	gives 0 '^There are no rules' spectune check
	groups a a/below b1 b2
	loaded '# a comment' "$t/a protect domain=web" "$t/b* untrusted" 'ghost sandbox'
	sleeper a >/dev/null
	sleeper a/below as_user_tool >/dev/null
	sleeper b1 idle_threads_tool >/dev/null
	passes
	for line in "2 +$t/a +protect domain=web +ok +2 +$t/a" \
		"3 +$t/b\* +untrusted +ok +1 +$t/b1 and 1 more" '4 +ghost.service +sandbox +ok +0 +nothing'; do
		grep -Eq "^test.conf:$line\$" "$out" || fail "no $line: $(cat "$out")"
	done
	gives 0 '"ok": true' spectune check --json
	grep -qF "{\"rule\": \"$t/b*\", \"file\": \"$conf\", \"line\": 3, \"policy\": \"untrusted\", \"ok\": true, \"processes\": 1, \"cgroups\": 2, \"matches\": [\"$t/b1\", \"$t/b2\"]}" "$out" ||
		fail "$(cat "$out")"
}

a_bad_file() {
	loaded "$t/a protect"
	passes
	printf '\nnginx protekt\n' >/etc/spectune/bad.conf
	causes bad-file
	gives 1 "^FAILED: /etc/spectune/bad.conf:2: unknown word 'protekt'" spectune check
}

a_rule_that_is_not_loaded() {
	groups a b
	loaded "$t/b protect"
	pid=$(sleeper a)
	sleeper b >/dev/null
	passes
	written "$t/a protect untrusted" "$t/b protect"
	causes not-loaded direction lock cookie domain
	for cause in 'direction protect' 'direction sandbox' 'lock locked' 'cookie cookie' 'domain no.domain'; do
		found "${cause% *}" $t/a "$pid" "${cause#* }"
	done
	gives 1 "^  $t/a \(test.conf:1\): process $pid \(sleep\)\$" spectune check
	is "$(grep ^test.conf "$out" | grep -Eo 'ok|FAILED' | xargs)" 'FAILED ok'
	gives 0 '' spectune reload
	passes
}

trust_that_no_file_gives() {
	groups a
	loaded "$t/a protect domain=web"
	pid=$(sleeper a)
	passes
	written
	causes not-in-files
	found not-in-files $t/a null 'protect domain=web'
	written "$t/a protect"
	causes not-loaded not-in-files domain
	found domain $t/a "$pid" 'in the domain web, and should be in no domain'
	written "$t/a protect domain=db"
	causes not-loaded not-in-files domain
	found domain $t/a "$pid" 'in the domain web, and should be in the domain db'
}

rules_in_another_order() {
	loaded "$t/a domain=one" "$t/* domain=all"
	passes
	{ sed '$d' /proc/spec_rules | tac && echo end; } >"$scratch/table"
	dd if="$scratch/table" of=/proc/spec_rules bs=1M 2>/dev/null
	causes not-loaded

	# The order of two rules for one unit means nothing.
	loaded "$t/a protect" "$t/a sandbox"
	written "$t/a sandbox" "$t/a protect"
	passes
}

an_alias_that_drifted() {
	units=/etc/systemd/system
	mkdir -p $units
	loaded 'mysql protect'
	passes
	echo '[Service]' >$units/mariadb.service
	ln -s mariadb.service $units/mysql.service
	causes not-loaded alias
	rm $units/mysql.service
	found alias mysql.service null 'another name for mariadb.service'
}

one_thread_without_its_cookie() {
	groups a
	loaded "$t/a untrusted"
	pid=$(sleeper a idle_threads_tool)
	passes
	for task in "/proc/$pid/task/"*; do
		[ "${task##*/}" = "$pid" ] || cookie_tool $$ "${task##*/}"
	done
	[ "$(cookie_tool "$pid")" != 0 ] || fail "the first thread lost its cookie"
	causes cookie
	found cookie $t/a "$pid"
}

a_cookie_that_an_outsider_has() {
	groups a b c
	loaded "$t/[ab] untrusted"
	ours=$(sleeper a) other=$(sleeper b) plain=$(sleeper c)
	passes
	cookie_tool "$ours" "$plain"
	causes shared-cookie
	found shared-cookie $t/a "$ours" "process $plain \(sleep\) in $t/c"
	cookie_tool $$ "$plain"
	passes
	cookie_tool "$ours" "$other"
	causes shared-cookie
	found shared-cookie $t/b "$other" "process $ours "
}

# The kernel shows the same name for both.
an_automatic_domain_that_an_outsider_is_in() {
	groups a a/a
	loaded "$t/a domain"
	outer=$(sleeper a) inner=$(sleeper a/a)
	passes
	written "$t/a/a domain"
	causes not-loaded not-in-files shared-domain
	found shared-domain $t/a/a "$inner" "process $outer "
}

policies_that_disagree() {
	groups a
	loaded "$t/a protect domain=web"
	pid=$(sleeper a)
	passes
	echo sandbox >$top/a/ibpb.policy
	causes conflict
	found conflict $t/a "$pid" ibpb.policy
	echo none >$top/a/ibpb.policy
	passes
	echo sandbox >"/proc/$pid/ibpb"
	causes conflict
	found conflict $t/a "$pid" 'attached to the process'
}

ht_protect_turned_off_since() {
	groups a b
	loaded "$t/a untrusted"
	spectune attach --untrusted --cgroup $t/b
	ruled=$(sleeper a) attached=$(sleeper b)
	passes
	grep -Eq "^attached +$t/b .* ok +1 " "$out" || fail "$(cat "$out")"
	load_module
	trap 'spectune set ht-protect on; unload_module; clear_groups' EXIT
	for mode in off guest; do
		spectune set ht-protect $mode
		causes kernel
		found kernel $t/a "$ruled" ht_protect=on
		found kernel $t/b "$attached" ht_protect=on
	done
}

cookies_cannot_be_read_with_the_sibling_offline() {
	groups a
	loaded "$t/a untrusted"
	pid=$(sleeper a)
	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online; clear_groups' EXIT
	echo 0 >/sys/devices/system/cpu/cpu1/online
	gives 0 '' spectune check --json
	found unchecked $t/a "$pid"
}

who_is_outside_by_its_own_doing_is_only_mentioned() {
	groups a
	loaded "$t/a protect domain=web"
	cp "$(command -v idle_threads_tool)" "$scratch/setuid"
	chmod 4755 "$scratch/setuid"
	wish=$(sleeper a seccomp_tool --prctl) raised=$(sleeper a as_user_tool "$scratch/setuid")
	is "$(field "/proc/$wish/ibpb" outside) $(field "/proc/$raised/ibpb" outside)" \
		'stock-prctl privilege'
	gives 0 '' spectune check --json
	found outside $t/a "$wish"
	found outside $t/a "$raised" privilege
	gives 0 '^Note: the process is outside its domain' spectune check
}

# The kernel's sums and those of the check are written apart, and must agree.
nested_policies_raise_no_alarm() {
	top=/sys/fs/cgroup/nest.slice
	set -- a.scope a.scope/in a.scope/web.service _b.scope sub.slice sub.slice/c.scope \
		sub.slice/web.service own.scope plain.scope joined.slice joined.slice/d.scope
	groups "$@"
	loaded 'nest.slice untrusted' 'web protect domain=web' 'own*.scope protect' 'own.scope domain' \
		'joined.slice sandbox domain=all' 'plain.scope protect' 'b.scope lock'
	for group; do
		sleeper "$group" >/dev/null
		sleeper "$group" as_user_tool >/dev/null
	done
	passes
	is "$(sed -n 's/^test.conf.* ok *\([0-9]*\) .*/\1/p' "$out" | xargs)" '22 2 2 2 4 2 2'
	cookie_tool "$(sleeper sub.slice/c.scope)" "$(sleeper sub.slice/web.service)"
	causes shared-cookie
	written 'nest.slice untrusted protect'
	gives 1 '^  a.scope \(test.conf:1\): process [0-9]+ \(sleep\) and 5 more$' spectune check
}

what_forks_exits_and_moves_raises_no_alarm() {
	groups a b c d
	loaded "$t/[ab] untrusted" "$t/c protect domain=web" "$t/new* untrusted"
	first=$(sleeper a) second=$(sleeper c idle_threads_tool)
	# shellcheck disable=SC2016 # for the inner shells
	for job in 'while :; do for g in a b c d; do echo $1 >$g/cgroup.procs; echo $2 >$g/cgroup.procs; done; echo >>$3; done' \
		'while :; do mkdir new; sh -c "echo 0 >new/cgroup.procs; /bin/true; /bin/true"; rmdir new; done' \
		'echo 0 >b/cgroup.procs; while :; do /bin/true | /bin/true; done'; do
		(cd $top && echo 0 >d/cgroup.procs && exec sh -c "$job" - "$first" "$second" "$scratch/rounds") &
	done
	(echo 0 >$top/d/cgroup.procs && while :; do
		spectune enable --protect flapping
		spectune disable flapping
	done >/dev/null 2>&1) &
	soon test -s "$scratch/rounds"
	for _ in $(seq 60); do
		passes
	done
	[ "$(wc -l <"$scratch/rounds")" -ge 10 ] || fail "hardly anything moved"
}

metrics_need_no_module_and_keep_names_as_text() {
	groups a
	unload_module
	loaded "$t/a protect" "$t/a lock"
	printf '%s\n' 'a\x2db sandbox' >"$(printf '/etc/spectune/q"\n\351.conf')"
	gives 0 '' spectune reload
	sleeper a >/dev/null
	gives 0 '^spectune_check_ok 1$' spectune check --prometheus
	for sample in "ok{rule=\"$t/a\",file=\"$conf\",line=\"2\"} 1" \
		"processes{rule=\"$t/a\",file=\"$conf\",line=\"1\"} 1" \
		'cgroups{rule="a\\x2db.service",file="/etc/spectune/q\"\\x0a\\xe9.conf",line="1"} 0'; do
		grep -qxF "spectune_rule_$sample" "$out" || fail "no $sample: $(cat "$out")"
	done
	is "$(grep -v '^#' "$out" | cut -d ' ' -f 1 | sort | uniq -d)" ''
	echo "$t/a sandbox" >>$conf
	gives 1 '^spectune_check_failures\{cause="direction"\} 1$' spectune check --prometheus
	is "$(sed -n 's/^spectune_rule_ok.* //p; s/^spectune_check_ok //p' "$out" | xargs)" '1 1 1 0 0'
}

the_manuals_script_leaves_no_stale_value() {
	metrics=$scratch/spectune-check.prom
	good() {
		loaded "$t/a protect"
		check-metrics.sh "$scratch"
		grep -qx 'spectune_check_ok 1' "$metrics" || fail "$(cat "$metrics")"
	}
	good
	written "$t/a sandbox"
	check-metrics.sh "$scratch"
	grep -qx 'spectune_check_ok 0' "$metrics" || fail "$(cat "$metrics")"
	good
	PATH=/bin "$here/check-metrics.sh" "$scratch" 2>/dev/null
	gives 1 '' grep spectune_ "$metrics"
	good
	ln -s /nowhere/file "$scratch/spectune-check.tmp"
	check-metrics.sh "$scratch" 2>/dev/null
	gives 1 '' test -s "$metrics"
}

a_name_cannot_write_to_the_terminal() {
	groups "$(printf 'a\033[2J')"
	loaded
	pid=$(sleeper "$(printf 'a\033[2J')")
	written "$t/a* protect"
	gives 1 "a.x1b\[2J \(test.conf:1\): process $pid " spectune check
	! grep -q "$(printf '\033')" "$out" || fail "it prints an escape character"
}

it_says_when_it_cannot_see() {
	groups a
	loaded "$t/a protect"
	passes
	gives 1 'needs root' as_user_tool spectune check
	gives 1 '^FAILED: no process was checked: .*outside any container' \
		unshare -p -f -m --mount-proc spectune check
	gives 1 '^FAILED: no process was checked: cgroup v2 is not mounted' \
		unshare -m sh -c 'umount /sys/fs/cgroup && spectune check'
	gives 2 'exclude each other' spectune check --json --prometheus
	gives 2 'takes no arguments' spectune check nginx
}

the_hybrid_layout() {
	groups a
	loaded "$t/a protect"
	pid=$(sleeper a)
	set -- unshare -m sh -c 'cd /sys/fs && umount cgroup && mount -t tmpfs tmp cgroup &&
		mkdir cgroup/unified && mount -t cgroup2 cgroup cgroup/unified && spectune check'
	gives 0 " ok +1 +$t/a\$" "$@"
	written "$t/a protect sandbox"
	gives 1 "process $pid " "$@"
}

# Under spectre_v2_user=seccomp.
a_domain_lost_to_seccomp() {
	groups a
	loaded "$t/a protect domain=web"
	sleeper a >/dev/null
	passes
	pid=$(sleeper a seccomp_tool)
	causes seccomp
	found seccomp $t/a "$pid" spectre_v2_user=prctl
}

# On a kernel that falls short for the CAUSE in the environment.
best_effort_is_still_less() {
	groups a
	loaded
	gives 0 'no rules' spectune check
	loaded "$t/a protect domain=web best-effort" 'ghost protect domain=web best-effort'
	pid=$(sleeper a)
	causes kernel
	found kernel $t/a "$pid" "${CAUSE:?}"
	found kernel ghost.service null "$CAUSE"
}

# In hundredths of a second.
uptime() {
	sed 's/\.\([0-9]*\) .*/\1/' /proc/uptime
}

# time_check STATUS
time_check() {
	began=$(uptime)
	gives "$1" '' spectune check
	took=$(($(uptime) - began))
	echo "# $took hundredths of a second, $(wc -l <"$out") lines"
}

# numbered NAME FIRST LAST: make cgroups, with each number for the & in NAME
numbered() {
	seq "$2" "$3" | sed "s|.*|$top/$1|" | xargs mkdir || fail "cannot make the cgroups"
}

# On a clock that counts instructions.
many_rules_and_cgroups() {
	top=/sys/fs/cgroup/many.slice
	groups
	loaded 'c-*.scope untrusted' "$(seq 999 | sed 's/.*/u&-*.service protect/')"
	numbered 'c-&.scope' 1 200
	for i in $(seq 200); do
		(echo 0 >"$top/c-$i.scope/cgroup.procs" && exec sleep 6000) &
	done
	soon grep -q . $top/c-200.scope/cgroup.procs
	numbered 'u&-a.service' 1 5000
	time_check 0
	small=$took
	numbered 'u&-a.service' 5001 20000
	time_check 0
	[ $took -le $((4 * small)) ] || fail "four times the cgroups take over four times as long"
	[ $took -le 500 ] || fail "over five seconds"
	grep -Eq ' ok +200 +c-1.scope and 199 more$' "$out" || fail "$(head "$out")"
	is "$(wc -l <"$out")" 1005

	echo end >/proc/spec_rules
	time_check 1
	[ "$(grep -vc '^test.conf' "$out")" -le 70 ] || fail "$(tail -n 100 "$out")"
	gives 1 '' spectune check --json
	is "$(grep -c '"cause": "lock"' "$out")" 200
}

[ $# -gt 0 ] || set -- it_lists_each_rule a_bad_file a_rule_that_is_not_loaded \
	trust_that_no_file_gives rules_in_another_order an_alias_that_drifted \
	one_thread_without_its_cookie a_cookie_that_an_outsider_has \
	an_automatic_domain_that_an_outsider_is_in policies_that_disagree \
	ht_protect_turned_off_since cookies_cannot_be_read_with_the_sibling_offline \
	who_is_outside_by_its_own_doing_is_only_mentioned nested_policies_raise_no_alarm \
	what_forks_exits_and_moves_raises_no_alarm metrics_need_no_module_and_keep_names_as_text \
	the_manuals_script_leaves_no_stale_value a_name_cannot_write_to_the_terminal \
	it_says_when_it_cannot_see the_hybrid_layout
run_cases "$@"
