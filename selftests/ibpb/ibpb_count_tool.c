// SPDX-License-Identifier: GPL-2.0
/* Run a program on one CPU, and print how many barriers that CPU issued meanwhile. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "barriers.h"
#include "util.h"

int main(int argc, char **argv)
{
	struct counter barriers = {};
	int cpu = last_cpu(0), status;
	pid_t child;

	if (argc < 2)
		errx(125, "usage: ibpb_count_tool PROGRAM [ARG]...");
	if (pin(0, cpu) || !count_barriers(&barriers, cpu))
		errx(125, "needs root, kprobe events and /proc/kcore");
	child = fork();
	if (!child) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	status = reap(child);
	printf("%lu\n", counter_read(&barriers));
	return status;
}
