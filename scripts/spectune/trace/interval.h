/* SPDX-License-Identifier: GPL-2.0 */
#ifndef INTERVAL_H
#define INTERVAL_H

#include <stdbool.h>

/* In percent. An interval holds the true median at least this often. */
#define CONFIDENCE	95
/* Fewer values than this cannot give that confidence. */
#define FEWEST_VALUES	6

/* All are NAN if there were no values, and the bounds if there were too few. */
struct interval {
	double median, low, high;
};

/* Of independent values from any distribution, none of them NAN. It sorts them. */
struct interval median_interval(double *values, int count);

/*
 * Of the differences @values[i] - @baseline[i], less the pairs that have a NAN.
 * Measure the two of a pair close together, so that drift cancels, and in random
 * order, so that what is left of it favours neither.
 */
struct interval paired_interval(const double *values, const double *baseline, int count);

/* Whether there are bounds, and zero is outside them. */
bool difference_seen(struct interval difference);

#endif
