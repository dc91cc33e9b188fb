// SPDX-License-Identifier: GPL-2.0
#include <asm/spectre-bse.h>

#include <trace/events/spectre_bse.h>

#include "spectune.h"

enum { TO_UNMARKED, TO_MARKED };

static DEFINE_PER_CPU(struct spectune_counts, counts);

static void count_switch(void *unused, bool marked)
{
	this_cpu_inc(counts.value[marked ? TO_MARKED : TO_UNMARKED]);
}

static int attach(void)
{
	return register_trace_spectre_bse_vectors(count_switch, NULL);
}

static void detach(void)
{
	unregister_trace_spectre_bse_vectors(count_switch, NULL);
}

const struct spectune_feature spectune_bse = {
	.status = spectre_bse_status,
	.counters = {
		[TO_UNMARKED] = "switches_to_unmarked",
		[TO_MARKED] = "switches_to_marked",
	},
	.counts = &counts,
	.attach = attach,
	.detach = detach,
};
