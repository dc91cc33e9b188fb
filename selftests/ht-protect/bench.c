// SPDX-License-Identifier: GPL-2.0
/* Two tasks on one core, in the five configurations that the 2020 posting compared. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "core.h"
#include "util.h"

#define COUNTED 300

static const struct setup {
	const char *name, *mode;
	int tagged;		/* how many of the two */
	bool one_thread;
} setups[] = {
	{ "core scheduling off" },
	{ "stock core scheduling", "off", 2 },
	{ "protected, both tagged", "on", 2 },
	{ "protected, one tagged", "on", 1 },
	/* The idle sibling gives up its share of the core. */
	{ "SMT off", .one_thread = true },
};

static int cpu, sibling;
static operation_fn *unit;
static volatile uint32_t *others;

static void compute(void)
{
	uint64_t state = 1;

	for (int i = 0; i < 2000; i++)
		random_below(&state, 7);
	__builtin_ia32_pause();
}

static void work_for_ever(void *unused)
{
	for (;; ++*others)
		unit();
}

static void count(struct row *row)
{
	static const char * const files[] = { "ht-protect/stats/kicks", "ht-protect/stats/waits" };
	uint32_t units = -*others;

	for (int i = 0; i < 2; i++)
		row->events[i] = -atof(tuned(files[i]));
	for (int i = 0; i < COUNTED; i++)
		unit();
	units += *others + COUNTED;
	for (int i = 0; i < 2; i++)
		row->events[i] = (row->events[i] + atof(tuned(files[i]))) / units;
}

/* Time for each unit that either of them finishes, so 1 / throughput. */
static double time_both(void)
{
	uint64_t start = now_ns(), elapsed;
	uint32_t units = -*others;

	/* Long enough for many time slices. */
	do {
		for (int j = 0; j < 16; j++, units++)
			unit();
		elapsed = now_ns() - start;
	} while (elapsed < 200000000);
	return (double)elapsed / (units + *others);
}

static void fill(struct row *row, const void *arg)
{
	const struct setup *setup = arg;
	bool was_on = *tuned("stats_enabled") == '1';
	pid_t other;

	if (setup->tagged == 2 && tag())
		return skip_row(row, "needs CONFIG_SCHED_CORE");
	others = shared_memory(sizeof(*others));
	other = start(setup->one_thread ? cpu : sibling, work_for_ever, NULL);
	if (setup->tagged == 1 && tag())
		return skip_row(row, "needs CONFIG_SCHED_CORE");
	while (!*others)
		usleep(1000);

	if (counting && !tune("stats_enabled", "1") && *tuned("ht-protect/stats/kicks"))
		count(row);
	tune("stats_enabled", was_on ? "1" : "0");
	/* An emulator's threads share no execution units. */
	if (!machine.emulated)
		take_sample(row, time_both);
	stop(other);
}

static void run(struct table *table)
{
	char name[48];

	find_core(&cpu, &sibling);
	for (int i = 0; i < 2 * 5; i++) {
		const struct setup *setup = &setups[i % 5];
		const char *obstacle;
		struct row *row;

		unit = i < 5 ? compute : null_system_call;
		snprintf(name, sizeof(name), "%s: %s", i < 5 ? "compute" : "system calls", setup->name);
		row = add_row(table, name);
		row->baseline = row - i % 5;
		obstacle = has_turn(row) ? enter_mode(setup->mode) : NULL;
		if (obstacle)
			skip_row(row, obstacle);
		else
			fill_in_child(row, fill, setup);
	}
}

static void __attribute__((constructor)) ht_protect_bench(void)
{
	static struct table table = {
		"ht-protect", "unit of work", { "kicks", "waits" }, run, .tunes = true
	};

	add_table(&table);
}
