#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# `spectune attach` adds to what a target has, and to the rules. It boots with ht_protect=on.
# Arguments name the cases that need another boot.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=../lib/cgroups.sh
. "$(dirname "$0")/cgroups.sh"
# shellcheck source=../lib/findings.sh
. "$(dirname "$0")/findings.sh"

t=/spectune-test

# has PID MODE DOMAIN
has() {
	is "$(field "/proc/$1/status" SpeculationIBPBMode) $(field "/proc/$1/ibpb" name)" "$2 $3"
}

token_of() {
	field "/proc/$1/ibpb" domain
}

# distinct COMMAND PID...: how many different answers it gives
distinct() {
	command=$1
	shift
	for pid; do
		$command "$pid"
	done | grep -vx 0 | sort -u | wc -l
}

quietly() {
	gives 0 '' "$@"
	is "$(cat "$out")" ''
}

a_second_policy_adds_on_a_cgroup() {
	groups a
	loaded
	quietly spectune attach --protect --domain='a b' --cgroup $t/a
	early=$(sleeper a)
	token=$(token_of "$early")
	quietly spectune attach --lock --cgroup $t/a
	quietly spectune attach --sandbox --cgroup $t/a
	late=$(sleeper a)
	has "$late" sandbox,protect,locked,shared 'a b'
	is "$(token_of "$early") $(token_of "$late")" "$token $token"
}

a_second_policy_adds_on_a_process() {
	groups
	pid=$(sleeper .)
	quietly spectune attach --protect --domain=web "$pid"
	quietly spectune attach --sandbox "$pid"
	quietly spectune attach --lock "$pid"
	has "$pid" sandbox,protect,locked,shared web
	gives 0 "^process $pid now has a new automatic domain, in place of the domain web" \
		spectune attach --domain "$pid"
	gives 0 '' spectune attach --protect "$pid"
	has "$pid" sandbox,protect,locked,shared "pid-$pid"
}

it_says_when_a_domain_is_replaced() {
	groups a a/below
	spectune attach --protect --domain=web --cgroup $t/a
	quietly spectune attach --protect --domain=web --cgroup $t/a
	gives 0 'now has the domain db, in place of the domain web' \
		spectune attach --protect --domain=db --cgroup $t/a
	has "$(sleeper a)" protect,shared db
	gives 0 'now has no domain, in place of the domain db' spectune attach --sandbox --cgroup $t/a/below
	has "$(sleeper a/below)" sandbox,protect ''
}

two_at_once_lose_nothing() {
	groups $(seq 30)
	set --
	for i in $(seq 30); do
		set -- "$@" --cgroup "$t/$i"
	done
	for option in --protect --sandbox --lock; do
		spectune attach $option "$@" &
	done
	wait
	is "$(cat $top/*/ibpb.policy | sort -u)" 'protect sandbox lock'
}

a_bare_domain_has_both_directions_and_is_one_for_each_user() {
	groups a
	spectune attach --domain --cgroup $t/a
	root=$(sleeper a) user=$(sleeper a as_user_tool)
	has "$user" sandbox,protect,shared a
	is "$(field "/proc/$user/ibpb" automatic) $(field "/proc/$user/ibpb" user)" 'yes 65534'
	is "$(distinct token_of "$root" "$user" "$(sleeper a as_user_tool)")" 2
}

untrusted_is_for_each_target_and_each_unit_of_a_slice() {
	groups a m.slice m.slice/x.scope m.slice/x.scope/in m.slice/n.slice
	alone=$(sleeper .)
	quietly spectune attach --untrusted --cgroup $t/a --cgroup $t/m.slice "$alone"
	x=$(sleeper m.slice/x.scope)
	cookie=$(cookie_tool "$x")
	quietly spectune attach --lock --cgroup $t/m.slice
	mkdir $top/m.slice/n.slice/y.scope $top/m.slice/n.slice/z.scope
	set -- "$alone" "$(sleeper a)" "$(sleeper a)" "$x" "$(sleeper m.slice/x.scope/in)" \
		"$(sleeper m.slice/n.slice/y.scope)" "$(sleeper m.slice/n.slice/z.scope)"
	has "$x" sandbox,locked,shared x.scope
	is "$(cookie_tool "$x")" "$cookie"
	is "$(distinct cookie_tool "$@") $(distinct token_of "$@")" '5 5'
}

untrusted_needs_ht_protect() {
	groups a
	pid=$(sleeper a)
	load_module
	trap 'spectune set ht-protect on; clear_groups' EXIT
	for mode in off guest; do
		spectune set ht-protect $mode
		gives 1 'ht_protect=on' spectune attach --untrusted --cgroup $t/a
		gives 1 'ht_protect=on' spectune attach --untrusted "$pid"
	done
	has "$pid" none ''
	is "$(cookie_tool "$pid")" 0
}

a_cookie_is_taken_while_the_sibling_is_offline() {
	groups a
	pid=$(sleeper a)
	echo 0 >/sys/devices/system/cpu/cpu1/online
	spectune attach --untrusted --cgroup $t/a
	echo 1 >/sys/devices/system/cpu/cpu1/online
	[ "$(cookie_tool "$pid")" != 0 ] || fail "no cookie"
}

what_conflicts_with_a_rule_changes_nothing() {
	groups free web own none
	loaded "$t/web protect domain=web" "$t/own protect domain" "$t/none protect"
	web=$(sleeper web) own=$(sleeper own) none=$(sleeper none)
	set -- --cgroup $t/free --cgroup
	gives 1 'give --domain=web as well' spectune attach --sandbox "$@" $t/web
	gives 1 'give --domain as well' spectune attach --sandbox "$@" $t/own
	gives 1 'give --domain=web, and no other domain' spectune attach --untrusted "$@" $t/web
	gives 1 'give --domain=web as well' spectune attach --sandbox --cgroup $t/free "$web"
	gives 1 'to its unit or cgroup instead' spectune attach --domain --cgroup $t/free "$own"
	gives 1 "run: spectune enable --protect --sandbox --domain=db $t/none\$" \
		spectune attach --domain=db "$@" $t/none
	cure=$(sed 's/.*run: //' "$out")
	is "$(cat $top/*/ibpb.policy | sort -u)" none
	has "$web" protect,shared web

	gives 0 '' sh -c "$cure"
	has "$none" sandbox,protect,shared db
	quietly spectune attach --lock --cgroup $t/web
	quietly spectune attach --sandbox --domain=web --cgroup $t/web
	quietly spectune attach --sandbox --domain --cgroup $t/own
	has "$web" sandbox,protect,locked,shared web
	has "$own" sandbox,protect,shared own
	passes
}

targets_that_conflict_with_each_other() {
	groups a b
	loaded
	pid=$(sleeper a)
	gives 1 'would leave it in none' spectune attach --domain "$pid" --cgroup $t/a
	has "$pid" none ''
	spectune attach --domain=web "$pid"
	gives 0 "process $pid in $t/a is in no domain" spectune attach --domain=db --cgroup $t/a
}

the_hybrid_layout() {
	groups a b
	loaded "$t/b protect domain=web"
	# shellcheck disable=SC2016 # for the inner shell
	set -- unshare -m sh -c 'cd /sys/fs && umount cgroup && mount -t tmpfs tmp cgroup &&
		mkdir cgroup/unified && mount -t cgroup2 cgroup cgroup/unified && "$@"' - spectune attach
	quietly "$@" --protect --cgroup $t/a
	quietly "$@" --lock --cgroup /sys/fs/cgroup/unified$t/a
	has "$(sleeper a)" protect,locked ''
	gives 1 'give --domain=web' "$@" --sandbox --cgroup $t/b
	gives 1 'cgroup v2 is not mounted' unshare -m sh -c \
		"umount /sys/fs/cgroup && spectune attach --protect --cgroup $t/a"
}

# Under spectre_v2_user=on.
only_an_implied_domain_may_be_left_out() {
	groups a
	gives 1 'always-on' spectune attach --untrusted --domain --cgroup $t/a
	is "$(cat $top/a/ibpb.policy)" none
	gives 0 'does not get its domain: IBPB is always-on' spectune attach --untrusted --cgroup $t/a
	is "$(cat $top/a/ibpb.policy)" 'sandbox lock tag'
}

[ $# -gt 0 ] || set -- a_second_policy_adds_on_a_cgroup a_second_policy_adds_on_a_process \
	it_says_when_a_domain_is_replaced two_at_once_lose_nothing \
	a_bare_domain_has_both_directions_and_is_one_for_each_user \
	untrusted_is_for_each_target_and_each_unit_of_a_slice untrusted_needs_ht_protect \
	a_cookie_is_taken_while_the_sibling_is_offline what_conflicts_with_a_rule_changes_nothing \
	targets_that_conflict_with_each_other the_hybrid_layout
run_cases "$@"
