// SPDX-License-Identifier: GPL-2.0
#include <asm/fpu/sigreturn.h>

#include <trace/events/sigreturn.h>

#include "spectune.h"

enum { SAVED, SKIPPED };

static DEFINE_PER_CPU(struct spectune_counts, counts);

static void count_sigreturn(void *unused, bool skipped)
{
	this_cpu_inc(counts.value[skipped ? SKIPPED : SAVED]);
}

static int attach(void)
{
	return register_trace_sigreturn_xsaves(count_sigreturn, NULL);
}

static void detach(void)
{
	unregister_trace_sigreturn_xsaves(count_sigreturn, NULL);
}

const struct spectune_feature spectune_sigreturn = {
	.status = sigreturn_xsaves_status,
	.counters = {
		[SAVED] = "saved",
		[SKIPPED] = "skipped",
	},
	.counts = &counts,
	.attach = attach,
	.detach = detach,
};
