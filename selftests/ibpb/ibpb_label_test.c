// SPDX-License-Identifier: GPL-2.0
/* A new LSM label, or Landlock, leaves a domain. Smack must have all under its floor label. */
#include <sys/mount.h>
#include <sys/stat.h>

#include "changes.h"
#include "kselftest_harness.h"
#include "util.h"

#define SECURITYFS "/sys/kernel/security"

static bool have_lsm(const char *name)
{
	if (!*slurp(SECURITYFS "/lsm"))
		mount("security", SECURITYFS, "securityfs", 0, NULL);
	if (!strstr(slurp(SECURITYFS "/lsm"), name))
		return false;

	/* A namespace comes with a profile, so no policy has to be loaded. */
	if (!strcmp(name, "apparmor"))
		mkdir(SECURITYFS "/apparmor/policy/namespaces/ibpb", 0755);
	return true;
}

static void expect_after(struct __test_metadata *_metadata, const char *lsm, enum change change,
			 enum op then, int sharing)
{
	struct script *script = SCRIPT({ 0, NO_NEW_PRIVS }, { 0, SET_MODE, PROTECT },
				       { 0, SET_DOMAIN, SHARED | KEEP_EXEC }, { 0, FORK, 1 },
				       { 1, CHANGE, change }, { 1, then }, { 0, RUN });

	ASSERT_ACTIVE();
	if (!have_lsm(lsm))
		SKIP(return, "needs lsm=%s", lsm);
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(sharing, script->steps[5].domain);
	EXPECT_EQ(sharing == PRIVATE, script->steps[6].before[0]);
}

TEST(a_new_label_leaves)
{
	expect_after(_metadata, "smack", NEW_LABEL, RUN, PRIVATE);
}

TEST(the_same_label_stays)
{
	expect_after(_metadata, "smack", SAME_LABEL, RUN, SHARED | KEEP_EXEC);
}

TEST(landlock_leaves)
{
	expect_after(_metadata, "landlock", LANDLOCK, RUN, PRIVATE);
}

TEST(a_new_profile_leaves)
{
	expect_after(_metadata, "apparmor", NEW_PROFILE, RUN, PRIVATE);
}

TEST(a_new_profile_at_exec_leaves)
{
	expect_after(_metadata, "apparmor", PROFILE_AT_EXEC, EXEC, PRIVATE);
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
