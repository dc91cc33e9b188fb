// SPDX-License-Identifier: GPL-2.0
/* Two tagged tasks, or two tagged guests, count to some millions between them on one core. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core.h"
#include "util.h"

static void count(void *counter)
{
	for (;;)
		++*(volatile uint32_t *)counter;
}

int main(int argc, char **argv)
{
	bool guest = argc == 3 && !strcmp(argv[1], "guest");
	volatile uint32_t *counts[2];
	pid_t children[2];
	int cpus[2];

	if (argc != 3 || (!guest && strcmp(argv[1], "compute")))
		errx(2, "usage: ht_work_tool compute|guest MILLIONS");
	if (!find_core(&cpus[0], &cpus[1]) || tag())
		errx(1, "needs SMT and core scheduling");
	for (int i = 0; i < 2; i++) {
		counts[i] = shared_memory(4096);
		children[i] = start(cpus[i], guest ? count_in_guest : count, (void *)counts[i]);
	}
	while ((*counts[0] + *counts[1]) / 1000000 < atoi(argv[2]))
		usleep(10000);
	stop(children[0]);
	stop(children[1]);
	return 0;
}
