// SPDX-License-Identifier: GPL-2.0
/* Where IBPB leaves return predictions, each barrier goes through the code that fills the RSB. */
#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

static void expect_fills(struct __test_metadata *_metadata, struct script *script)
{
	struct counter bare = {};

	if (!ibpb_keeps_returns())
		SKIP(return, "this CPU's IBPB clears return predictions");
	/* The scripts stay on the first of the stage's two CPUs. */
	if (last_cpu(1) < 0 || !count_bare_barriers(&bare, last_cpu(1)))
		SKIP(return, "needs root, two CPUs, kprobe events and /proc/kcore");
	PLAY_AND_JUDGE(script);
	EXPECT_LT(0, barriers_in(script));
	EXPECT_EQ(0, counter_read(&bare))
		TH_LOG("a barrier had no RSB fill");
}

TEST(stock_prctl)
{
	ASSERT_TRUE(ibpb_conditional());
	expect_fills(_metadata, SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }));
}

TEST(exec_and_switch)
{
	ASSERT_TRUE(ibpb_conditional());
	expect_fills(_metadata, SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }, { 0, EXEC },
				       { 0, FORK, 1 }, { 1, RUN }));
}

TEST(mode_and_domain)
{
	ASSERT_ACTIVE();
	expect_fills(_metadata, SCRIPT({ 0, SET_MODE, PROTECT }, { 0, SET_DOMAIN, SHARED },
				       { 0, CHANGE, ALL_GIDS }));
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
