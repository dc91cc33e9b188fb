// SPDX-License-Identifier: GPL-2.0
/* The benchmark uses this too. */
#include <stdio.h>
#include <string.h>

#include "system/emulator.h"

#ifdef __x86_64__
#include <cpuid.h>

static bool is_qemu_without_kvm(void)
{
	unsigned int a, b, c, d, name[5] = {};

	__cpuid(1, a, b, c, d);
	if (c & 1U << 31) {
		__cpuid(0x40000000, a, name[0], name[1], name[2]);
		return !strcmp((char *)name, "TCGTCGTCGTCG");
	}
	__get_cpuid(0x80000002, &name[0], &name[1], &name[2], &name[3]);
	return !strncmp((char *)name, "QEMU", 4);
}
#else
static bool is_qemu_without_kvm(void)
{
	return false;
}
#endif

/* Not every emulator can be told from inside, so the lab's runner says so. */
bool emulated(void)
{
	FILE *flags = fopen("/proc/cmdline", "r");
	bool told = false;
	char word[64];

	while (flags && fscanf(flags, "%63s", word) == 1)
		told |= !strcmp(word, "spectune_emulated=1");
	if (flags)
		fclose(flags);
	return told || is_qemu_without_kvm();
}
