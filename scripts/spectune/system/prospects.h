/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_PROSPECTS_H
#define SYSTEM_PROSPECTS_H

struct prospect {
	const char *gain;	/* "yes", "maybe" or "no" */
	const char *why;
};

/* From what a stock kernel says of the CPU, the firmware and itself. */
struct prospect prospect_of(int feature);

#endif
