// SPDX-License-Identifier: GPL-2.0
/* What the hooks add to a null system call while the sibling is idle. */
#include <string.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "core.h"
#include "util.h"

static const struct caller {
	const char *name, *mode;
	bool tagged;
} callers[] = {
	{ "untagged, off", "off" },
	{ "untagged, on, while a cookie exists", "on" },
	{ "tagged, off", "off", true },
	{ "tagged, on", "on", true },
};

static void hold_a_cookie(void *ready)
{
	*(volatile int *)ready = tag() ?: 1;
	pause();
}

static void fill(struct row *row, const void *arg)
{
	volatile int *ready = shared_memory(sizeof(*ready));
	const struct caller *caller = arg;
	pid_t holder = start(last_cpu(0), hold_a_cookie, (void *)ready);

	while (!*ready)
		usleep(1000);
	if (*ready < 0 || (caller->tagged && tag()))
		skip_row(row, "needs CONFIG_SCHED_CORE");
	else
		measure_cost(row, null_system_call);
	stop(holder);
}

static void run(struct table *table)
{
	for (int i = 0; i < sizeof(callers) / sizeof(*callers); i++) {
		struct row *row = add_row(table, callers[i].name);
		const char *obstacle = has_turn(row) ? enter_mode(callers[i].mode) : NULL;

		row->baseline = table->rows;
		if (obstacle)
			skip_row(row, obstacle);
		else
			fill_in_child(row, fill, &callers[i]);
	}
}

static void __attribute__((constructor)) ht_call_bench(void)
{
	static struct table table = { "ht-protect-call", "system call", {}, run, .tunes = true };

	add_table(&table);
}
