// SPDX-License-Identifier: GPL-2.0
/*
 * Barriers that a stock kernel owes users of the stock prctl, and misses. They
 * must be there with modes in use and without.
 */
#include <linux/seccomp.h>

#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

#define LAST(script) ((script)->steps[(script)->length - 1])

TEST(first_switch_after_the_prctl)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, RUN });

	ASSERT_TRUE(ibpb_conditional());
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(exec)
{
	struct script *script = SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }, { 0, EXEC });

	ASSERT_TRUE(ibpb_conditional());
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).during[0]);
}

/* The child is likely to get the address of the mm that exec has just freed. */
TEST(reused_mm)
{
	struct script *script = SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }, { 0, FORK, 1 },
				       { 1, EXEC }, { 1, FORK, 2 }, { 2, RUN });

	ASSERT_TRUE(ibpb_conditional());
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(through_a_plain_thread)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, THREAD, 2 },
				       { 2, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, RUN }, { 1, RUN }, { 2, RUN });

	ASSERT_TRUE(ibpb_conditional());
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(through_a_kernel_thread)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, BORROW_MM, 1 }, { 1, RUN });

	ASSERT_TRUE(ibpb_conditional());
	if (load_module("borrow_mm_kmod"))
		SKIP(return, "needs borrow_mm_kmod.ko");
	PLAY_AND_JUDGE(script);
	EXPECT_LT(0, atoi(slurp("/sys/module/borrow_mm_kmod/parameters/borrowed")));
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(seccomp_from_another_thread)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, THREAD, 2 },
				       { 2, SECCOMP, SECCOMP_FILTER_FLAG_TSYNC },
				       { 0, RUN }, { 1, RUN });

	ASSERT_TRUE(ibpb_conditional());
	if (!seccomp_forces_protection())
		SKIP(return, "needs spectre_v2_user=seccomp");
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(seccomp_while_a_thread_runs)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, THREAD, 2 }, { 2, RUN },
				       { 2, SPIN, 0, 1 },
				       { 1, SECCOMP, SECCOMP_FILTER_FLAG_TSYNC },
				       { 2, RUN, 0, 1 }, { 0, RUN, 0, 1 });

	ASSERT_TRUE(ibpb_conditional());
	if (!seccomp_forces_protection())
		SKIP(return, "needs spectre_v2_user=seccomp");
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[1]);
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
