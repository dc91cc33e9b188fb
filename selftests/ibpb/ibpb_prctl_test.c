// SPDX-License-Identifier: GPL-2.0
/* The prctls, /proc/PID/status and STIBP, wherever modes are in use. */
#include <pthread.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "script.h"
#include "util.h"

#define MODE	PR_SPEC_IBPB_MODE
#define DOMAIN	PR_SPEC_IBPB_DOMAIN

static const char *status(void)
{
	return proc_field("/proc/thread-self/status", "SpeculationIBPBMode");
}

FIXTURE(ibpb) {};
FIXTURE_TEARDOWN(ibpb) {}

FIXTURE_SETUP(ibpb)
{
	ASSERT_EQ(NULL, ibpb_modes_missing())
		TH_LOG("%s", ibpb_modes_missing());
	ASSERT_TRUE(ibpb_conditional() || ibpb_always_on());
}

TEST_F(ibpb, set_replaces_the_mode)
{
	const char * const names[] = { "none", "sandbox", "protect", "sandbox,protect" };

	for (int mode = 3; mode >= 0; mode--) {
		ASSERT_EQ(0, spec_set(MODE, mode));
		EXPECT_EQ(mode, spec_get(MODE));
		EXPECT_STREQ(names[mode], status());
	}
}

TEST_F(ibpb, bad_arguments_change_nothing)
{
	ASSERT_EQ(0, spec_set(MODE, PROTECT));
	for (int bit = 3; bit < 64; bit++)
		EXPECT_EQ(-ERANGE, spec_set(MODE, 1UL << bit));
	for (int bit = 1; bit < 64; bit++)
		EXPECT_EQ(-ERANGE, spec_set(DOMAIN, 1UL << bit));
	EXPECT_EQ(-ERANGE, spec_set(DOMAIN, SHARED | 1UL << 32));

	for (unsigned long which = MODE; which <= DOMAIN; which += DOMAIN - MODE) {
		EXPECT_TRUE(prctl(PR_SET_SPECULATION_CTRL, which, 0L, 1L, 0L) && errno == EINVAL);
		EXPECT_TRUE(prctl(PR_SET_SPECULATION_CTRL, which, 0L, 0L, 1L) && errno == EINVAL);
		EXPECT_TRUE(prctl(PR_GET_SPECULATION_CTRL, which, 1L, 0L, 0L) && errno == EINVAL);
	}
	EXPECT_EQ(-ENODEV, spec_set(MODE + 1, 0));
	EXPECT_STREQ("protect", status());
}

TEST_F(ibpb, lock)
{
	ASSERT_EQ(0, spec_set(MODE, SANDBOX));
	ASSERT_EQ(0, spec_set(MODE, LOCK));
	EXPECT_EQ(SANDBOX | LOCK, spec_get(MODE));
	EXPECT_EQ(-EPERM, spec_set(MODE, 0));
	EXPECT_EQ(-EPERM, spec_set(DOMAIN, SHARED));
	EXPECT_EQ(0, spec_set(DOMAIN, PRIVATE));
	EXPECT_STREQ("sandbox,locked", status());
	EXPECT_EQ(0, spec_set(MODE, PROTECT));
	EXPECT_STREQ("sandbox,protect,locked", status());
	EXPECT_EQ(0, spec_set(MODE, SANDBOX | LOCK));
	EXPECT_EQ(-EPERM, spec_set(MODE, 0));
	EXPECT_STREQ("sandbox,protect,locked", status());
}

TEST_F(ibpb, lock_without_a_direction)
{
	ASSERT_EQ(0, spec_set(MODE, LOCK));
	EXPECT_EQ(0, spec_set(MODE, 0));
	EXPECT_STREQ("locked", status());
	EXPECT_EQ(0, spec_set(MODE, PROTECT));
	EXPECT_EQ(-EPERM, spec_set(MODE, 0));
}

TEST_F(ibpb, domain)
{
	EXPECT_EQ(-EPERM, spec_set(DOMAIN, SHARED | KEEP_EXEC));
	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (ibpb_always_on()) {
		EXPECT_EQ(-EPERM, spec_set(DOMAIN, SHARED));
		EXPECT_EQ(PRIVATE, spec_get(DOMAIN));
		return;
	}
	ASSERT_EQ(0, spec_set(DOMAIN, SHARED | KEEP_EXEC));
	ASSERT_EQ(0, spec_set(MODE, LOCK));
	EXPECT_EQ(SHARED | KEEP_EXEC, spec_get(DOMAIN));
	EXPECT_STREQ("locked,shared,keep-exec", status());
	EXPECT_EQ(0, spec_set(DOMAIN, PRIVATE));
	EXPECT_STREQ("locked", status());
}

TEST_F(ibpb, the_stock_prctl_is_separate)
{
	int before = spec_get(PR_SPEC_INDIRECT_BRANCH);

	ASSERT_EQ(0, spec_set(MODE, PROTECT));
	EXPECT_EQ(before, spec_get(PR_SPEC_INDIRECT_BRANCH));
	ASSERT_EQ(0, spec_set(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE));
	EXPECT_EQ(-EPERM, spec_set(DOMAIN, SHARED));
	spec_set(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_ENABLE);
	EXPECT_EQ(PROTECT, spec_get(MODE));
}

/* A JIT may call it again for the barrier alone. */
TEST_F(ibpb, the_stock_prctl_flushes_in_every_call)
{
	/* With nothing conditional, the call does nothing on stock either. */
	int each = !!(spec_get(PR_SPEC_INDIRECT_BRANCH) & PR_SPEC_PRCTL), flushed = 0;
	static struct script script;
	struct counter traced = {};
	const char *obstacle;

	while (script.length < 100)
		script.steps[script.length++] = (struct step){ 0, SET_LEGACY, PR_SPEC_DISABLE };
	count_tracepoint(&traced, last_cpu(1), "ibpb/ibpb_barrier", "cause == 4");
	obstacle = play(&script);
	if (obstacle)
		SKIP(return, "%s", obstacle);
	for (int i = 0; i < script.length; i++)
		flushed += script.steps[i].during[0] == 1;
	EXPECT_EQ(100 * each, flushed)
		TH_LOG("%d of 100 calls had one barrier", flushed);
	/* The stage plays a script again if it was disturbed. */
	EXPECT_LE(flushed, counter_read(&traced));
}

TEST_F(ibpb, exec_keeps_the_mode_and_gets_a_barrier)
{
	struct script *script = SCRIPT({ 0, EXEC }, { 0, SET_MODE, PROTECT | LOCK }, { 0, EXEC },
				       { 0, FORK, 1 }, { 1, RUN });
	const char *obstacle = play(script);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	EXPECT_EQ(ibpb_always_on(), script->steps[0].during[0]);
	EXPECT_EQ(1, script->steps[2].during[0]);
	EXPECT_EQ(PROTECT | LOCK, script->steps[4].mode);
}

TEST_F(ibpb, always_on_has_one_barrier_a_switch)
{
	struct script *script = SCRIPT({ 0, FORK, 1 }, { 1, RUN }, { 0, RUN },
				       { 1, SET_MODE, PROTECT }, { 0, RUN }, { 1, RUN });
	const char *obstacle = ibpb_always_on() ? play(script) : "IBPB is conditional";

	if (obstacle)
		SKIP(return, "%s", obstacle);
	for (int i = 0; i < script->length; i++)
		EXPECT_EQ(1, script->steps[i].before[0]);
	EXPECT_EQ(script->length, barriers_in(script));
}

TEST_F(ibpb, tracepoint)
{
	struct counter wrmsr = {}, traced = {};
	int cpu = last_cpu(0);

	pin(0, cpu);
	if (!count_barriers(&wrmsr, cpu))
		SKIP(return, "needs root, kprobe events and /proc/kcore");
	ASSERT_TRUE(count_tracepoint(&traced, cpu, "ibpb/ibpb_barrier", NULL));
	ASSERT_EQ(0, spec_set(MODE, PROTECT));

	uint64_t wrmsrs = counter_read(&wrmsr), traces = counter_read(&traced);

	for (int i = 0; i < 10; i++) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		reap(child);
	}
	traces = counter_read(&traced) - traces;
	EXPECT_EQ(counter_read(&wrmsr) - wrmsrs, traces);
	EXPECT_LE(20, traces);
}

static int spinning;

static void *spin(void *cpu)
{
	pin(0, (long)cpu);
	__atomic_store_n(&spinning, 1, __ATOMIC_RELEASE);
	for (;;)
		__builtin_ia32_pause();
	return NULL;
}

TEST_F(ibpb, stibp_is_on_for_every_thread_when_the_call_returns)
{
	struct counter on = {}, off = {};
	long cpu = last_cpu(0);
	pthread_t thread;

	if (!strstr(slurp(VULNERABILITIES "spectre_v2"), "STIBP: conditional"))
		SKIP(return, "STIBP is not conditional");
	if (strstr(slurp(VULNERABILITIES "spectre_v2"), "Mitigation: IBRS"))
		SKIP(return, "with IBRS, the untraced exit code writes the MSR");
	if (!count_tracepoint(&on, cpu, "msr/write_msr", "msr == 0x48 && val & 2") ||
	    !count_tracepoint(&off, cpu, "msr/write_msr", "msr == 0x48 && !(val & 2)"))
		SKIP(return, "needs root and tracefs");
	pin(0, last_cpu(1));
	ASSERT_EQ(0, pthread_create(&thread, NULL, spin, (void *)cpu));
	while (!__atomic_load_n(&spinning, __ATOMIC_ACQUIRE))
		usleep(1000);

	for (int mode = SANDBOX; mode <= PROTECT; mode++) {
		uint64_t ons = counter_read(&on), offs;

		ASSERT_EQ(0, spec_set(MODE, mode));
		EXPECT_LT(ons, counter_read(&on));
		offs = counter_read(&off);
		ASSERT_EQ(0, spec_set(MODE, 0));
		EXPECT_LT(offs, counter_read(&off));
	}
}

int main(int argc, char **argv)
{
	find_barriers();
	return test_harness_run(argc, argv);
}
