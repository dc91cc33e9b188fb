/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FRAMES_H
#define FRAMES_H

#include <sys/types.h>

#include "counter.h"

/* Install the two handlers. False if the kernel has no ia32 system calls. */
bool prepare_signals(void);
/* Take a signal and return from it, with a frame of that kind. */
void signal_64(void);
void signal_ia32(void);
/* Return once more through the frame that signal_ia32() left behind. */
void ia32_replay(void);

/* The rest of ia32.S. */
void ia32_kill(pid_t pid, int signal);
void ia32_handler(void);
void ia32_restorer(void);

/* Whether the kernel keeps supervisor state, by the CPU's own account. */
bool has_supervisor_xstate(void);
/* Count the XSAVES instructions in the kernel's sigreturn code. */
bool count_xsaves(struct counter *counter, int cpu);

#endif
