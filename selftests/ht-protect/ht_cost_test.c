// SPDX-License-Identifier: GPL-2.0
/* Who pays what: IPIs by /proc/interrupts, slow paths by kprobes, NOPs by the text. */
#include <sched.h>
#include <sys/syscall.h>

#include "core.h"
#include "counter.h"
#include "kselftest_harness.h"
#include "text.h"
#include "util.h"

#define CALLS	300
/* The kicks that ticks and other tasks cause. */
#define NOISE	(CALLS / 4)

static int cpu, sibling;
static volatile uint32_t *progress;

FIXTURE(ht) {
	char mode[8];
};

FIXTURE_SETUP(ht)
{
	NEED_CORE(&cpu, &sibling);
	snprintf(self->mode, sizeof(self->mode), "%s", tuned("ht-protect/mode"));
	ASSERT_EQ(0, tune("ht-protect/mode", "on"));
	ASSERT_TRUE(feature_active("ht_protect"));
	ASSERT_EQ(0, tune("stats_enabled", "1"));
	progress = shared_memory(4096);
	pin(0, cpu);
}

FIXTURE_TEARDOWN(ht)
{
	tune("ht-protect/mode", self->mode);
	tune("stats_enabled", "0");
}

static void await_progress(void)
{
	for (uint32_t before = *progress; *progress == before; )
		__builtin_ia32_pause();
}

struct cost {
	long ipis, kicks, ticks;
};

/* CALLS system calls, each once the sibling has run if it is @busy. */
static struct cost cost_of_calls(bool busy)
{
	struct counter timer = {};
	struct cost cost;

	count_tracepoint(&timer, cpu, "irq_vectors/local_timer_entry", NULL);
	cost.kicks = -atol(tuned("ht-protect/stats/kicks"));
	cost.ipis = -kicks_taken(sibling);
	for (int i = 0; i < CALLS; i++) {
		if (busy)
			await_progress();
		syscall(SYS_getppid);
	}
	cost.ipis += kicks_taken(sibling);
	cost.kicks += atol(tuned("ht-protect/stats/kicks"));
	cost.ticks = counter_read(&timer);
	counter_close(&timer);
	return cost;
}

static pid_t start_sibling(void (*body)(void *arg))
{
	pid_t child = start(sibling, body, (void *)progress);

	while (!*progress)
		usleep(1000);
	return child;
}

TEST_F(ht, one_ipi_for_each_stay_of_an_untrusted_sibling)
{
	struct cost cost;

	ASSERT_EQ(0, tag());
	start_sibling(count_in_user_mode);
	cost = cost_of_calls(true);
	TH_LOG("%ld IPIs, %ld kicks, %ld ticks", cost.ipis, cost.kicks, cost.ticks);
	EXPECT_LE(CALLS - NOISE, cost.ipis)
		TH_LOG("the sibling was not kicked");
	EXPECT_GE(CALLS + cost.ticks + NOISE, cost.ipis);
	/* The module also counts the kicks that the sibling's ticks send here. */
	EXPECT_LE(CALLS - NOISE, cost.kicks);
	EXPECT_LT(0, atol(tuned("ht-protect/stats/waits")));
	EXPECT_LT(0, atol(tuned("ht-protect/stats/longest_wait_ns")));
}

TEST_F(ht, no_ipi_to_an_idle_sibling)
{
	ASSERT_EQ(0, tag());
	EXPECT_GT(NOISE, cost_of_calls(false).ipis);
}

static void hold_a_cookie(void *unused)
{
	*progress = !tag();
	pause();
}

TEST_F(ht, an_untagged_task_takes_no_slow_path)
{
	struct sched_param fifo = { 1 };
	struct counter slow = {};
	struct cost cost;
	long before;

	start_sibling(hold_a_cookie);
	start(sibling, count_in_user_mode, (void *)progress);
	cost = cost_of_calls(true);
	EXPECT_GT(NOISE, cost.ipis);
	EXPECT_EQ(0, cost.kicks);

	/* Every atomic operation is behind one of these. */
	ASSERT_TRUE(count_address(&slow, cpu, kernel_symbol("__ht_protect_acquire")));
	ASSERT_TRUE(count_address(&slow, cpu, kernel_symbol("__ht_protect_user_gate")));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &fifo));
	before = counter_read(&slow);
	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	EXPECT_EQ(before, counter_read(&slow));

	ASSERT_EQ(0, tag());
	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	EXPECT_LE(before + 2 * CALLS, counter_read(&slow));
}

static void expect_no_kick(struct __test_metadata *_metadata, const char *mode)
{
	struct cost cost;

	ASSERT_EQ(0, tune("ht-protect/mode", mode));
	ASSERT_EQ(0, tag());
	start_sibling(count_in_user_mode);
	cost = cost_of_calls(true);
	EXPECT_GT(NOISE, cost.ipis);
	EXPECT_EQ(0, cost.kicks);
}

TEST_F(ht, no_ipi_when_off)
{
	expect_no_kick(_metadata, "off");
}

TEST_F(ht, no_ipi_to_user_code_when_only_guests_are_untrusted)
{
	expect_no_kick(_metadata, "guest");
}

TEST_F(ht, two_loops_of_system_calls_both_advance)
{
	ASSERT_EQ(0, tag());
	start(cpu, count_system_calls, (void *)&progress[0]);
	start(sibling, count_system_calls, (void *)&progress[64]);
	while (!progress[0] || !progress[64])
		usleep(10000);
	for (int round = 0; round < 5; round++) {
		uint32_t one = progress[0], other = progress[64];

		while (progress[0] - one < 1000 && progress[64] - other < 1000)
			usleep(10000);
		EXPECT_LT(10, progress[0] - one);
		EXPECT_LT(10, progress[64] - other);
	}
}

static int jumps_in(const struct text *off)
{
	unsigned char now[off->size];
	int changed = 0;

	kernel_read(off->address, now, off->size);
	for (size_t i = 0; i < off->size; i++)
		changed += now[i] != off->bytes[i];
	return changed;
}

TEST_F(ht, the_hooks_are_nops_when_off_or_without_a_cookie)
{
	struct text off;
	pid_t holder;

	ASSERT_EQ(0, tune("ht-protect/mode", "off"));
	off = read_text("do_syscall_64", NULL);
	ASSERT_NE(0, off.size);
	holder = start_sibling(hold_a_cookie);
	EXPECT_EQ(0, jumps_in(&off));

	ASSERT_EQ(0, tune("ht-protect/mode", "on"));
	EXPECT_LT(0, jumps_in(&off));

	/* The last cookie is freed in the background. */
	stop(holder);
	while (jumps_in(&off))
		usleep(20000);
}

/* Those that the gate runs in CALLS system calls, each once the sibling has run if it is @busy. */
static long verws_at_the_gate(bool busy)
{
	static const char * const gates[] = { "__ht_protect_user_gate", "ht_gate_slow" };
	struct counter verw = {};

	for (int i = 0; i < 2; i++) {
		struct text text = read_text(gates[i], NULL);

		for (uint64_t at = 0; (at = find_code(&text, at, "\x0f\x00\x2d", 3)); )
			count_breakpoint(&verw, cpu, at);
	}
	cost_of_calls(busy);
	return counter_read(&verw);
}

TEST_F(ht, buffers_are_cleared_before_a_waiting_sibling_runs)
{
	pid_t child;

	if (!strstr(slurp(VULNERABILITIES "mds"), "Clear CPU buffers") &&
	    !strstr(slurp(VULNERABILITIES "mmio_stale_data"), "Clear CPU buffers"))
		SKIP(return, "this CPU has no buffers to clear");
	ASSERT_EQ(0, tag());
	child = start_sibling(count_in_user_mode);
	EXPECT_LE(CALLS, verws_at_the_gate(true))
		TH_LOG("too few VERWs");
	stop(child);
}

/* The exit code has its own. */
TEST_F(ht, beside_an_idle_sibling_the_gate_runs_no_verw)
{
	if (!strstr(slurp(VULNERABILITIES "mds"), "Clear CPU buffers"))
		SKIP(return, "this CPU has no buffers to clear");
	ASSERT_EQ(0, tag());
	EXPECT_GT(NOISE, verws_at_the_gate(false))
		TH_LOG("two VERWs where one will do");
}

/* Where the jump at @at goes, with its @end; NULL if it is no JE or JNE. */
static const unsigned char *branch_target(const unsigned char *at, const unsigned char **end)
{
	int32_t offset;

	if (at[0] == 0x74 || at[0] == 0x75) {
		*end = at + 2;
		return *end + (int8_t)at[1];
	}
	if (at[0] != 0x0f || (at[1] != 0x84 && at[1] != 0x85))
		return NULL;
	memcpy(&offset, at + 2, sizeof(offset));
	*end = at + 6;
	return *end + offset;
}

/* Does the code at @at call @function, perhaps after saving registers on the stack? */
static bool calls(const struct text *text, const unsigned char *at, uint64_t function)
{
	const unsigned char *last = text->bytes + text->size - 5;
	int32_t offset;

	if (at < text->bytes)
		return false;
	/* push %reg */
	while (at <= last && (at[0] & 0xf8) == 0x50)
		at++;
	if (at > last || at[0] != 0xe8)
		return false;
	memcpy(&offset, at + 1, sizeof(offset));
	return text->address + (at + 5 - text->bytes) + offset == function;
}

/* No emulator speculates, so read the code: the way around the call starts with LFENCE. */
TEST_F(ht, skipping_the_claim_is_fenced)
{
	uint64_t acquire = kernel_symbol("__ht_protect_acquire");
	struct text text = read_text("do_syscall_64", NULL);
	int branches = 0;

	for (const unsigned char *at = text.bytes, *end; at + 6 <= text.bytes + text.size; at++) {
		const unsigned char *target = branch_target(at, &end), *around;

		if (!target || !(calls(&text, target, acquire) || calls(&text, end, acquire)))
			continue;
		around = calls(&text, target, acquire) ? end : target;
		branches++;
		EXPECT_EQ(0, memcmp(around, "\x0f\xae\xe8", 3))
			TH_LOG("no LFENCE on the branch that skips the claim");
	}
	if (!branches)
		SKIP(return, "this compiler laid the branch out in another way");
}

int main(int argc, char **argv)
{
	all_text();
	return test_harness_run(argc, argv);
}
