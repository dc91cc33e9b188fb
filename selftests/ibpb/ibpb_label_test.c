// SPDX-License-Identifier: GPL-2.0
/* A new LSM label leaves a domain. Needs Smack, with everything under its floor label. */
#include "changes.h"
#include "kselftest_harness.h"
#include "util.h"

static void expect_after(struct __test_metadata *_metadata, enum change change, int sharing)
{
	struct script *script = SCRIPT({ 0, SET_MODE, PROTECT }, { 0, SET_DOMAIN, SHARED },
				       { 0, FORK, 1 }, { 1, CHANGE, change }, { 0, RUN });

	ASSERT_ACTIVE();
	if (strcmp(slurp(SMACK_LABEL), "_"))
		SKIP(return, "needs lsm=smack");
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(sharing, script->steps[3].domain);
	EXPECT_EQ(sharing == PRIVATE, script->steps[4].before[0]);
}

TEST(a_new_label_leaves)
{
	expect_after(_metadata, NEW_LABEL, PRIVATE);
}

TEST(the_same_label_stays)
{
	expect_after(_metadata, SAME_LABEL, SHARED);
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
