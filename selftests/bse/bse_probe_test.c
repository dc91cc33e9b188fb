// SPDX-License-Identifier: GPL-2.0
/*
 * Which workaround each CPU asks the firmware about. PROBES in the environment
 * has 1, 3 or - for each of the two. The cores must have CSV2 and use the loop
 * for Spectre-BHB, so that the stock code asks about neither.
 */
#include "calls.h"
#include "kselftest_harness.h"
#include "util.h"

TEST(only_affected_cores_ask)
{
	const volatile struct firmware_state *firmware = map_firmware();
	const char *expected = getenv("PROBES");

	ASSERT_LE(0, spec_get(PR_SPEC_BSE))
		TH_LOG("Spectre-BSE is absent from this kernel");
	if (!firmware || !expected || strlen(expected) != 2)
		SKIP(return, "needs the test firmware, and PROBES");

	ASSERT_EQ(0, cycle_cpu(1));
	for (int cpu = 0; cpu < 2; cpu++) {
		uint64_t wa1 = firmware->cpu[cpu].wa1_probes, wa3 = firmware->cpu[cpu].wa3_probes;

		EXPECT_TRUE(!!wa1 == (expected[cpu] == '1') && !!wa3 == (expected[cpu] == '3'))
			TH_LOG("CPU %d asked %lu times about WORKAROUND_1 and %lu about WORKAROUND_3",
			       cpu, wa1, wa3);
	}
}

TEST_HARNESS_MAIN
