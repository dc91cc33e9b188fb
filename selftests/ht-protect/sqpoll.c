// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sqpoll.h"

pid_t start_sqpoll(int cpu)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
		.sq_thread_cpu = cpu,
		.sq_thread_idle = 600000,
	};
	int ring = syscall(SYS_io_uring_setup, 4, &params);
	struct dirent *entry;
	pid_t worker = -1;
	DIR *threads;

	if (ring < 0)
		return -1;
	/* It goes to sleep until it is first woken. */
	usleep(20000);
	syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);

	threads = opendir("/proc/self/task");
	while ((entry = readdir(threads)))
		worker = atoi(entry->d_name);
	closedir(threads);
	return worker;
}
