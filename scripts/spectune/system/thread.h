/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_THREAD_H
#define SYSTEM_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What can differ among the threads of one process. */
struct thread {
	pid_t tid;
	char name[80];
	char *cgroup;		/* its path, or NULL if that cannot be read */
	bool worker;		/* of io_uring or vhost: it never runs user code */
	bool cookie_known;
	uint64_t cookie;
	bool unmarked;		/* for Spectre-BSE */
};

/* Those that are not exiting, and then one with no tid. A kernel thread gives none. */
struct thread *read_threads(pid_t pid);
void free_threads(struct thread *threads);
/* Is it in another cgroup by now? */
bool thread_moved(pid_t pid, const struct thread *thread);
/* Every process, and then 0. */
pid_t *all_pids(void);

#endif
