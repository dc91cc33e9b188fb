#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Policies on cgroups and on other processes, and what the command shows of them.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/cgroups.sh
. "$(dirname "$0")/cgroups.sh"

mode_of() {
	field "/proc/$1/status" SpeculationIBPBMode
}

token_of() {
	field "/proc/$1/ibpb" domain
}

tag_of() {
	spectune ps --json | sed -n "s/.*\"pid\": $1,.*\"tag\": \"\([0-9a-f]*\)\".*/\1/p"
}

a_cgroup_covers_what_runs_there_and_what_enters() {
	groups a a/below
	early=$(sleeper a/below)
	is "$(mode_of "$early")" none
	gives 0 '' spectune attach --protect --domain=web --cgroup "$top/a"
	is "$(cat "$top/a/ibpb.policy")" "protect domain=web"
	late=$(sleeper a)
	is "$(mode_of "$early") $(mode_of "$late")" "protect,shared protect,shared"
	is "$(token_of "$early")" "$(token_of "$late")"
	is "$(mode_of $$)" none
}

a_domain_survives_dropping_privileges_and_has_three_sides() {
	groups a b
	spectune attach --protect --domain=web --cgroup "$top/a" --cgroup "${top#/sys/fs/cgroup}/b"
	master=$(sleeper a)
	worker=$(sleeper a as_user_tool)
	peer=$(sleeper b as_user_tool)
	is "$(field "/proc/$master/ibpb" side) $(field "/proc/$worker/ibpb" side)" "root rest"
	is "$(token_of "$worker")" "$(token_of "$peer")"
	[ "$(token_of "$worker")" != "$(token_of "$master")" ] || fail "one side"
	is "$(field "/proc/$worker/status" NoNewPrivs)" 0

	# As a container's root has it: uid 0, and no capability on the host.
	boxed=$(sleeper a unshare -r)
	is "$(for pid in "$master" "$boxed" "$worker"; do token_of "$pid"; done | sort -u | wc -l)" 3
	gives 0 "^ *$boxed .* web \(partial\) " spectune ps
	gives 0 "^ *$worker .* protect +web +- " spectune ps
	gives 0 '^Domain: +web, with the processes that have CAP_SYS_ADMIN' spectune status "$master"
	gives 0 "^Domain: +web, with .* only part of root's privilege" spectune status "$boxed"
	gives 0 '"side": "partial", "outside": null, "domain_automatic": false, "domain_user": null' \
		spectune status --json "$boxed"
}

a_bare_domain_is_one_for_each_target() {
	groups a b
	first=$(sleeper .) second=$(sleeper .)
	spectune attach --domain --cgroup "$top/a" --cgroup "$top/b" "$first" "$second"
	is "$(for pid in "$first" "$second" "$(sleeper a)" "$(sleeper a)" "$(sleeper b)"; do
		token_of "$pid"
	done | sort -u | wc -l)" 4
}

an_automatic_domain_is_shown_with_its_user() {
	groups _job.service
	spectune attach --domain --cgroup "$top/_job.service"
	master=$(sleeper _job.service) worker=$(sleeper _job.service as_user_tool)
	gives 0 "^ *$master .* sandbox,protect +job.service \(uid 0, root\) " spectune ps
	gives 0 "^ *$worker .* job.service \(uid 65534\) " spectune ps
	gives 0 '"domain_automatic": true, "domain_user": 65534, "cgroup": "/spectune-test/_job.service"' \
		spectune status --json "$worker"
}

a_conflict_is_refused_by_run_and_explained_by_status() {
	groups a
	pid=$(sleeper . spectune run --domain=db --)
	spectune attach --domain=web --cgroup "$top/a"
	echo "$pid" >"$top/a/cgroup.procs"
	gives 0 '^Outside: .*disagree on the domain' spectune status "$pid"
	gives 0 "^ *$pid .* \(outside: conflict\) " spectune ps

	# shellcheck disable=SC2016 # for the inner shell
	set -- sh -c 'echo $$ >"$0/a/cgroup.procs" && exec spectune run "$@"' "$top"
	gives 125 'another domain.*systemd-run --scope' "$@" --domain -- true
	gives 125 'cannot join db' "$@" --domain=db -- true
	gives 0 'sandbox,protect,shared$' "$@" --domain=web -- grep IBPBMode /proc/self/status
}

# What lies below a service is named by its owner, and no rule would match it.
ps_names_the_unit_as_a_rule_would() {
	top=/sys/fs/cgroup/test.slice
	groups '_a\x2db.service' '_a\x2db.service/nginx.service' "$(printf 'c\033.scope')"
	pid=$(sleeper '_a\x2db.service/nginx.service')
	is "$(spectune ps | awk -v pid="$pid" '$1 == pid { print $3 }')" 'a\x2db.service'
	gives 0 '^Unit: +a\\x2db.service$' spectune status "$pid"
	pid=$(sleeper "$(printf 'c\033.scope')")
	gives 0 "^ *$pid +0 +c.x1b.scope " spectune ps
}

gaining_privilege_leaves() {
	groups a
	cp /bin/sleep "$scratch/sleep"
	chmod 2755 "$scratch/sleep"
	spectune attach --protect --domain=web --cgroup "$top/a"
	# shellcheck disable=SC2016 # for the inner shell
	pid=$(sleeper a as_user_tool sh -c 'exec "$0" 600' "$scratch/sleep")
	is "$(readlink "/proc/$pid/exe")" "$scratch/sleep"
	is "$(mode_of "$pid")" protect
	gives 0 '^Outside: +it is kept out of web: .*gained privilege' spectune status "$pid"
}

who_asked_for_protection_is_not_pulled_in() {
	groups a
	pid=$(sleeper . spectune run --sandbox --)
	gives 1 'has asked for protection of its own' spectune attach --domain=web "$pid"
	spectune attach --protect --domain=web --cgroup "$top/a"
	echo "$pid" >"$top/a/cgroup.procs"
	is "$(mode_of "$pid")" sandbox,protect
	gives 0 '"outside": "mode"' spectune status --json "$pid"
}

status_tells_who_left_from_who_never_joined() {
	groups
	left=$(sleeper . as_user_tool spectune run --protect --domain -- unshare -U)
	gives 0 '^Outside: +it left its domain: .*changed its user' spectune status "$left"
	spectune ps | grep -Eq "^ *$left .* protect +\(outside: credentials\) " || fail "$(spectune ps)"
	gives 0 '"outside": null' spectune status --json "$(sleeper . spectune run --protect --)"
}

untrusted_tags_newcomers_with_their_cgroups_cookie() {
	groups a b
	load_module
	spectune set ht-protect on
	early=$(sleeper a)
	is "$(tag_of "$early")" ""
	spectune attach --untrusted --cgroup "$top/a" --cgroup "$top/b"
	late=$(sleeper a) other=$(sleeper b) single=$(sleeper .)
	spectune attach --untrusted "$single"
	is "$(mode_of "$late")" sandbox,locked,shared
	is "$(tag_of "$late")" "$(tag_of "$early")"
	is "$(for pid in "$late" "$other" "$single"; do tag_of "$pid"; done | sort -u | wc -l)" 3
}

a_delegate_cannot_weaken_it() {
	groups a a/mine
	spectune attach --sandbox --lock --cgroup "$top/a"
	chown -R 65534 "$top/a"
	gives 1 'not permitted' as_user_tool sh -c "echo none | cat >$top/a/ibpb.policy"
	gives 1 'needs root' as_user_tool spectune attach --domain=web --cgroup "$top/a/mine"
	spectune attach --protect --cgroup "$top/a/mine"
	is "$(mode_of "$(sleeper a/mine as_user_tool)")" sandbox,protect,locked
}

run_joins_by_name() {
	groups
	first=$(sleeper . spectune run --protect --domain=web --lock -- as_user_tool)
	second=$(sleeper . spectune run --domain=web -- as_user_tool)
	is "$(mode_of "$first") $(mode_of "$second")" "protect,locked,shared sandbox,protect,shared"
	is "$(token_of "$first")" "$(token_of "$second")"
	gives 125 'needs root' as_user_tool spectune run --domain=web -- true
	gives 127 'will leave this domain' as_user_tool spectune run --domain -- "$scratch/runc"
}

a_mistake_changes_nothing() {
	groups a
	pid=$(sleeper a)
	set -- spectune attach --protect --domain=web --cgroup "$top/a" "$pid"
	gives 1 "no cgroup 'nonsense'" "$@" --cgroup nonsense
	gives 1 "no cgroup '/tmp'" "$@" --cgroup /tmp
	gives 1 'no cgroup' "$@" --cgroup "$top/a/cgroup.procs"
	gives 1 'root cgroup' "$@" --cgroup /
	gives 1 'no process has PID 999999' "$@" 999999
	gives 1 '2 is a kernel thread' "$@" 2
	gives 2 "'nginx' is not a PID" "$@" nginx
	gives 1 'units need systemd' "$@" --unit nginx
	gives 2 'only one domain' "$@" --domain=other
	gives 2 'it is empty' spectune attach --domain= "$pid"
	gives 2 'control character' spectune attach --domain="$(printf 'web\r')" "$pid"
	gives 2 'not UTF-8' spectune attach --domain="$(printf 'caf\351')" "$pid"
	gives 2 'longer than 255' spectune attach --domain="$(printf %0256d 0)" "$pid"
	gives 2 'name a policy' spectune attach "$pid"
	gives 2 'name a target' spectune attach --protect
	is "$(cat "$top/a/ibpb.policy") $(mode_of "$pid")" "none none"
}

a_name_stays_text() {
	groups
	pid=$(sleeper .)
	# shellcheck disable=SC2016 # that is the point
	name='a lock "é" $(x) \ b'
	spectune attach --domain="$name" "$pid"
	is "$(mode_of "$pid")" sandbox,protect,shared
	spectune ps --json | grep -qF "\"domain\": \"a lock \\\"é\\\" \$(x) \\\\ b\"" ||
		fail "$(spectune ps --json)"
}

other_users_learn_nothing() {
	groups
	pid=$(sleeper . spectune run --domain=secret --)
	gives 0 "^ *$pid .* secret \(root\) " spectune ps
	gives 1 'Permission denied' as_user_tool cat "/proc/$pid/ibpb"
	gives 0 '"domain": null, "domain_token": null' as_user_tool spectune status --json "$pid"
	gives 0 ' spectune$' as_user_tool spectune ps
	! grep -Eq "^ *$pid " "$out" || fail "it lists root's process"
	gives 1 'needs root' as_user_tool spectune pairs
}

# The count to compare with is taken at the instruction.
pairs_names_who_causes_the_barriers() {
	# On the other CPU, or it would come between the two whenever it wakes.
	taskset 1 spectune pairs --json --seconds 8 >"$scratch/pairs" &
	sleep 1
	counted=$(ibpb_count_tool sh -c '/bin/yes | spectune run --protect -- head -c 3000000 >/dev/null')
	wait $! || fail "pairs failed"
	first=$(sed -n 2p "$scratch/pairs")
	echo "$first" | grep -q '"after": [^}]*"yes".*"before": [^}]*"head"' || fail "$first"
	named=$(echo "$first" | sed 's/[^0-9]*\([0-9]*\).*/\1/')
	if [ "$counted" -lt 40 ] || [ "$named" -gt "$counted" ] || [ "$named" -lt $((counted - 10)) ]; then
		fail "$named of $counted"
	fi
}

run_cases a_cgroup_covers_what_runs_there_and_what_enters \
	a_domain_survives_dropping_privileges_and_has_three_sides \
	an_automatic_domain_is_shown_with_its_user a_conflict_is_refused_by_run_and_explained_by_status \
	ps_names_the_unit_as_a_rule_would a_bare_domain_is_one_for_each_target gaining_privilege_leaves \
	who_asked_for_protection_is_not_pulled_in status_tells_who_left_from_who_never_joined \
	untrusted_tags_newcomers_with_their_cgroups_cookie a_delegate_cannot_weaken_it \
	run_joins_by_name a_mistake_changes_nothing a_name_stays_text other_users_learn_nothing \
	pairs_names_who_causes_the_barriers
