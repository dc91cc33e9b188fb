// SPDX-License-Identifier: GPL-2.0
/* A null system call, with and without the BSE mark. */
#include <unistd.h>

#include "../bench/bench.h"
#include "calls.h"
#include "util.h"

#define CALLS 2000

static const struct task {
	const char *name;
	bool marked, filtered;
} tasks[] = {
	{ "other process" },
	{ "marked process", true },
	{ "other process, unprivileged filter", false, true },
};

static uint64_t all_calls(void)
{
	return firmware_calls(last_cpu(0), WORKAROUND_1, ENTRY | FILTER) +
	       firmware_calls(last_cpu(0), WORKAROUND_3, ENTRY | FILTER);
}

static void fill(struct row *row, const void *arg)
{
	const struct task *task = arg;
	int state;

	if (task->marked && spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE))
		return skip_row(row, "needs spectre_bse=prctl or on");
	if (task->filtered && install_unprivileged_filter())
		return skip_row(row, "needs seccomp filters");

	if (counting && map_firmware()) {
		uint64_t before = all_calls();

		for (int i = 0; i < CALLS; i++)
			null_system_call();
		row->events[0] = (double)(all_calls() - before) / CALLS;

		state = spec_get(PR_SPEC_BSE);
		row->expected[0] = !!(state & (PR_SPEC_DISABLE | PR_SPEC_FORCE_DISABLE)) +
				   (task->filtered && (state & (PR_SPEC_DISABLE | PR_SPEC_PRCTL)));
	}
	measure_cost(row, null_system_call);
}

static void run(struct table *table)
{
	map_firmware();
	for (int i = 0; i < sizeof(tasks) / sizeof(*tasks); i++) {
		struct row *row = add_row(table, tasks[i].name);

		row->baseline = table->rows;
		fill_in_child(row, fill, &tasks[i]);
	}
}

static void __attribute__((constructor)) bse_bench(void)
{
	static struct table table = { "bse", "system call", { "firmware calls" }, run };

	add_table(&table);
}
