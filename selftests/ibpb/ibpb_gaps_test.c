// SPDX-License-Identifier: GPL-2.0
/* Six barriers that a stock kernel owes users of the stock prctl, and misses. */
#include <linux/seccomp.h>

#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

#define LAST(script) ((script)->steps[(script)->length - 1])

TEST(first_switch_after_the_prctl)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, RUN });

	EXPECT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(exec)
{
	struct script *script = SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }, { 0, EXEC });

	EXPECT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).during[0]);
}

/* The child is likely to get the address of the mm that exec has just freed. */
TEST(reused_mm)
{
	struct script *script = SCRIPT({ 0, SET_LEGACY, PR_SPEC_DISABLE }, { 0, FORK, 1 },
				       { 1, EXEC }, { 1, FORK, 2 }, { 2, RUN });

	EXPECT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(through_a_plain_thread)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, THREAD, 2 },
				       { 2, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, RUN }, { 1, RUN }, { 2, RUN });

	EXPECT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

TEST(through_a_kernel_thread)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_LEGACY, PR_SPEC_DISABLE },
				       { 0, BORROW_MM, 1 }, { 1, RUN });

	EXPECT_ACTIVE();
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

	EXPECT_ACTIVE();
	if (!seccomp_forces_protection())
		SKIP(return, "needs spectre_v2_user=seccomp");
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, LAST(script).before[0]);
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
