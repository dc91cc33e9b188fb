// SPDX-License-Identifier: GPL-2.0
/* Who pays under spectre_bse=prctl, as the test firmware counts it. */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "calls.h"
#include "kselftest_harness.h"
#include "util.h"

#define CGROUP		"/sys/fs/cgroup/bse-mark"
#define TIMES		100
#define MARKED		(PR_SPEC_PRCTL | PR_SPEC_FORCE_DISABLE)
#define UNMARKED	(PR_SPEC_PRCTL | PR_SPEC_ENABLE)

static uint64_t calls_during_system_calls(int cpu)
{
	uint64_t before = firmware_calls(cpu, WORKAROUND_1, ENTRY);

	for (int i = 0; i < TIMES; i++)
		syscall(SYS_getppid);
	return firmware_calls(cpu, WORKAROUND_1, ENTRY) - before;
}

static int mark(void *unused)
{
	return spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE);
}

FIXTURE(mark) {};

FIXTURE_TEARDOWN(mark)
{
	/* A thread that has been joined may still be on its way out. */
	while (rmdir(CGROUP) && errno == EBUSY && !*slurp(CGROUP "/cgroup.procs"))
		usleep(1000);
}

FIXTURE_SETUP(mark)
{
	struct sched_param fifo = { 1 };

	ASSERT_LE(0, spec_get(PR_SPEC_BSE))
		TH_LOG("Spectre-BSE is absent from this kernel");
	if (!map_firmware() || !boot_flag("spectre_bse=prctl"))
		SKIP(return, "needs the test firmware and spectre_bse=prctl");
	ASSERT_EQ(UNMARKED, spec_get(PR_SPEC_BSE));
	ASSERT_EQ(0, pin(0, 0));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &fifo));
}

TEST_F(mark, marked_and_unmarked_take_turns)
{
	pid_t child;

	ASSERT_EQ(0, tune("stats_enabled", "1"));
	child = fork();
	if (!child && mark(NULL))
		_exit(1);
	for (int turn = 0; turn < 20; turn++) {
		uint64_t calls = calls_during_system_calls(0);

		if (!child && calls < TIMES)
			_exit(1);
		EXPECT_TRUE(!child || !calls);
		sched_yield();
	}
	if (!child)
		_exit(0);
	EXPECT_EQ(0, reap(child));
	EXPECT_LE(20, atoi(tuned("bse/stats/switches_to_marked")));
	EXPECT_LE(20, atoi(tuned("bse/stats/switches_to_unmarked")));
	EXPECT_EQ(0, tune("stats_enabled", "0"));
}

static int phase;

static void *run_elsewhere(void *calls)
{
	__atomic_store_n(&phase, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&phase, __ATOMIC_SEQ_CST) != 2)
		asm volatile("yield");
	*(uint64_t *)calls = calls_during_system_calls(1);
	return NULL;
}

static void mark_beside_a_thread(struct __test_metadata *_metadata, int (*how)(void *))
{
	pthread_t thread;
	uint64_t calls;
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET(1, &cpu);
	ASSERT_EQ(0, pthread_create(&thread, NULL, run_elsewhere, &calls));
	ASSERT_EQ(0, pthread_setaffinity_np(thread, sizeof(cpu), &cpu));
	while (!__atomic_load_n(&phase, __ATOMIC_SEQ_CST))
		usleep(1000);
	ASSERT_EQ(0, how(NULL));
	__atomic_store_n(&phase, 2, __ATOMIC_SEQ_CST);
	pthread_join(thread, NULL);
	EXPECT_LE(TIMES, calls);
}

static int mark_by_pid(void *unused)
{
	return spit("/proc/self/spectre_bse", "1");
}

static int mark_the_cgroup(void *unused)
{
	return spit(CGROUP "/spectre_bse.marked", "1");
}

TEST_F(mark, reaches_a_thread_that_runs_elsewhere)
{
	mark_beside_a_thread(_metadata, mark);
}

TEST_F(mark, by_pid_reaches_a_running_thread)
{
	mark_beside_a_thread(_metadata, mark_by_pid);
}

TEST_F(mark, by_cgroup_reaches_a_running_thread)
{
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	ASSERT_EQ(0, spit(CGROUP "/cgroup.procs", "0"));
	mark_beside_a_thread(_metadata, mark_the_cgroup);
	ASSERT_EQ(0, spit("/sys/fs/cgroup/cgroup.procs", "0"));
}

TEST_F(mark, a_child_born_in_a_cgroup)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD };
	pid_t child;

	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	ASSERT_EQ(0, mark_the_cgroup(NULL));
	args.cgroup = open(CGROUP, O_PATH);
	child = syscall(SYS_clone3, &args, sizeof(args));
	if (!child)
		_exit(calls_during_system_calls(0) < TIMES);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(0, calls_during_system_calls(0));
}

TEST_F(mark, a_vfork_child_does_not_mark_its_parent)
{
	static char stack[16384] __attribute__((aligned(16)));

	ASSERT_EQ(0, reap(clone(mark, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)));
	EXPECT_EQ(UNMARKED, spec_get(PR_SPEC_BSE));
	EXPECT_EQ(0, calls_during_system_calls(0));
}

TEST_F(mark, spectune_run_marks_across_exec_and_fork)
{
	char command[4200];

	snprintf(command, sizeof(command), "'%s' run --untrusted -- sh -c '%s'",
		 beside_me("spectune"),
		 "grep -q \"BSE:.marked\" /proc/self/status && spectune status $$ | grep -q marked");
	EXPECT_EQ(0, system(command));
	EXPECT_EQ(UNMARKED, spec_get(PR_SPEC_BSE));
	ASSERT_EQ(0, mark(NULL));
	EXPECT_EQ(MARKED, spec_get(PR_SPEC_BSE));
}

int main(int argc, char **argv)
{
	map_firmware();
	return test_harness_run(argc, argv);
}
