// SPDX-License-Identifier: GPL-2.0
/* A cgroup's policy and processes that have several threads, share memory or fork. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "changes.h"
#include "kselftest_harness.h"
#include "util.h"

#define TOP "/sys/fs/cgroup/ibpb-threads"

static const char * const folders[] = { TOP, TOP "/a", TOP "/b" };

static int put(const char *path, pid_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", id);
	return spit(path, text);
}

static uint64_t cookie_of(pid_t tid)
{
	uint64_t cookie = -1;

	prctl(PR_SCHED_CORE, PR_SCHED_CORE_GET, tid, 0, &cookie);
	return cookie;
}

static const char *mode_now(void)
{
	return proc_field("/proc/self/status", "SpeculationIBPBMode");
}

/* A second thread, which takes another user if asked, and ends when told. */
static struct {
	pthread_t thread;
	pthread_barrier_t turn;
	pid_t tid;
} other;

static void *run_other(void *user)
{
	other.tid = gettid();
	if (user)
		syscall(SYS_setresuid, user, user, user);
	pthread_barrier_wait(&other.turn);
	pthread_barrier_wait(&other.turn);
	return NULL;
}

static void start_other(long user)
{
	pthread_barrier_init(&other.turn, NULL, 2);
	pthread_create(&other.thread, NULL, run_other, (void *)user);
	pthread_barrier_wait(&other.turn);
}

FIXTURE(threads) {};

FIXTURE_SETUP(threads)
{
	ASSERT_ACTIVE();
	for (int i = 0; i < ARRAY_SIZE(folders); i++) {
		if (mkdir(folders[i], 0755))
			SKIP(return, "needs root and cgroup v2 at /sys/fs/cgroup");
	}
	ASSERT_EQ(0, spit(TOP "/a/cgroup.type", "threaded"));
	ASSERT_EQ(0, spit(TOP "/b/cgroup.type", "threaded"));
	ASSERT_EQ(0, spit(TOP "/cgroup.procs", "0"));
}

FIXTURE_TEARDOWN_PARENT(threads)
{
	for (int i = ARRAY_SIZE(folders) - 1; i >= 0; i--) {
		while (rmdir(folders[i]) && errno == EBUSY)
			usleep(10000);
	}
}

TEST_F(threads, in_two_cgroups_have_both_modes_and_no_domain)
{
	ASSERT_EQ(0, spit(TOP "/a/ibpb.policy", "protect domain=a"));
	ASSERT_EQ(0, spit(TOP "/b/ibpb.policy", "sandbox domain=b"));
	start_other(0);

	for (int first = 0; first < 2; first++) {
		ASSERT_EQ(0, spit(TOP "/cgroup.procs", "0"));
		EXPECT_STREQ("none", mode_now());
		for (int i = 0; i < 2; i++) {
			ASSERT_EQ(0, i == first ? put(TOP "/a/cgroup.threads", gettid()) :
						  put(TOP "/b/cgroup.threads", other.tid));
		}
		EXPECT_STREQ("sandbox,protect", mode_now());
		EXPECT_STREQ("threads", proc_field("/proc/self/ibpb", "outside"));
	}

	ASSERT_EQ(0, put(TOP "/a/cgroup.threads", other.tid));
	EXPECT_STREQ("protect,shared", mode_now());
	EXPECT_STREQ("a", proc_field("/proc/self/ibpb", "name"));
}

/* Whichever thread the kernel meets first, the other must not go by its cgroup. */
TEST_F(threads, each_get_the_cookie_of_the_cgroup_that_they_enter)
{
	int error = spit(TOP "/a/ibpb.policy", "tag");

	if (error == -ENODEV)
		SKIP(return, "needs core scheduling and SMT");
	start_other(0);
	for (int first = 0; first < 2; first++) {
		ASSERT_EQ(0, spit(TOP "/b/cgroup.procs", "0"));
		ASSERT_EQ(0, put(TOP "/a/cgroup.threads", first ? other.tid : gettid()));
		EXPECT_NE(0, cookie_of(first ? other.tid : gettid()));
		EXPECT_EQ(0, cookie_of(first ? gettid() : other.tid));

		ASSERT_EQ(0, spit(TOP "/a/cgroup.procs", "0"));
		EXPECT_NE(0, cookie_of(gettid()));
		EXPECT_EQ(cookie_of(gettid()), cookie_of(other.tid));
	}
}

/* The thread that stays behind must not hide that the other has left the policy. */
TEST_F(threads, that_a_user_moves_out_keep_the_mode_for_their_children)
{
	pid_t child;

	ASSERT_EQ(0, spit(TOP "/a/ibpb.policy", "sandbox lock"));
	ASSERT_EQ(0, spit(TOP "/a/cgroup.procs", "0"));
	start_other(0);
	ASSERT_EQ(0, make_change(DROP_ADMIN, 0));
	ASSERT_EQ(0, put(TOP "/b/cgroup.threads", gettid()));
	child = fork();
	if (!child)
		_exit(spec_get(PR_SPEC_IBPB_MODE));
	EXPECT_EQ(SANDBOX | LOCK, reap(child));
}

TEST_F(threads, of_another_user_keep_the_process_out_until_they_end)
{
	ASSERT_EQ(0, spit(TOP "/ibpb.policy", "protect domain"));
	EXPECT_STREQ("protect,shared", mode_now());
	start_other(50000);
	EXPECT_STREQ("protect", mode_now());

	pthread_barrier_wait(&other.turn);
	pthread_join(other.thread, NULL);
	EXPECT_STREQ("protect,shared", mode_now());
}

TEST_F(threads, with_the_ids_of_two_users_are_in_neither_users_domain)
{
	ASSERT_EQ(0, spit(TOP "/ibpb.policy", "protect domain"));
	ASSERT_EQ(0, seteuid(50000));
	EXPECT_STREQ("protect", mode_now());
	ASSERT_EQ(0, seteuid(0));
	EXPECT_STREQ("protect,shared", mode_now());
}

static int end_at_once(void *unused)
{
	return 0;
}

TEST_F(threads, of_two_processes_with_one_memory_are_outside)
{
	static char stack[1 << 14] __attribute__((aligned(16)));
	const int flags = CLONE_VM | SIGCHLD;

	ASSERT_EQ(0, spit(TOP "/ibpb.policy", "protect domain=a"));
	ASSERT_EQ(0, reap(clone(end_at_once, stack + sizeof(stack), flags | CLONE_VFORK, NULL)));
	EXPECT_STREQ("protect,shared", mode_now());
	ASSERT_EQ(0, reap(clone(end_at_once, stack + sizeof(stack), flags, NULL)));
	EXPECT_STREQ("shared-memory", proc_field("/proc/self/ibpb", "outside"));
}

#define CHILDREN 400

/* Nothing holds up fork while a policy changes, so a child may be born at any point of that. */
TEST_F_TIMEOUT(threads, that_fork_while_the_policy_changes_leave_no_child_behind, 600)
{
	struct {
		/* It is odd while the policy is changing. */
		unsigned int round, born, judged, wrong;
		bool tagged;
	} volatile *seen = shared_memory(sizeof(*seen));
	pid_t forker;

	if (last_cpu(1) < 0 || spit(TOP "/a/ibpb.policy", "tag"))
		SKIP(return, "needs core scheduling and SMT");
	ASSERT_EQ(0, pin(0, last_cpu(0)));
	forker = fork();
	if (!forker) {
		pin(0, !sched_getcpu());
		spit(TOP "/b/cgroup.procs", "0");
		for (; seen->born < CHILDREN; seen->born++) {
			pid_t child = fork();

			while (!child) {
				unsigned int round = seen->round;
				bool right = !!cookie_of(0) == seen->tagged &&
					     !!spec_get(PR_SPEC_IBPB_MODE) == seen->tagged;

				if (round % 2 || round != seen->round)
					continue;
				seen->wrong += !right;
				seen->judged++;
				_exit(0);
			}
			reap(child);
		}
		_exit(0);
	}

	while (seen->born < CHILDREN) {
		unsigned int judged = seen->judged;

		seen->round++;
		seen->tagged = !seen->tagged;
		ASSERT_EQ(0, spit(TOP "/b/ibpb.policy", seen->tagged ? "protect tag" : "none"));
		seen->round++;
		while (seen->judged == judged && seen->born < CHILDREN)
			usleep(100);
		usleep(seen->round * 37 % 1500);
	}
	EXPECT_EQ(0, reap(forker));
	EXPECT_EQ(CHILDREN, seen->judged);
	EXPECT_LT(CHILDREN / 4, seen->round);
	EXPECT_EQ(0, seen->wrong)
		TH_LOG("a child kept the old policy");
}

TEST_HARNESS_MAIN
