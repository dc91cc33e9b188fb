// SPDX-License-Identifier: GPL-2.0
/* The settings that a process inherits from whatever started it. */
#include <signal.h>
#include <sys/resource.h>

#include "base/caller.h"

static sighandler_t on_child;
static struct rlimit files;

void leave_callers_settings(void)
{
	/* While it is ignored, the kernel reaps children, and their status is lost. */
	on_child = signal(SIGCHLD, SIG_DFL);

	/* A recording has two files for each CPU. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void restore_callers_settings(void)
{
	signal(SIGCHLD, on_child);
	setrlimit(RLIMIT_NOFILE, &files);
}
