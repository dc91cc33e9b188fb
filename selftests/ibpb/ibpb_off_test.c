// SPDX-License-Identifier: GPL-2.0
/* A patched kernel on which modes are off or impossible decides by the mm, as stock does. */
#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

#define STATUS "/sys/module/spec_ibpb/parameters/status"

FIXTURE(off) {};
FIXTURE_TEARDOWN(off) {}

FIXTURE_SETUP(off)
{
	ASSERT_STRNE("", slurp(STATUS))
		TH_LOG("IBPB modes are absent from this kernel");
	if (!boot_flag("ibpb_mode=off") && !boot_flag("ibpb_mode=0") && !boot_flag("ibpb_mode=n") &&
	    (ibpb_conditional() || ibpb_always_on()))
		SKIP(return, "modes are in use in this boot");
}

TEST_F(off, every_call_fails)
{
	TH_LOG("%s", slurp(STATUS));
	for (int value = 0; value < 4; value++) {
		EXPECT_EQ(-ENXIO, spec_set(PR_SPEC_IBPB_MODE, value));
		EXPECT_EQ(-ENXIO, spec_set(PR_SPEC_IBPB_DOMAIN, value));
	}
	EXPECT_EQ(-ENXIO, spec_get(PR_SPEC_IBPB_MODE));
	EXPECT_EQ(-ENXIO, spec_get(PR_SPEC_IBPB_DOMAIN));
	EXPECT_STREQ("unavailable", proc_field("/proc/self/status", "SpeculationIBPBMode"));
}

TEST_F(off, the_stock_rule_runs)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, RUN }, { 1, RUN }, { 0, RUN });
	const char *obstacle = ibpb_conditional() ? play(script) : "IBPB is not conditional";

	if (obstacle)
		SKIP(return, "%s", obstacle);
	/* One as the flag is recorded, and the call's own. With modes they are one. */
	EXPECT_EQ(2, script->steps[1].during[0]);
	EXPECT_EQ(1, script->steps[2].before[0]);
	EXPECT_EQ(1, script->steps[3].before[0]);
	EXPECT_EQ(1, script->steps[4].before[0]);
}

TEST_HARNESS_MAIN
