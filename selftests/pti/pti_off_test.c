// SPDX-License-Identifier: GPL-2.0
/* Where deferral is off or impossible, nothing is deferred and memory works. */
#include "flushes.h"
#include "kselftest_harness.h"
#include "util.h"

TEST(nothing_is_deferred)
{
	bool possible = has_pti_and_pcid();
	char *pages = scratch_pages();

	ASSERT_STRNE("", slurp("/sys/module/pti_defer/parameters/status"))
		TH_LOG("deferred flushes are absent from this kernel");
	if (possible && !boot_flag("pti_defer=off"))
		SKIP(return, "deferral is in use in this boot");
	ASSERT_FALSE(feature_active("pti_defer"));
	if (tune("stats_enabled", "1"))
		SKIP(return, "needs root and spectune.ko");

	touch_and_discard(pages, 10);
	EXPECT_EQ(0, pages[9 * PAGE]);
	EXPECT_STREQ("0", tuned("pti/stats/deferred"));
	EXPECT_STREQ("off", tuned("pti/mode"));

	/* The boot flag is only a default, but what the CPU lacks it lacks. */
	EXPECT_EQ(possible ? 0 : -ENXIO, tune("pti/mode", "on"));
	touch_and_discard(pages, 10);
	EXPECT_EQ(possible, atoi(tuned("pti/stats/deferred")) > 0);
	EXPECT_EQ(0, tune("pti/mode", "off"));
}

TEST_HARNESS_MAIN
