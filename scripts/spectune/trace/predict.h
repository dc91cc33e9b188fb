/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRACE_PREDICT_H
#define TRACE_PREDICT_H

#include "trace/watch.h"

struct barriers {
	double stock, ours;
};

/* The barriers of the whole recording. The two are equal if all was seen. */
struct prediction {
	struct barriers fewest, most;
};

struct prediction predict(const struct workload *workload);

#endif
