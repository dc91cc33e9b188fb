// SPDX-License-Identifier: GPL-2.0
/* Each way into and out of a domain, by what it does to the barriers. */
#include <errno.h>
#include <linux/seccomp.h>

#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

FIXTURE(member) {};
FIXTURE_SETUP(member) {}
FIXTURE_TEARDOWN(member) {}

/*
 * Actor 0 takes the step @first and starts a domain. Its child, actor 1, then
 * takes the steps @then. After those, does the actor that took the last of them
 * still share the domain?
 */
FIXTURE_VARIANT(member) {
	bool stays;
	int sharing;
	struct step first, then[4];
};

#define CASE(name, ...) FIXTURE_VARIANT_ADD(member, name) { __VA_ARGS__ }
#define STAYS(name, ...) CASE(name, true, SHARED, .then = { __VA_ARGS__ })
#define LEAVES(name, ...) CASE(name, false, SHARED, .then = { __VA_ARGS__ })
#define KEEP(name, stays, first, ...)					\
	CASE(name, stays, SHARED | KEEP_EXEC, { 0, CHANGE, first }, { __VA_ARGS__ })

STAYS(child, { 1, RUN });
STAYS(grandchild, { 1, FORK, 2 }, { 2, RUN });
STAYS(thread, { 1, THREAD, 2 }, { 2, RUN });
STAYS(lock, { 1, SET_MODE, LOCK });
STAYS(clears_its_mode, { 1, SET_MODE, 0 });
STAYS(legacy_enable, { 1, SET_LEGACY, PR_SPEC_ENABLE });
STAYS(vfork_child_sets_a_mode, { 1, VFORK, 2 }, { 2, SET_MODE, SANDBOX }, { 2, EXIT }, { 1, RUN });
STAYS(same_uid, { 1, CHANGE, SAME_UID });
STAYS(same_groups, { 1, CHANGE, SAME_GROUPS });
STAYS(effective_caps, { 1, CHANGE, EFFECTIVE_CAPS });
STAYS(dumpable, { 1, CHANGE, DUMPABLE });
STAYS(chroot, { 1, CHANGE, CHROOT });

LEAVES(asks_to, { 1, SET_DOMAIN, PRIVATE });
LEAVES(starts_its_own, { 1, SET_DOMAIN, SHARED });
LEAVES(names_a_bit_it_has, { 1, SET_MODE, PROTECT });
LEAVES(names_a_new_bit, { 1, SET_MODE, PROTECT | SANDBOX });
LEAVES(legacy, { 1, SET_LEGACY, PR_SPEC_DISABLE });
LEAVES(legacy_on_a_thread, { 1, THREAD, 2 }, { 2, SET_LEGACY, PR_SPEC_DISABLE }, { 1, RUN });
LEAVES(setuid, { 1, CHANGE, ALL_UIDS });
LEAVES(setuid_on_a_thread, { 1, THREAD, 2 }, { 2, CHANGE, SAVED_UID }, { 1, RUN });
LEAVES(fsuid, { 1, CHANGE, FS_UID });
LEAVES(setgid, { 1, CHANGE, ALL_GIDS });
LEAVES(groups, { 1, CHANGE, GROUPS });
LEAVES(permitted_caps, { 1, CHANGE, PERMITTED_CAPS });
LEAVES(unshare_user, { 1, CHANGE, USER_NAMESPACE });
LEAVES(clone_user, { 1, FORK_NEW_USER, 2 }, { 2, RUN });
LEAVES(undumpable, { 1, CHANGE, UNDUMPABLE });
LEAVES(exec, { 1, EXEC });
LEAVES(seccomp, { 1, SECCOMP });
LEAVES(seccomp_spec_allow, { 1, SECCOMP, SECCOMP_FILTER_FLAG_SPEC_ALLOW });

KEEP(keep_exec, true, SAME_UID, { 1, EXEC }, { 1, EXEC });
KEEP(keep_exec_as_a_user, true, ALL_UIDS, { 1, EXEC });
KEEP(keep_exec_unreadable, false, ALL_UIDS, { 1, EXEC, UNREADABLE });
KEEP(keep_exec_secure, false, ALL_UIDS, { 1, EXEC, FILE_CAPS });
KEEP(keep_exec_changes_gid, false, EFFECTIVE_GID, { 1, EXEC });
KEEP(keep_exec_changes_uid, false, SAVED_UID, { 1, EXEC });

TEST_F(member, barriers)
{
	struct script *script = SCRIPT(variant->first, { 0, NO_NEW_PRIVS },
				       { 0, SET_MODE, PROTECT },
				       { 0, SET_DOMAIN, variant->sharing }, { 0, FORK, 1 });

	for (int i = 0; i < ARRAY_SIZE(variant->then) && variant->then[i].actor; i++)
		script->steps[script->length++] = variant->then[i];
	script->steps[script->length++] = (struct step){ 0, RUN };

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(!variant->stays, script->steps[script->length - 1].before[0]);
}

TEST(keep_exec_needs_no_new_privs_on_the_thread_that_execs)
{
	struct script *script = SCRIPT({ 0, THREAD, 1 }, { 1, NO_NEW_PRIVS },
				       { 1, SET_DOMAIN, SHARED | KEEP_EXEC }, { 0, EXEC });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(SHARED | KEEP_EXEC, script->steps[2].domain);
	EXPECT_EQ(PRIVATE, script->steps[3].domain);
}

TEST(an_ancestors_lock_does_not_deny_protection)
{
	struct script *script = SCRIPT({ 0, SET_MODE, SANDBOX }, { 0, SET_DOMAIN, SHARED },
				       { 0, SET_MODE, LOCK }, { 0, FORK, 1 },
				       { 1, SET_MODE, PROTECT }, { 0, RUN }, { 1, RUN });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(0, script->steps[4].ret);
	EXPECT_EQ(SANDBOX | PROTECT | LOCK, script->steps[4].mode);
	EXPECT_EQ(PRIVATE, script->steps[4].domain);
	EXPECT_EQ(1, script->steps[6].before[0]);
}

TEST(an_outsider_cannot_hide_behind_a_plain_member)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, SET_MODE, PROTECT },
				       { 1, SET_DOMAIN, SHARED }, { 1, FORK, 2 },
				       { 2, SET_MODE, 0 }, { 0, RUN }, { 2, RUN }, { 1, RUN });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(0, script->steps[6].before[0]);
	EXPECT_EQ(1, script->steps[7].before[0]);
}

TEST(a_mode_reaches_a_thread_that_runs_elsewhere)
{
	struct script *script = SCRIPT({ 0, THREAD, 1 }, { 1, RUN }, { 1, SPIN, 0, 1 },
				       { 0, SET_MODE, PROTECT }, { 1, RUN, 0, 1 });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, script->steps[3].during[1]);
}

/* Actor 2 is taken out of the domain while it runs; actor 0 follows it. */
TEST(a_departure_reaches_a_thread_that_runs_elsewhere)
{
	struct script *script = SCRIPT({ 0, SET_MODE, PROTECT }, { 0, SET_DOMAIN, SHARED },
				       { 0, FORK, 1 }, { 1, THREAD, 2 }, { 2, RUN },
				       { 2, SPIN, 0, 1 }, { 1, CHANGE, ALL_GIDS },
				       { 2, RUN, 0, 1 }, { 0, RUN, 0, 1 });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, script->steps[8].before[1]);
}

/* Such a departure puts two sandboxes into one history. That is no new CPU. */
TEST(two_sandboxes_are_a_known_cause)
{
	struct script *script = SCRIPT({ 0, SET_MODE, SANDBOX }, { 0, SET_DOMAIN, SHARED },
				       { 0, FORK, 1 }, { 1, THREAD, 2 }, { 2, RUN },
				       { 2, SPIN, 0, 1 }, { 1, CHANGE, ALL_GIDS },
				       { 2, RUN, 0, 1 }, { 0, RUN, 0, 1 });
	struct counter unknown = {};

	ASSERT_ACTIVE();
	pin(0, last_cpu(0));
	count_tracepoint(&unknown, last_cpu(0), "ibpb/ibpb_barrier", "cause == 3");
	PLAY_AND_JUDGE(script);
	ASSERT_EQ(1, unknown.events);
	EXPECT_EQ(1, script->steps[8].before[1]);
	EXPECT_EQ(0, counter_read(&unknown))
		TH_LOG("a barrier was put down to a new CPU");
}

/* Actor 1 runs on the other CPU while its cgroup gets a rule. */
TEST(a_rule_reaches_a_process_that_runs_elsewhere)
{
	struct script *script = SCRIPT({ 0, KEEP_CAPS }, { 0, FORK, 1 }, { 1, MOVE, ON(1, BARE) },
				       { 1, SPIN, 0, 1 }, { 0, RULE, ON(BARE, PROTECT) },
				       { 1, RUN, 0, 1 });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(1, script->steps[4].during[1]);
}

TEST(an_administrators_direction_cannot_be_cleared)
{
	struct script *script = SCRIPT({ 0, KEEP_CAPS }, { 0, MOVE, ON(0, DOMAIN_A) },
				       { 0, SET_MODE, 0 }, { 0, SET_MODE, SANDBOX | LOCK });

	ASSERT_ACTIVE();
	PLAY_AND_JUDGE(script);
	EXPECT_EQ(-EPERM, script->steps[2].ret);
	EXPECT_EQ(PROTECT, script->steps[2].mode);
	EXPECT_EQ(0, script->steps[3].ret);
	EXPECT_EQ(PROTECT | SANDBOX | LOCK, script->steps[3].mode);
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
