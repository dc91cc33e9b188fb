// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"
#include "util.h"

#define WARM_UP		20
#define COUNTED		500
#define SAMPLE_NS	10000000

int samples = 15;

struct row *add_row(struct table *table, const char *name)
{
	struct row *row;

	if (!table->rows)
		table->rows = shared_memory(MAX_ROWS * sizeof(*row));
	if (table->length == MAX_ROWS)
		errx(1, "too many rows for %s", table->feature);
	row = &table->rows[table->length++];
	*row = (struct row){
		.events = { NAN, NAN }, .expected = { NAN, NAN }, .instructions = NAN,
		.median_ns = NAN, .q1_ns = NAN, .q3_ns = NAN,
	};
	snprintf(row->name, sizeof(row->name), "%s", name);
	return row;
}

void skip_row(struct row *row, const char *why)
{
	snprintf(row->skip, sizeof(row->skip), "%s", why);
}

void fill_in_child(struct row *row, void (*fill)(struct row *row, const void *arg),
		   const void *arg)
{
	int cpu = last_cpu(0);
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		pin(0, cpu);
		fill(row, arg);
		_exit(0);
	}
	row->broken |= reap(child);
}

static uint64_t repeat(operation_fn *operation, long times)
{
	uint64_t start = now_ns();

	while (times--)
		operation();
	return now_ns() - start;
}

void count_events(struct row *row, int event, struct counter *counter, operation_fn *operation)
{
	uint64_t before;

	repeat(operation, WARM_UP);
	before = counter_read(counter);
	repeat(operation, COUNTED);
	row->events[event] = (double)(counter_read(counter) - before) / COUNTED;
	counter_close(counter);
}

#ifdef __x86_64__
static uint64_t fewest_ticks(operation_fn *operation)
{
	uint64_t fewest = UINT64_MAX;

	for (int i = 0; i < 200; i++) {
		uint64_t start = __builtin_ia32_rdtsc(), ticks;

		operation();
		ticks = __builtin_ia32_rdtsc() - start;
		if (ticks < fewest)
			fewest = ticks;
	}
	return fewest;
}

static void __attribute__((noinline)) nothing(void)
{
	asm volatile("");
}
#endif

static double instructions(operation_fn *operation)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS };
	struct counter counter = { 1 };
	struct row row;

#ifdef __x86_64__
	/* The runner says so for an emulator whose TSC ticks once an instruction. */
	if (boot_flag("spectune_tsc=instructions"))
		return fewest_ticks(operation) - fewest_ticks(nothing);
#endif
	counter.fd[0] = perf_open(&attr, last_cpu(0));
	if (counter.fd[0] < 0)
		return NAN;
	count_events(&row, 0, &counter, operation);
	return row.events[0] ?: NAN;
}

static int ascending(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

void summarise(struct row *row, double *ns)
{
	qsort(ns, samples, sizeof(*ns), ascending);
	row->q1_ns = ns[samples / 4];
	row->median_ns = ns[samples / 2];
	row->q3_ns = ns[samples - 1 - samples / 4];
}

void count_instructions(struct row *row, operation_fn *operation)
{
	repeat(operation, WARM_UP);
	row->instructions = instructions(operation);
}

void measure_time(struct row *row, operation_fn *operation)
{
	double ns[samples];
	long batch = 4;

	repeat(operation, WARM_UP);
	while (repeat(operation, batch) < SAMPLE_NS / 2)
		batch *= 2;
	for (int i = 0; i < samples; i++)
		ns[i] = (double)repeat(operation, batch) / batch;
	summarise(row, ns);
}

void measure_cost(struct row *row, operation_fn *operation)
{
	count_instructions(row, operation);
	measure_time(row, operation);
}
