// SPDX-License-Identifier: GPL-2.0
/*
 * Vector registers under a storm of signals whose frames fault and get edited,
 * while another process wants the FPU. Built for 32 and for 64 bits.
 */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "kselftest_harness.h"
#include "util.h"

#define STACK_SIZE	65536
#define MXCSR_OFFSET	24
#define XMM_OFFSET	160
#define SW_BYTES	464
#define EDITED		3
#define LONGEST_BURST	64

#ifdef __x86_64__
#define FSAVE_SIZE	0
#define KILL		"syscall"
#define KILL_ARGS(pid)	"D" (pid), "S" (SIGUSR1)
#define KILL_CLOBBERS	"rcx", "r11",
#else
#define FSAVE_SIZE	112
#define KILL		"int $0x80"
#define KILL_ARGS(pid)	"b" (pid), "c" (SIGUSR1)
#define KILL_CLOBBERS
#endif

#define EACH_REGISTER(code) ".irp n,0,1,2,3,4,5,6,7\n" code "\n.endr\n"
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7"
#define THROUGH_A_SIGNAL(move, name, in, out) do {			\
	long __nr = SYS_kill;						\
									\
	asm volatile(EACH_REGISTER(move " 32*\\n(%[in]), %%" name "\\n") KILL "\n" \
		     ".rept 200; nop; .endr\n"				\
		     EACH_REGISTER(move " %%" name "\\n, 32*\\n(%[out])") \
		     : "+a" (__nr) : KILL_ARGS(getpid()), [in] "r" (in), [out] "r" (out) \
		     : KILL_CLOBBERS VECTORS, "memory");		\
} while (0)

static enum { PLAIN, EDIT, MOVE, EDIT_AND_MOVE, UNMAP, CORRUPT = 8 } plan;
static unsigned char *elsewhere;
static volatile int timer_signals, burst;
static volatile bool timer_runs;
static bool avx;

static void clobber_vectors(void)
{
	if (avx)
		asm volatile("vzeroall" : : : VECTORS);
	asm volatile(EACH_REGISTER("pcmpeqd %%xmm\\n, %%xmm\\n") : : : VECTORS);
}

static bool run_timer(bool run)
{
	struct timeval period = { 0, run ? 997 : 0 };

	timer_runs = run;
	return !setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void on_timer(int signal)
{
	timer_signals++;
	/* Where a signal takes longer than the period, a round would never end. */
	if (++burst >= LONGEST_BURST)
		run_timer(false);
	clobber_vectors();
}

static void on_kill(int signal, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	unsigned char *fxsave = (unsigned char *)machine->fpregs + FSAVE_SIZE;
	uint32_t *sw_bytes = (uint32_t *)(fxsave + SW_BYTES);

	if (plan == UNMAP)
		machine->fpregs = (void *)(128 - FSAVE_SIZE);
	else if (plan == CORRUPT)
		memset(fxsave + MXCSR_OFFSET, 0xff, 4);
	else if (plan & EDIT)
		fxsave[XMM_OFFSET + 16 * EDITED] ^= 0xff;

	/* A shared page keeps its content when it is unmapped, and faults. */
	if (plan & MOVE) {
		machine->fpregs = memcpy(elsewhere + 128 - FSAVE_SIZE, machine->fpregs,
					 sw_bytes[0] == FP_XSTATE_MAGIC1 ? sw_bytes[1] : 512 + FSAVE_SIZE);
		madvise(elsewhere, STACK_SIZE, MADV_DONTNEED);
	}
	clobber_vectors();
}

static void *prepare(void)
{
	struct sigaction action = { .sa_sigaction = on_kill, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t stack = {
		.ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		.ss_size = STACK_SIZE,
	};

	avx = cpu_flag("avx");
	elsewhere = shared_memory(STACK_SIZE);
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	signal(SIGALRM, on_timer);
	return stack.ss_sp;
}

/* Returns whether the registers came back as they should. */
static bool round_trip(uint64_t *state)
{
	unsigned char in[8][32], out[8][32];

	for (int i = 0; i < sizeof(in); i++)
		in[i / 32][i % 32] = random_below(state, 256);
	memcpy(out, in, sizeof(in));

	if (avx)
		THROUGH_A_SIGNAL("vmovdqu", "ymm", in, out);
	else
		THROUGH_A_SIGNAL("movdqu", "xmm", in, out);

	if (plan & EDIT)
		in[EDITED][0] ^= 0xff;
	return !memcmp(in, out, sizeof(in));
}

FIXTURE(storm) {};
FIXTURE_SETUP(storm) {}
FIXTURE_TEARDOWN(storm) {}

TEST_F_TIMEOUT(storm, vectors_survive, 24 * 3600)
{
	unsigned long rounds = setting("ROUNDS", 500);
	uint64_t state = setting("SEED", 1);
	void *stack = prepare();
	pid_t rival;

	pin(0, sched_getcpu());
	rival = fork();
	if (!rival) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		for (;; usleep(200))
			clobber_vectors();
	}

	for (unsigned long i = 0; i < rounds || timer_signals < 20; i++) {
		burst = 0;
		ASSERT_TRUE(timer_runs || run_timer(true));
		plan = random_below(&state, UNMAP);
		if (random_below(&state, 2))
			madvise(stack, STACK_SIZE, MADV_DONTNEED);
		ASSERT_TRUE(round_trip(&state))
			TH_LOG("round %lu, plan %d", i, plan);
	}
	kill(rival, SIGKILL);
	reap(rival);
}

/* A good frame, and then a bad one: only the second may kill. */
static void expect_fatal(struct __test_metadata *_metadata, int bad_plan)
{
	bool *good_frame_worked = shared_memory(sizeof(bool));
	pid_t child = fork();
	uint64_t state = 1;
	int status;

	if (!child) {
		prepare();
		*good_frame_worked = round_trip(&state);
		plan = bad_plan;
		round_trip(&state);
		_exit(0);
	}
	status = reap(child);
	EXPECT_TRUE(*good_frame_worked);
	EXPECT_EQ(128 + SIGSEGV, status)
		TH_LOG("sigreturn did not reject the frame");
}

TEST(an_invalid_frame_is_fatal)
{
	expect_fatal(_metadata, UNMAP);
}

/* As real CPUs do, and QEMU does not. */
static bool cpu_rejects_a_corrupt_mxcsr(void)
{
	unsigned char area[512] __attribute__((aligned(16)));
	pid_t child = fork();

	if (!child) {
		asm volatile("fxsave %0" : "=m" (area));
		memset(area + MXCSR_OFFSET, 0xff, 4);
		asm volatile("fxrstor %0" : : "m" (area));
		_exit(0);
	}
	return reap(child) == 128 + SIGSEGV;
}

TEST(a_corrupt_mxcsr_is_fatal)
{
	/* The kernel checks an ia32 frame itself, and leaves a 64-bit one to the CPU. */
	if (!FSAVE_SIZE && !cpu_rejects_a_corrupt_mxcsr())
		SKIP(return, "needs a CPU that faults on reserved bits in MXCSR");
	expect_fatal(_metadata, CORRUPT);
}

TEST_HARNESS_MAIN
