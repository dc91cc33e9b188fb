// SPDX-License-Identifier: GPL-2.0
/* When sigreturn runs XSAVES, and that shadow-stack state survives either way. */
#include <sched.h>
#include <sys/syscall.h>

#include "frames.h"
#include "kselftest_harness.h"
#include "util.h"

#define TIMES			50
#define ARCH_SHSTK_ENABLE	0x5001
#define ARCH_SHSTK_DISABLE	0x5002
#define ARCH_SHSTK_SHSTK	1

/* Inline: a function that switched its shadow stack on could not return. */
#define SHADOW_STACK(command) ({					\
	long __ret = SYS_arch_prctl;					\
									\
	asm volatile("syscall" : "+a" (__ret) : "D" (command), "S" (ARCH_SHSTK_SHSTK) \
		     : "rcx", "r11", "memory");				\
	__ret;								\
})

/* 0 while the shadow stack is off. */
#define SSP() ({							\
	unsigned long __ssp = 0;					\
									\
	asm volatile("rdsspq %0" : "+r" (__ssp));			\
	__ssp;								\
})

static struct counter xsaves;

static long xsaves_in(void (*work)(void))
{
	long before = counter_read(&xsaves);

	for (int i = 0; i < TIMES; i++)
		work();
	return counter_read(&xsaves) - before;
}

FIXTURE(sigreturn) {};
FIXTURE_TEARDOWN(sigreturn) {}

FIXTURE_SETUP(sigreturn)
{
	struct sched_param fifo = { 1 };

	if (!has_supervisor_xstate() || !xsaves.events)
		SKIP(return, "needs a CPU with CET state, root and /proc/kcore");
	ASSERT_TRUE(prepare_signals());
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &fifo));
	signal_ia32();
}

/* True of the stock kernel too. */
TEST_F(sigreturn, a_64_bit_frame_has_none)
{
	EXPECT_EQ(0, xsaves_in(signal_64));
}

TEST_F(sigreturn, an_ia32_frame_has_none)
{
	long before;

	EXPECT_TRUE(feature_active("sigreturn"));
	EXPECT_EQ(0, xsaves_in(signal_ia32));

	ASSERT_EQ(0, tune("stats_enabled", "1"));
	before = atol(tuned("sigreturn/stats/skipped"));
	xsaves_in(signal_ia32);
	EXPECT_LE(before + TIMES - 1, atol(tuned("sigreturn/stats/skipped")));
}

TEST_F(sigreturn, a_shadow_stack_keeps_its_save_and_its_pointer)
{
	unsigned long before, after;
	long saves;

	if (SHADOW_STACK(ARCH_SHSTK_ENABLE))
		SKIP(return, "needs user shadow stacks");
	/* Leave another pointer in the kernel's buffer. */
	usleep(100);
	before = SSP();
	saves = xsaves_in(ia32_replay);
	after = SSP();
	SHADOW_STACK(ARCH_SHSTK_DISABLE);

	EXPECT_NE(0, before);
	EXPECT_EQ(before, after);
	/* One that follows a context switch has nothing to save. */
	EXPECT_LE(TIMES - 1, saves);
}

#define BACK_ON "# the shadow stack is on again\n"

/* A shadow stack that came back is unmapped: every call and return would fault. */
static void on_fault(int signal)
{
	long nr = SYS_write;

	if (SSP())
		asm volatile("syscall" : "+a" (nr) : "D" (2L), "S" (BACK_ON),
			     "d" (sizeof(BACK_ON) - 1) : "rcx", "r11", "memory");
	asm volatile("syscall" : : "a" (SYS_exit_group), "D" (KSFT_FAIL));
}

TEST_F(sigreturn, a_disabled_shadow_stack_stays_off)
{
	unsigned long while_on;

	signal(SIGSEGV, on_fault);
	if (SHADOW_STACK(ARCH_SHSTK_ENABLE))
		SKIP(return, "needs user shadow stacks");
	usleep(100);
	while_on = SSP();
	SHADOW_STACK(ARCH_SHSTK_DISABLE);
	ia32_replay();

	EXPECT_EQ(0, SSP());
	EXPECT_NE(0, while_on);
}

int main(int argc, char **argv)
{
	pin(0, last_cpu(0));
	count_xsaves(&xsaves, last_cpu(0));
	return test_harness_run(argc, argv);
}
