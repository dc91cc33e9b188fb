/* SPDX-License-Identifier: GPL-2.0 */
/* One io_uring with a polling worker. */
#ifndef SQPOLL_H
#define SQPOLL_H

#include <stdbool.h>
#include <sys/types.h>

/* Start it, with its worker on @cpu. Returns the worker's id, or -1. */
pid_t start_sqpoll(int cpu);
/* Queue a request that does nothing, as liburing would. With @wait, sleep until it is done. */
void submit_nop(bool wait);
/* Take a completion, if there is one. */
bool take_completion(void);

#endif
