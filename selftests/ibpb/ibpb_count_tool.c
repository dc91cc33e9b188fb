// SPDX-License-Identifier: GPL-2.0
/* Run a program on one CPU, and print how many barriers that CPU issued meanwhile. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "barriers.h"
#include "util.h"

int main(int argc, char **argv)
{
	struct sched_param fifo = { 1 };
	struct counter barriers = {};
	int cpu = last_cpu(0), status;
	pid_t child;

	if (argc < 2)
		errx(125, "usage: ibpb_count_tool PROGRAM [ARG]...");
	if (pin(0, cpu) || !count_barriers(&barriers, cpu))
		errx(125, "needs root, kprobe events and /proc/kcore");
	/* This is an outsider, so it must be asleep before the program starts. */
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &fifo))
		err(125, "SCHED_FIFO");
	child = fork();
	if (!child) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	status = reap(child);
	printf("%lu\n", counter_read(&barriers));
	return status;
}
