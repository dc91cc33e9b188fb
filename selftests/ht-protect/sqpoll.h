/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SQPOLL_H
#define SQPOLL_H

#include <sys/types.h>

/* Start an io_uring whose worker polls on @cpu. Returns the worker's id, or -1. */
pid_t start_sqpoll(int cpu);

#endif
