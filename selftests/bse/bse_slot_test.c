// SPDX-License-Identifier: GPL-2.0
/* Hotplug must not move a CPU's hyp vector slot. Takes CPU 1 offline and back. */
#include "kselftest_harness.h"
#include "text.h"
#include "util.h"

#define HYP_VECTOR_INDIRECT 2

static int slot(int cpu)
{
	uint64_t offset;
	int value;

	/* The slot is the first member. */
	if (!kernel_read(kernel_symbol("__per_cpu_offset") + 8 * cpu, &offset, sizeof(offset)) ||
	    !kernel_read(kernel_symbol("bp_hardening_data") + offset, &value, sizeof(value)))
		return -1;
	return value;
}

TEST(survives_hotplug)
{
	int before = slot(1);

	if (before < 0)
		SKIP(return, "needs root, /proc/kcore and CONFIG_KALLSYMS_ALL");
	if (!(before & HYP_VECTOR_INDIRECT))
		SKIP(return, "CPU 1 is not affected by Spectre-v3a");
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, cycle_cpu(1));
		EXPECT_EQ(before, slot(1));
	}
}

TEST_HARNESS_MAIN
