#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The spectune command and the manual's recipes, where IBPB is conditional and
# seccomp forces it.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

# shellcheck disable=SC2016 # for the inner shell
myself='spectune status $$'

# mode_is MODE COMMAND...: what a program that COMMAND starts has
mode_is() {
	want=$1
	shift
	is "$("$@" sed -n 's/^SpeculationIBPBMode:.//p' /proc/self/status)" "$want"
}

run_sets_the_modes() {
	mode_is none spectune run --
	mode_is protect spectune run --protect
	mode_is sandbox,protect,locked,shared,keep-exec \
		as_user_tool spectune run --lock --domain --sandbox --protect --
	mode_is sandbox,protect,locked spectune run --sandbox --lock -- spectune run --protect --
	mode_is sandbox,locked as_user_tool spectune run --untrusted --
	gives 0 'Cookie: +tagged' spectune run --untrusted -- sh -c "$myself"
}

a_lock_does_not_deny_protection() {
	mode_is sandbox,protect,locked \
		spectune run --sandbox --domain --lock -- spectune run --protect --
	# This one names only its own direction.
	mode_is sandbox,protect,locked spectune run --protect --domain --lock -- sandbox_example
	gives 0 '"barrier_causes": \["protect", "sandbox"\]' \
		spectune run --protect --domain --lock -- sandbox_example sh -c "$myself --json"
}

run_exits_as_env_does() {
	gives 7 '' spectune run --protect -- sh -c 'exit 7'
	gives 127 'cannot run no-such' spectune run --protect -- no-such
	gives 126 'cannot run /proc' spectune run --protect -- /proc
	gives 125 "unknown option '--protcet'" spectune run --protcet -- true
	gives 125 'name the program' spectune run --protect
}

run_never_starts_a_program_without_its_setting() {
	gives 125 'mode is locked' spectune run --lock -- spectune run --domain -- touch "$scratch/ran"
	gives 125 'SPEC_ALLOW' seccomp_tool spectune run --domain -- touch "$scratch/ran"
	[ ! -e "$scratch/ran" ] || fail "the program ran"
}

# The shell reads the counter itself, just around the pipeline.
barriers_in_a_pipeline() {
	# shellcheck disable=SC2016
	taskset 1 "$@" sh -c 'read -r a <$0; yes | head -c 3000000 >/dev/null; read -r b <$0
		echo $((b - a))' $sys/ibpb/stats/barriers
}

a_domain_has_no_barriers_inside() {
	load_module
	spectune set stats on
	is "$(barriers_in_a_pipeline spectune run --protect --domain --)" 0
	[ "$(barriers_in_a_pipeline spectune run --protect --)" -gt 50 ] || fail "none without a domain"
	# At the WRMSR: one on the way in, and one for the domain's new identity.
	is "$(ibpb_count_tool spectune run --protect --domain -- sh -c 'yes | head -c 3000000 >/dev/null')" 2
}

status_needs_neither_module_nor_root() {
	unload_module
	gives 0 '^ibpb +active +only processes' as_user_tool spectune status
	gives 0 '^bse +absent' as_user_tool spectune status
	gives 0 '"module_loaded": false' as_user_tool spectune status --json
}

status_says_why_a_process_pays() {
	gives 0 'none of its own' sh -c "$myself"
	gives 0 'mode is protect' spectune run --protect -- sh -c "$myself"
	gives 0 'none within its domain' spectune run --sandbox --domain -- sh -c "$myself"
	gives 0 'seccomp forced' seccomp_tool sh -c "$myself"
	gives 0 '"barrier_causes": \["stock-prctl"\]' seccomp_tool --prctl sh -c "$myself --json"
	gives 1 'no process has PID 999999' spectune status 999999
	gives 2 'not a PID' spectune status 12x
}

status_claims_no_more_than_holds() {
	gives 0 '"ibpb": .*a sandbox can still steer its SMT sibling' spectune status --json
	gives 0 '^Limit: +no barrier follows it' spectune run --protect -- sh -c "$myself"
	gives 0 'mode is sandbox' spectune run --protect --sandbox -- sh -c "$myself"
	! grep -q Limit "$out" || fail "a limit with both directions"

	# As on a CPU that has STIBP but no IBPB.
	spectre_v2=/sys/devices/system/cpu/vulnerabilities/spectre_v2
	echo 'Mitigation: Retpolines; STIBP: conditional' >"$scratch/spectre_v2"
	mount --bind "$scratch/spectre_v2" $spectre_v2 || fail "cannot mount over $spectre_v2"
	trap 'umount $spectre_v2' EXIT
	gives 0 'none of its own' seccomp_tool --prctl sh -c "$myself"
}

set_names_the_cause() {
	unload_module
	gives 1 modprobe spectune set stats on
	load_module
	gives 1 'only root' as_user_tool spectune set stats on
	gives 1 'takes off, on or guest' spectune set ht-protect ''
	gives 1 'takes 1 to 64' spectune set pti/max_pages 65
	gives 1 'without PCID' spectune set pti on
	gives 1 'ibpb_mode=' spectune set ibpb off
	gives 2 'unknown setting' spectune set ../stats_enabled 1
}

stats_in_every_form() {
	load_module
	spectune set stats off
	gives 0 'counters are stopped' spectune stats
	gives 1 'only root' as_user_tool spectune stats
	spectune set stats on
	spectune run --protect -- sh -c 'yes | cat >/dev/null & sleep 2; kill $!' &
	gives 0 'ibpb +barriers +[0-9]+ +[1-9][0-9]*\.[0-9]$' taskset 1 spectune stats --interval 1
	wait
	gives 0 '^spectune_ibpb_barriers_total [1-9]' spectune stats --prometheus
	gives 2 'not a number' spectune stats --interval 0
}

recipe_for_an_audio_server() {
	mode_is protect as_user_tool env AUDIO_SERVER=env audio.sh
}

recipe_for_a_browser() {
	mode_is sandbox,locked as_user_tool sandbox_example
	gives 0 '"barrier_causes": \["sandbox"\]' sandbox_example sh -c "$myself --json"
}

# The user changes first, as that would leave the domain.
recipe_for_a_pipeline() {
	mode_is protect,locked,shared,keep-exec \
		as_user_tool spectune run --protect --domain --lock -- sh -c '"$@" | cat' -
}

fallback_prefers_the_modes() {
	gives 0 '"barrier_causes": \["protect"\]' spectune run --protect --fallback -- sh -c "$myself --json"
}

run_cases run_sets_the_modes a_lock_does_not_deny_protection run_exits_as_env_does \
	run_never_starts_a_program_without_its_setting a_domain_has_no_barriers_inside \
	status_needs_neither_module_nor_root status_says_why_a_process_pays \
	status_claims_no_more_than_holds set_names_the_cause stats_in_every_form \
	recipe_for_an_audio_server recipe_for_a_browser recipe_for_a_pipeline \
	fallback_prefers_the_modes
