#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The emulator must survive what ht-protect's tests do to it: static keys that
# flip under another CPU. Without mttcg_kmod, QEMU panics in this test.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"

text_is_patched_under_a_running_cpu() {
	[ "$(nproc)" -gt 1 ] || fail "only one CPU"
	insmod "$here/flip_kmod.ko" || fail "no flip_kmod.ko"
	gives 0 '' taskset 1 sh -c 'echo 30000 >/sys/module/flip_kmod/parameters/flips'
}

run_cases text_is_patched_under_a_running_cpu
