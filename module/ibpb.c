// SPDX-License-Identifier: GPL-2.0
#include <linux/spec_ibpb.h>

#include <trace/events/ibpb.h>

#include "spectune.h"

enum { BARRIERS = IBPB_CAUSE_CALL + 1 };

static DEFINE_PER_CPU(struct spectune_counts, counts);

static void count_barrier(void *unused, struct task_struct *task, u64 domain, unsigned int cause)
{
	this_cpu_inc(counts.value[BARRIERS]);
	this_cpu_inc(counts.value[cause]);
}

static int attach(void)
{
	return register_trace_ibpb_barrier(count_barrier, NULL);
}

static void detach(void)
{
	unregister_trace_ibpb_barrier(count_barrier, NULL);
}

const struct spectune_feature spectune_ibpb = {
	.status = spec_ibpb_status,
	.counters = {
		[IBPB_CAUSE_PROTECT] = "barriers_protect",
		[IBPB_CAUSE_SANDBOX] = "barriers_sandbox",
		[IBPB_CAUSE_ALWAYS_ON] = "barriers_always_on",
		[IBPB_CAUSE_UNKNOWN] = "barriers_unknown",
		[IBPB_CAUSE_CALL] = "barriers_call",
		[BARRIERS] = "barriers",
	},
	.counts = &counts,
	.attach = attach,
	.detach = detach,
};
