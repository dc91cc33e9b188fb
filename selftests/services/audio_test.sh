#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The recipe for an audio server, while sound goes through its graph.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

export XDG_RUNTIME_DIR="$scratch/run" XDG_CONFIG_HOME="$scratch/config" HOME="$scratch"
mkdir -m 777 "$XDG_RUNTIME_DIR"
mkdir -p "$XDG_CONFIG_HOME/pipewire/pipewire.conf.d"
# Long periods, so that an emulator keeps up.
cat >"$XDG_CONFIG_HOME/pipewire/pipewire.conf.d/lab.conf" <<'END'
context.properties = {
	support.dbus = false
	default.clock.quantum = 2048
	default.clock.min-quantum = 2048
}
END
# 0x4141 in each sample, and three seconds of them.
head -c 288000 /dev/zero | tr '\0' A >"$scratch/played"

# cat_node NAME ARG...: a client that waits to be linked
cat_node() {
	name=$1
	shift
	exec as_user_tool pw-cat --target=0 --raw --rate=48000 --channels=1 --format=s16 --latency=2048 \
		-P "{ node.name = $name adapter.auto-port-config = { mode = dsp } }" "$@"
}

has_ports() {
	[ "$(pw-link -io 2>/dev/null | grep -c -e ^player: -e ^recorder:)" -ge 2 ]
}

# stream SERVER...: sets barriers, entries and missed
stream() {
	rm -f "$XDG_RUNTIME_DIR"/* "$scratch/heard"
	mkdir -p /sys/fs/cgroup/audio
	# shellcheck disable=SC2016 # for the inner shell
	sh -c 'echo $$ >/sys/fs/cgroup/audio/cgroup.procs && exec "$@"' - as_user_tool "$@" 2>"$scratch/log" &
	server=$!
	soon test -S "$XDG_RUNTIME_DIR/pipewire-0"
	cat_node recorder --record - >"$scratch/heard" &
	recorder=$!
	cat_node player --playback - <"$scratch/played" &
	player=$!
	soon has_ports
	taskset -apc "$(($(nproc) - 1))" $server >/dev/null
	taskset -apc "$(($(nproc) - 1))" $recorder >/dev/null
	taskset -apc "$(($(nproc) - 1))" $player >/dev/null
	audit audio -- sh -c "pw-link player recorder && tail --pid=$player -f /dev/null"
	mode=$(mode_of $server)
	kill $recorder $server
	wait
	heard=$(tr -cd A <"$scratch/heard" | wc -c)
	[ "$heard" -ge 144000 ] || fail "only $heard bytes came through: $(cat "$scratch/log")"
	[ "$entries" -ge 30 ] || fail "only $entries entries"
}

it_streams_behind_one_barrier_for_each_entry() {
	stream audio.sh
	is "$mode $missed" "protect 0"
	[ "$barriers" -le $((entries + 5)) ] || fail "$barriers barriers for $entries entries"
}

the_stock_prctl_has_two() {
	stream seccomp_tool --prctl pipewire
	[ "$barriers" -ge $((2 * entries - 5)) ] || fail "$barriers barriers for $entries entries"
}

run_cases it_streams_behind_one_barrier_for_each_entry the_stock_prctl_has_two
