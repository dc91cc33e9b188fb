// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"
#include "util.h"

#define WARM_UP		20
#define COUNTED		500
#define SAMPLE_NS	10000000

int samples = 31;
bool untimed, counting;
const char *only_rows = "*";

/* While not counting: the row to take a sample of, and which one that is. */
static struct row *sampled;
static int turn;

struct row *add_row(struct table *table, const char *name)
{
	struct row *row;

	if (!table->rows)
		table->rows = shared_memory(MAX_ROWS * sizeof(*row));
	if (table->length == MAX_ROWS)
		errx(1, "too many rows for %s", table->feature);
	row = &table->rows[table->length++];
	if (!counting)
		return row;
	*row = (struct row){
		.events = { NAN, NAN }, .expected = { NAN, NAN }, .instructions = NAN,
		.median_ns = NAN, .q1_ns = NAN, .q3_ns = NAN, .batch = 1,
		.difference = { NAN, NAN, NAN }, .ns = shared_memory(samples * sizeof(double)),
	};
	snprintf(row->name, sizeof(row->name), "%s", name);
	return row;
}

void skip_row(struct row *row, const char *why)
{
	snprintf(row->skip, sizeof(row->skip), "%s", why);
}

bool has_turn(const struct row *row)
{
	return counting || row == sampled;
}

void fill_in_child(struct row *row, void (*fill)(struct row *row, const void *arg),
		   const void *arg)
{
	int cpu = last_cpu(0);
	pid_t child;

	if (!has_turn(row))
		return;
	if (fnmatch(only_rows, row->name, 0)) {
		skip_row(row, "not chosen");
		return;
	}
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		pin(0, cpu);
		fill(row, arg);
		_exit(0);
	}
	row->broken |= reap(child);
}

void null_system_call(void)
{
	syscall(SYS_getppid);
}

static void __attribute__((noinline)) nothing(void)
{
	asm volatile("");
}

/* How many calls make about this many operations, and at least a few. */
static int calls(const struct row *row, int operations)
{
	return MAX(operations / row->batch, 5);
}

/* Returns the time that the calls took. */
static double repeat(const struct row *row, operation_fn *operation, long times)
{
	uint64_t start = now_ns(), before;
	double ns = 0;

	if (!row->prepare) {
		while (times--)
			operation();
		return now_ns() - start;
	}
	while (times--) {
		row->prepare();
		/* The first interval is what reading the clock adds to the second. */
		before = now_ns();
		start = now_ns();
		operation();
		ns += (double)(now_ns() - start) - (start - before);
	}
	return ns;
}

static double events_in(const struct row *row, struct counter *counter, operation_fn *operation)
{
	uint64_t before;

	repeat(row, operation, calls(row, WARM_UP));
	before = counter_read(counter);
	repeat(row, operation, calls(row, COUNTED));
	return (double)(counter_read(counter) - before) / calls(row, COUNTED) / row->batch;
}

void count_events(struct row *row, int event, struct counter *counter, operation_fn *operation)
{
	row->events[event] = events_in(row, counter, operation);
	counter_close(counter);
}

#ifdef __x86_64__
static double fewest_ticks(const struct row *row, operation_fn *operation)
{
	uint64_t fewest = UINT64_MAX, start, ticks;

	for (int i = 0; i < MAX(calls(row, 200), 20); i++) {
		if (row->prepare)
			row->prepare();
		start = __builtin_ia32_rdtsc();
		operation();
		ticks = __builtin_ia32_rdtsc() - start;
		fewest = MIN(fewest, ticks);
	}
	return (double)fewest / row->batch;
}
#endif

static double counted_instructions(const struct row *row, struct counter *counter,
				   operation_fn *operation)
{
	double sum = 0;

	if (!row->prepare)
		return events_in(row, counter, operation);
	for (int i = 0; i < COUNTED; i++) {
		row->prepare();
		sum -= counter_read(counter);
		operation();
		sum += counter_read(counter);
	}
	return sum / COUNTED;
}

static double instructions(const struct row *row, operation_fn *operation)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS };
	struct counter counter = { 1 };
	double count;

#ifdef __x86_64__
	/* The runner says so for an emulator whose TSC ticks once an instruction. */
	if (boot_flag("spectune_tsc=instructions"))
		return fewest_ticks(row, operation) - fewest_ticks(row, nothing);
#endif
	counter.fd[0] = perf_open(&attr, last_cpu(0));
	if (counter.fd[0] < 0)
		return NAN;
	count = counted_instructions(row, &counter, operation) -
		counted_instructions(row, &counter, nothing);
	counter_close(&counter);
	return count > 0 ? count : NAN;
}

void count_instructions(struct row *row, operation_fn *operation)
{
	if (!counting)
		return;
	repeat(row, operation, calls(row, WARM_UP));
	row->instructions = instructions(row, operation);
}

void measure_time(struct row *row, operation_fn *operation)
{
	row->calls = row->calls ?: 1;
	if (counting)
		return;

	repeat(row, operation, calls(row, WARM_UP));
	while (!turn && repeat(row, operation, row->calls) < SAMPLE_NS / 2)
		row->calls *= 2;
	row->ns[turn] = repeat(row, operation, row->calls) / row->calls / row->batch;
}

void take_sample(struct row *row, double (*sample)(void))
{
	row->calls = 1;
	if (!counting)
		row->ns[turn] = sample();
}

void measure_cost(struct row *row, operation_fn *operation)
{
	count_instructions(row, operation);
	measure_time(row, operation);
}

static bool has_times(const struct row *row)
{
	return row && row->calls && !row->skip[0] && !row->broken;
}

/*
 * Each turn takes one sample of every row, in a new random order and in new
 * processes. A machine's speed drifts, and this way the rows drift together.
 */
static void take_turn(struct table *table, uint64_t *seed)
{
	int order[MAX_ROWS], length = table->length;

	for (int i = 0; i < length; i++) {
		int other = random_below(seed, i + 1);

		order[i] = other < i ? order[other] : i;
		order[other] = i;
	}
	for (int i = 0; i < length; i++) {
		sampled = &table->rows[order[i]];
		if (has_times(sampled)) {
			table->length = 0;
			table->run(table);
		}
	}
}

static void summarise(struct table *table)
{
	struct row *row, *end = table->rows + table->length;

	for (row = table->rows; row < end; row++) {
		if (has_times(row) && has_times(row->baseline) && row->baseline != row)
			row->difference = paired_interval(row->ns, row->baseline->ns, samples);
		else
			row->baseline = NULL;
	}
	/* This sorts the samples, and so parts the pairs. */
	for (row = table->rows; row < end; row++) {
		if (!has_times(row))
			continue;
		row->median_ns = median_interval(row->ns, samples).median;
		row->q1_ns = row->ns[samples / 4];
		row->q3_ns = row->ns[samples - 1 - samples / 4];
	}
}

void run_table(struct table *table)
{
	uint64_t seed = now_ns();

	counting = true;
	table->run(table);
	counting = false;
	if (untimed)
		return;

	for (turn = 0; turn < samples; turn++)
		take_turn(table, &seed);
	summarise(table);
}
