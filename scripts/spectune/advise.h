/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ADVISE_H
#define ADVISE_H

#include "interval.h"
#include "records.h"
#include "unit.h"

struct prospect {
	const char *gain;	/* "yes", "maybe" or "no" */
	const char *why;
};

/* From what a stock kernel says of the CPU, the firmware and itself. */
struct prospect prospect_of(int feature);

struct barrier_cost {
	struct interval ns;
	int trials;
	const char *unknown;	/* why there is no figure, or NULL */
};

struct barrier_cost measure_barrier(void);
/* Switch to another process and back, on one CPU, a few hundred times. */
void bounce(void);

/* What to watch, and what was seen of it. */
struct workload {
	char **program;
	struct unit *units;
	int unit_count;

	struct recording recording;
	pid_t child;
	/* The processes of other users were seen too. */
	bool whole;
	/* If not, a shorter gap between two of its tasks had no room for another. */
	uint64_t direct_ns;
	const char *blind;	/* why nothing was recorded, or NULL */
	long switches;		/* as the kernel counted them for the program */
	bool stopped;		/* the program was still running */
	int status;		/* if not, how it ended, as a shell has it */
};

/* With @quiet, the program's output goes to standard error. */
void watch(struct workload *workload, int seconds, bool quiet);

struct barriers {
	double stock, ours;
};

/* The barriers of the whole recording. The two are equal if all was seen. */
struct prediction {
	struct barriers fewest, most;
};

struct prediction predict(const struct workload *workload);

#endif
