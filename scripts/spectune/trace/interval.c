// SPDX-License-Identifier: GPL-2.0
/*
 * Confidence intervals for a median, by the sign test. The benchmark uses this too.
 *
 * Each value falls below the true median as a fair coin falls heads, so the chance
 * that the median is outside two of the sorted values is a binomial tail. Nothing is
 * assumed of the distribution, and an outlier weighs no more than any other value.
 */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "trace/interval.h"

/* How many values may be left out at each end; -1 if even the extremes are too close. */
static int spare_values(int count)
{
	double weight = 1, total = 0, inside = 0;
	int heads;

	/* Binomial weights, relative to the middle one so that none overflows. */
	for (heads = count / 2; heads >= 0; heads--) {
		total += 2 * heads == count ? weight : 2 * weight;
		weight *= heads / (count - heads + 1.0);
	}
	weight = 1;
	for (heads = count / 2; 100 * inside < CONFIDENCE * total; heads--) {
		inside += 2 * heads == count ? weight : 2 * weight;
		weight *= heads / (count - heads + 1.0);
	}
	return heads;
}

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct interval median_interval(double *values, int count)
{
	struct interval interval = { NAN, NAN, NAN };
	int spare;

	if (!count)
		return interval;
	qsort(values, count, sizeof(*values), ascending);
	interval.median = (values[(count - 1) / 2] + values[count / 2]) / 2;
	spare = spare_values(count);
	if (spare >= 0) {
		interval.low = values[spare];
		interval.high = values[count - 1 - spare];
	}
	return interval;
}

struct interval paired_interval(const double *values, const double *baseline, int count)
{
	double *differences = calloc(count + 1, sizeof(*differences));
	struct interval interval;
	int pairs = 0;

	if (!differences)
		err(1, "comparing %d samples", count);
	for (int i = 0; i < count; i++) {
		if (!isnan(values[i] - baseline[i]))
			differences[pairs++] = values[i] - baseline[i];
	}
	interval = median_interval(differences, pairs);
	free(differences);
	return interval;
}

bool difference_seen(struct interval difference)
{
	return difference.low > 0 || difference.high < 0;
}
