// SPDX-License-Identifier: GPL-2.0
/* The locks that a call takes, counted by kprobes on the lock functions. */
#include <pthread.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "policies.h"
#include "text.h"
#include "util.h"

#define THREADS 100

static struct counter locks;

static bool count_locks(const char *function)
{
	return !pin(0, last_cpu(0)) && count_address(&locks, last_cpu(0), kernel_symbol(function));
}

/* The fewest of many calls, since interrupts take locks too. */
static uint64_t locks_in(void (*prepare)(void), void (*call)(void))
{
	uint64_t fewest = -1;

	for (int i = 0; i < 50; i++) {
		uint64_t count;

		prepare();
		count = counter_read(&locks);
		call();
		count = counter_read(&locks) - count;
		if (count < fewest)
			fewest = count;
	}
	return fewest;
}

static void nothing(void)
{
}

static void change_gid(void)
{
	static gid_t gid = 50000;

	syscall(SYS_setfsgid, ++gid);
}

static void start_domain(void)
{
	spec_set(PR_SPEC_IBPB_DOMAIN, SHARED);
}

TEST(credentials_change_without_a_lock_outside_a_domain)
{
	uint64_t idle;

	ASSERT_ACTIVE();
	if (!count_locks("_raw_spin_lock_irq"))
		SKIP(return, "needs root and kprobe events");
	idle = locks_in(nothing, nothing);
	EXPECT_EQ(idle, locks_in(nothing, change_gid))
		TH_LOG("a process with no domain took a lock");
	EXPECT_EQ(idle + 1, locks_in(start_domain, change_gid));
}

static void *sleep_on(void *barrier)
{
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

static void add_sleepers(int count)
{
	static pthread_barrier_t started;
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 16);
	pthread_barrier_init(&started, NULL, 2);
	while (count-- && !pthread_create(&thread, &attr, sleep_on, &started))
		pthread_barrier_wait(&started);
}

static void clear_mode(void)
{
	spec_set(PR_SPEC_IBPB_MODE, 0);
}

static void set_mode(void)
{
	spec_set(PR_SPEC_IBPB_MODE, PROTECT);
}

TEST(a_mode_takes_no_lock_for_each_thread)
{
	uint64_t few;

	ASSERT_ACTIVE();
	if (!count_locks("_raw_spin_lock_irqsave") || !count_locks("_raw_spin_lock") ||
	    !count_locks("_raw_spin_lock_irq"))
		SKIP(return, "needs root and kprobe events");
	add_sleepers(1);
	few = locks_in(clear_mode, set_mode);
	EXPECT_LT(locks_in(nothing, nothing), few);

	add_sleepers(THREADS);
	ASSERT_EQ(THREADS + 2, atoi(proc_field("/proc/self/status", "Threads")));
	EXPECT_GE(few, locks_in(clear_mode, set_mode))
		TH_LOG("the locks grow with the threads");
}

static void load_a_rule(void)
{
	const struct step rule = { 0, RULE, ON(BARE, PROTECT) };

	load_rules(&rule, 1);
}

static void drop_the_rule(void)
{
	load_rules(NULL, 0);
}

/* The first would take each runqueue's lock, and the second hold up fork and exit. */
TEST(a_rule_stops_no_scheduler_and_no_fork)
{
	pid_t idlers[20];

	ASSERT_ACTIVE();
	if (!count_locks("cpu_curr_snapshot") || !count_locks("percpu_down_write") ||
	    !make_cgroups())
		SKIP(return, "needs root, kprobe events and cgroup v2");
	for (int i = 0; i < ARRAY_SIZE(idlers); i++) {
		idlers[i] = fork();
		if (!idlers[i])
			_exit(pause());
		EXPECT_EQ(0, move_to(idlers[i], BARE));
	}
	/* Each move took the second. */
	EXPECT_LE(ARRAY_SIZE(idlers), counter_read(&locks));

	EXPECT_EQ(0, locks_in(drop_the_rule, load_a_rule))
		TH_LOG("loading a rule took those locks");
	EXPECT_NE(NULL, strstr(slurp("/proc/%d/status", idlers[0]), "IBPBMode:\tprotect"));
	for (int i = 0; i < ARRAY_SIZE(idlers); i++) {
		kill(idlers[i], SIGKILL);
		reap(idlers[i]);
	}
	remove_cgroups();
}

TEST_HARNESS_MAIN
