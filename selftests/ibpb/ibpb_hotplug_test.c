// SPDX-License-Identifier: GPL-2.0
/* Takes the last CPU offline and back. */
#include <pthread.h>

#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

TEST(a_returning_cpu_starts_with_a_barrier)
{
	struct counter barriers = {}, unknown = {};
	int cpu = last_cpu(0);

	ASSERT_ACTIVE();
	/* Leave it with a history that would need no barrier. */
	pin(0, cpu);
	if (last_cpu(1) < 0 || pin(0, last_cpu(1)) || cycle_cpu(cpu))
		SKIP(return, "needs root and a CPU to unplug");
	ASSERT_TRUE(count_barriers(&barriers, cpu));
	ASSERT_TRUE(count_tracepoint(&unknown, cpu, "ibpb/ibpb_barrier", "cause == 3"));
	for (int visit = 0; visit < 2; visit++) {
		pin(0, cpu);
		pin(0, last_cpu(1));
		EXPECT_EQ(1, counter_read(&barriers));
		EXPECT_EQ(1, counter_read(&unknown));
	}
}

static unsigned long calls, failures;

static void *churn(void *seed)
{
	uint64_t state = (long)seed;

	for (;;) {
		if (spec_set(PR_SPEC_IBPB_MODE, random_below(&state, 4)) ||
		    spec_set(PR_SPEC_IBPB_DOMAIN, random_below(&state, 2)))
			__atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);
		__atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST(modes_change_while_cpus_come_and_go)
{
	pthread_t thread;

	ASSERT_ACTIVE();
	for (long i = 0; i < 3; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, churn, (void *)i));
	for (int i = 0; i < 3; i++) {
		unsigned long before = __atomic_load_n(&calls, __ATOMIC_RELAXED);

		if (last_cpu(1) < 0 || cycle_cpu(last_cpu(0)))
			SKIP(return, "needs root and a CPU to unplug");
		while (__atomic_load_n(&calls, __ATOMIC_RELAXED) < before + 100)
			usleep(1000);
	}
	EXPECT_EQ(0, __atomic_load_n(&failures, __ATOMIC_RELAXED));
}

TEST_HARNESS_MAIN
