// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <err.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sqpoll.h"

static _Atomic unsigned int *sq_tail, *sq_flags, *cq_head, *cq_tail;
static int ring;

/* The entries start out zeroed, so every slot names the first, which is a NOP. */
static void map_rings(const struct io_uring_params *params)
{
	void *rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, ring,
			   IORING_OFF_SQ_RING);

	if (rings == MAP_FAILED)
		err(1, "mapping the rings");
	sq_tail = rings + params->sq_off.tail;
	sq_flags = rings + params->sq_off.flags;
	cq_head = rings + params->cq_off.head;
	cq_tail = rings + params->cq_off.tail;
}

void submit_nop(bool wait)
{
	unsigned int flags = wait ? IORING_ENTER_GETEVENTS : 0;

	++*sq_tail;
	if (*sq_flags & IORING_SQ_NEED_WAKEUP)
		flags |= IORING_ENTER_SQ_WAKEUP;
	if (flags && syscall(SYS_io_uring_enter, ring, 1, wait, flags, NULL, 0) < 0)
		err(1, "io_uring_enter");
}

bool take_completion(void)
{
	if (*cq_head == *cq_tail)
		return false;
	++*cq_head;
	return true;
}

pid_t start_sqpoll(int cpu)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
		.sq_thread_cpu = cpu,
		.sq_thread_idle = 600000,
	};
	struct dirent *entry;
	pid_t worker = -1;
	DIR *threads;

	ring = syscall(SYS_io_uring_setup, 4, &params);
	if (ring < 0)
		return -1;
	map_rings(&params);
	/* It goes to sleep until it is first woken. */
	usleep(20000);
	syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);

	threads = opendir("/proc/self/task");
	while ((entry = readdir(threads)))
		worker = atoi(entry->d_name);
	closedir(threads);
	return worker;
}
