// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "barriers.h"
#include "util.h"

#define MAX_SITES 32

/*
 * A barrier is "mov $0x49, %ecx" and, soon after, "wrmsr". Kprobes refuses a
 * match that is not on an instruction boundary.
 */
static int find_sites(uint64_t *sites)
{
	unsigned char *at, *end, *wrmsr;
	struct text text;
	int found = 0;

	if (kernel_text(&text, NULL)) {
		end = text.bytes + text.size - 64;
		for (at = text.bytes; (at = memmem(at, end - at, "\xb9\x49\0\0\0", 5)); at++) {
			wrmsr = memmem(at, 48, "\x0f\x30", 2);
			if (wrmsr && found < MAX_SITES)
				sites[found++] = text.address + (wrmsr - text.bytes);
		}
	}
	free(text.bytes);
	return found;
}

bool count_barriers(struct counter *counter, int cpu)
{
	static uint64_t sites[MAX_SITES];
	static int found = -1;

	if (found < 0)
		found = find_sites(sites);
	for (int i = 0; i < found; i++) {
		if (!i || sites[i] != sites[i - 1])
			count_address(counter, cpu, sites[i]);
	}
	return counter->events;
}

bool ibpb_conditional(void)
{
	return strstr(slurp(VULNERABILITIES "spectre_v2"), "IBPB: conditional");
}

bool ibpb_always_on(void)
{
	return strstr(slurp(VULNERABILITIES "spectre_v2"), "IBPB: always-on");
}

bool seccomp_forces_protection(void)
{
	return boot_flag("spectre_v2_user=seccomp") || boot_flag("spectre_v2_user=seccomp,ibpb");
}

const char *ibpb_modes_missing(void)
{
	int ret = spec_get(PR_SPEC_IBPB_MODE);

	if (ret >= 0)
		return NULL;
	return ret == -ENXIO ? "IBPB modes are off or unsupported in this boot" :
			       "IBPB modes are absent from this kernel";
}
