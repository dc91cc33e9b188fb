/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_H
#define BENCH_H

#include <math.h>
#include <stdbool.h>

#include "counter.h"

#define MAX_EVENTS	2
#define MAX_ROWS	32

typedef void operation_fn(void);

/* Figures are for one operation. NAN: not measured, or not known. */
struct row {
	char name[48];
	char skip[96];
	bool broken;
	/* Operations in one call of the function that is measured */
	int batch;
	/* If set, it runs before each call, and is left out of the cost. */
	operation_fn *prepare;
	double events[MAX_EVENTS], expected[MAX_EVENTS];
	double instructions;
	double median_ns, q1_ns, q3_ns;
};

/* A feature's rows. They are in shared memory, so a child can fill one in. */
struct table {
	const char *feature;
	const char *operation;
	const char *events[MAX_EVENTS];
	void (*run)(struct table *table);
	/* It changes the module's settings. */
	bool tunes;
	struct row *rows;
	int length;
};

struct machine {
	char cpu[96], kernel[96], microcode[24];
	/* "hardware", "virtual machine" or "emulator" */
	const char *platform;
	bool emulated;
};

void add_table(struct table *table);
struct row *add_row(struct table *table, const char *name);
void skip_row(struct row *row, const char *why);
/* Run @fill in a process of its own, on one CPU. */
void fill_in_child(struct row *row, void (*fill)(struct row *row, const void *arg),
		   const void *arg);

void null_system_call(void);
/* Count, then close @counter: probes would distort the time. */
void count_events(struct row *row, int event, struct counter *counter, operation_fn *operation);
void count_instructions(struct row *row, operation_fn *operation);
void measure_time(struct row *row, operation_fn *operation);
/* Both of those. */
void measure_cost(struct row *row, operation_fn *operation);
/* Fill in the row's times from as many as there are samples. */
void summarise(struct row *row, double *ns);

extern int samples;
extern bool untimed;
/* A shell pattern for the names of the rows to fill in. */
extern const char *only_rows;
extern struct machine machine;

void identify(struct machine *machine);
bool row_passes(const struct row *row);
void print_text(const struct machine *machine, struct table **tables, const char *prefix);
void print_ktap(const struct machine *machine, struct table **tables);
void print_json(const struct machine *machine, struct table **tables);

#endif
