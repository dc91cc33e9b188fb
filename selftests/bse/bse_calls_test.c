// SPDX-License-Identifier: GPL-2.0
/*
 * The calls that the test firmware sees. CALLS in the environment says what each
 * of the two CPUs should call on entry: 1 or 3 for that workaround, m for
 * WORKAROUND_1 if the task is marked, and - for nothing.
 */
#include <elf.h>
#include <sys/syscall.h>

#include "calls.h"
#include "kselftest_harness.h"
#include "util.h"

#define TIMES 200
#define TICKS 16

static const volatile struct firmware_state *firmware;
static const char *expected;
static bool marked;

static void system_calls(void)
{
	for (int i = 0; i < TIMES; i++)
		syscall(SYS_getppid);
}

static void faults(void)
{
	volatile char *pages = shared_memory(TIMES * 4096);

	for (int i = 0; i < TIMES; i++)
		pages[i * 4096] = 1;
}

/*
 * Spin until TICKS interrupts have come, with values in the registers that the
 * firmware overwrites. A clock would not do: an emulator that the host holds up lets
 * any time pass without one. Returning from an exception clears the exclusive
 * monitor, so each store that fails stands for at least one entry.
 */
static void interrupts(void)
{
	register long x0 asm("x0") = 10, x1 asm("x1") = 11, x2 asm("x2") = 12, x3 asm("x3") = 13;
	int spins = 1000, left = TICKS, failed, count;

	asm volatile("1: ldxr %w[count], %[spins]\n"
		     "2: subs %w[count], %w[count], #1\n"
		     "b.ne 2b\n"
		     "stxr %w[failed], %w[same], %[spins]\n"
		     "subs %w[left], %w[left], %w[failed]\n"
		     "b.ne 1b\n"
		     : [count] "=&r" (count), [failed] "=&r" (failed), [left] "+&r" (left),
		       [spins] "+Q" (spins), "+r" (x0), "+r" (x1), "+r" (x2), "+r" (x3)
		     : [same] "r" (spins) : "cc");
	if (x0 != 10 || x1 != 11 || x2 != 12 || x3 != 13)
		abort();
}

static void aarch32_system_calls(void)
{
	struct {
		Elf32_Ehdr file;
		Elf32_Phdr load;
		uint32_t code[8];
	} image = {
		{ "\177ELF\1\1\1", ET_EXEC, EM_ARM, 1, 0x10000 + offsetof(typeof(image), code),
		  sizeof(Elf32_Ehdr), 0, EF_ARM_EABI_VER5, sizeof(Elf32_Ehdr), sizeof(Elf32_Phdr), 1 },
		{ PT_LOAD, 0, 0x10000, 0, sizeof(image), sizeof(image), PF_R | PF_X, 4096 },
		{
			0xe3a04000 | TIMES,	/* mov r4, #TIMES */
			0xe3a07040,		/* 1: mov r7, #getppid */
			0xef000000,		/* svc 0 */
			0xe2544001,		/* subs r4, r4, #1 */
			0x1afffffb,		/* bne 1b */
			0xe3a00000,		/* mov r0, #0 */
			0xe3a07001,		/* mov r7, #exit */
			0xef000000,		/* svc 0 */
		},
	};
	int fd = memfd_create("aarch32", 0);
	pid_t child;

	if (write(fd, &image, sizeof(image)) < 0)
		abort();
	child = fork();
	if (!child)
		_exit(fexecve(fd, (char *[]){ "aarch32", NULL }, environ));
	if (reap(child))
		abort();
}

/* @work must make at least @least calls from @callers if they are due, else none. */
static void expect_calls(struct __test_metadata *_metadata, int cpu, void (*work)(void),
			 int callers, int least, bool wa1, bool wa3)
{
	uint64_t ones, threes;

	ASSERT_EQ(0, pin(0, cpu));
	ones = firmware_calls(cpu, WORKAROUND_1, callers);
	threes = firmware_calls(cpu, WORKAROUND_3, callers);
	work();
	ones = firmware_calls(cpu, WORKAROUND_1, callers) - ones;
	threes = firmware_calls(cpu, WORKAROUND_3, callers) - threes;

	EXPECT_TRUE((wa1 ? ones >= least : !ones) && (wa3 ? threes >= least : !threes))
		TH_LOG("CPU %d made %lu WORKAROUND_1 and %lu WORKAROUND_3 calls", cpu, ones, threes);
}

static void expect_entry_calls(struct __test_metadata *_metadata, void (*work)(void), int least)
{
	for (int cpu = 0; cpu < 2; cpu++)
		expect_calls(_metadata, cpu, work, ENTRY, least,
			     expected[cpu] == '1' || (expected[cpu] == 'm' && marked),
			     expected[cpu] == '3');
}

/* Before any mark and, where there are marks, after one. */
static void expect_both_ways(struct __test_metadata *_metadata, void (*work)(void), int least)
{
	expect_entry_calls(_metadata, work, least);
	marked = strchr(expected, 'm') && !spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE);
	ASSERT_EQ(!!strchr(expected, 'm'), marked);
	if (marked)
		expect_entry_calls(_metadata, work, least);
}

FIXTURE(calls) {};

FIXTURE_SETUP(calls)
{
	ASSERT_LE(0, spec_get(PR_SPEC_BSE))
		TH_LOG("Spectre-BSE is absent from this kernel");
	if (!firmware || !expected || strlen(expected) != 2)
		SKIP(return, "needs the test firmware, and CALLS");
}

FIXTURE_TEARDOWN(calls)
{
	for (int cpu = 0; firmware && cpu < 2; cpu++)
		EXPECT_EQ(0, firmware->cpu[cpu].strays);
}

TEST_F(calls, system_calls)
{
	expect_both_ways(_metadata, system_calls, TIMES);
}

TEST_F(calls, faults)
{
	expect_both_ways(_metadata, faults, TIMES);
}

TEST_F(calls, interrupts)
{
	expect_both_ways(_metadata, interrupts, TICKS);
}

TEST_F(calls, aarch32)
{
	expect_both_ways(_metadata, aarch32_system_calls, TIMES);
}

TEST_F(calls, after_hotplug)
{
	ASSERT_EQ(0, cycle_cpu(1));
	expect_both_ways(_metadata, system_calls, TIMES);
	ASSERT_EQ(0, cycle_cpu(1));
	expect_entry_calls(_metadata, system_calls, TIMES);
}

TEST_F(calls, kpti_is_as_asked)
{
	int unused = boot_flag("kpti=0") ? TRAMPOLINE : boot_flag("kpti=1") ? VECTORS : 0;

	EXPECT_EQ(0, firmware_calls(0, WORKAROUND_1, unused));
	EXPECT_EQ(0, firmware_calls(0, WORKAROUND_3, unused));
}

/* A filter can run on any CPU, so it makes every call that one of them needs. */
TEST_F(calls, unprivileged_filter)
{
	ASSERT_EQ(0, install_unprivileged_filter());
	for (int cpu = 0; cpu < 2; cpu++)
		expect_calls(_metadata, cpu, system_calls, FILTER, TIMES,
			     strpbrk(expected, "1m"), strchr(expected, '3'));
}

static void switch_processes(void)
{
	for (int i = 0; i < 5; i++) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		reap(child);
	}
}

/* Unless a call on every entry has replaced it. */
TEST_F(calls, spectre_v2_keeps_its_callback)
{
	bool hardened = strstr(slurp(VULNERABILITIES "spectre_v2"), "Branch predictor hardening");

	expect_calls(_metadata, 0, switch_processes, KERNEL, 5,
		     hardened && strchr("m-", expected[0]), false);
}

int main(int argc, char **argv)
{
	firmware = map_firmware();
	expected = getenv("CALLS");
	return test_harness_run(argc, argv);
}
