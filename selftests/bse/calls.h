/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CALLS_H
#define CALLS_H

#include <spectune.h>
#include <stdbool.h>

#include "firmware/firmware.h"

enum caller {
	VECTORS = 1,
	TRAMPOLINE = 2,		/* the vectors, with KPTI */
	ENTRY = VECTORS | TRAMPOLINE,
	KERNEL = 4,		/* the Spectre-v2 callback */
	FILTER = 8,		/* code from the BPF JIT */
};

/* NULL unless this boot is under the test firmware, and the caller is root. */
const volatile struct firmware_state *map_firmware(void);
/* Calls so far, from any of @callers. Reading them takes no system call. */
uint64_t firmware_calls(int cpu, uint32_t function, int callers);
/* Install a seccomp filter that runs on every call. */
int install_filter(void);
/* Drop privileges first. */
int install_unprivileged_filter(void);

#endif
