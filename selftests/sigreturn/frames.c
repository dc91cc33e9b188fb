// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "frames.h"
#include "text.h"
#include "util.h"

#define IA32_RT_SIGACTION	174
#define SA_RESTORER		0x04000000
#define XFEATURE_CET_USER	(1 << 11)

static pid_t self;

static void ignore(int signal)
{
}

bool prepare_signals(void)
{
	static uint32_t action[5];
	long ret = IA32_RT_SIGACTION;
	pid_t child = fork();

	/* Without ia32 emulation, "int $0x80" is fatal. */
	if (child && reap(child))
		return false;

	action[0] = (uintptr_t)ia32_handler;
	action[1] = SA_SIGINFO | SA_RESTORER;
	action[2] = (uintptr_t)ia32_restorer;
	asm volatile("int $0x80" : "+a" (ret) : "b" (SIGUSR2), "c" (action), "d" (0), "S" (8)
		     : "r8", "r9", "r10", "r11", "memory");
	if (!child)
		_exit(!!ret);

	self = getpid();
	return !ret && signal(SIGUSR1, ignore) != SIG_ERR;
}

void signal_64(void)
{
	kill(self, SIGUSR1);
}

void signal_ia32(void)
{
	ia32_kill(self, SIGUSR2);
}

bool has_supervisor_xstate(void)
{
	unsigned int eax, ebx, ecx, edx;

	return cpu_flag("xsaves") && __get_cpuid_count(0xd, 1, &eax, &ebx, &ecx, &edx) &&
	       (ecx & XFEATURE_CET_USER);
}

/* XSAVES64 is REX.W 0f c7 /5, with whichever registers the compiler chose. */
static void count_xsaves_in(const char *function, struct counter *counter, int cpu)
{
	struct text text = read_text(function, NULL);

	for (size_t i = 0; i + 4 <= text.size; i++) {
		const unsigned char *code = text.bytes + i;

		/* It has an exception fixup, so kprobes will not have it. */
		if ((code[0] & 0xf8) == 0x48 && code[1] == 0x0f && code[2] == 0xc7 &&
		    (code[3] >> 3 & 7) == 5)
			count_breakpoint(counter, cpu, text.address + i);
	}
	free(text.bytes);
}

bool count_xsaves(struct counter *counter, int cpu)
{
	/* The compiler may or may not inline the one into the other. */
	count_xsaves_in("fpu__restore_sig", counter, cpu);
	count_xsaves_in("__fpu_restore_sig", counter, cpu);
	return counter->events;
}
