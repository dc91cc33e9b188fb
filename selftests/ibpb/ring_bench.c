// SPDX-License-Identifier: GPL-2.0
/*
 * A token goes round a ring of processes on one CPU: what one switch costs among
 * many. Not through pipes, whose timestamps cost more in a slower ring.
 */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "barriers.h"
#include "util.h"

enum domains { NONE, ONE, PAIRS, EACH };

static const struct kind {
	const char *name;
	enum domains domains;
	double barriers;
} kinds[] = {
	{ "unprotected", NONE, 0 },
	{ "protected, one domain", ONE, 0 },
	{ "protected, domains of two", PAIRS, 0.5 },
	{ "protected, a domain each", EACH, 1 },
};

enum { AGAIN = 1, QUIT };

static int first, last;

static void lap(void)
{
	eventfd_t token;

	if (eventfd_write(first, AGAIN) || eventfd_read(last, &token))
		errx(1, "the ring is broken");
}

/* Each member passes on what it reads. */
static bool add_member(void)
{
	int from = last, next = eventfd(0, 0);
	pid_t member = next < 0 ? -1 : fork();
	eventfd_t token;

	if (member < 0)
		return false;
	if (!member) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		while (!eventfd_read(from, &token) && !eventfd_write(next, token) && token != QUIT)
			;
		_exit(0);
	}
	if (from != first)
		close(from);
	last = next;
	return true;
}

static void start_domain(void)
{
	if (spec_set(PR_SPEC_IBPB_DOMAIN, SHARED))
		err(1, "starting a domain");
}

static bool build(enum domains domains, int size)
{
	first = eventfd(0, 0);
	if (first < 0)
		return false;
	last = first;
	if (domains != NONE && spec_set(PR_SPEC_IBPB_MODE, PROTECT))
		err(1, "setting the mode");
	/* The caller is the last member. */
	for (int i = 0; i < size; i++) {
		if (domains == EACH || (domains == PAIRS && i % 2 == 0) || (domains == ONE && !i))
			start_domain();
		if (i < size - 1 && !add_member())
			return false;
	}
	return true;
}

static void fill(struct row *row, const void *arg)
{
	const struct kind *kind = arg;
	struct counter barriers = {};

	/* The members inherit this. It keeps other tasks and the fair scheduler's tree out. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	if (build(kind->domains, row->batch)) {
		if (counting && count_barriers(&barriers, last_cpu(0)))
			count_events(row, 0, &barriers, lap);
		measure_cost(row, lap);
	} else {
		skip_row(row, "cannot have that many processes");
	}
	eventfd_write(first, QUIT);
	while (wait(NULL) > 0)
		;
}

static void run(struct table *table)
{
	static const int sizes[] = { 10, 1000 };
	char name[48];

	if (counting)
		find_barriers();
	for (int i = 0; i < 2 * sizeof(kinds) / sizeof(*kinds); i++) {
		const struct kind *kind = &kinds[i / 2];
		const char *obstacle = ibpb_obstacle(kind->domains != NONE, kind->domains != NONE);
		struct row *row;

		snprintf(name, sizeof(name), "%d %s", sizes[i % 2], kind->name);
		row = add_row(table, name);
		row->batch = sizes[i % 2];
		row->baseline = &table->rows[i % 2];
		if (obstacle) {
			skip_row(row, obstacle);
			continue;
		}
		if (ibpb_conditional() || ibpb_always_on())
			row->expected[0] = ibpb_always_on() ? 1 : kind->barriers;
		fill_in_child(row, fill, kind);
	}
}

static void __attribute__((constructor)) ibpb_ring_bench(void)
{
	static struct table table = { "ibpb-ring", "switch", { "barriers" }, run };

	add_table(&table);
}
