/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRACE_BARRIER_H
#define TRACE_BARRIER_H

#include "trace/interval.h"

struct barrier_cost {
	struct interval ns;
	int trials;
	const char *unknown;	/* why there is no figure, or NULL */
};

struct barrier_cost measure_barrier(void);
/* Switch to another process and back, on one CPU, a few hundred times. */
void bounce(void);

#endif
