// SPDX-License-Identifier: GPL-2.0
/* Two processes on one CPU pass a byte back and forth through pipes. */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "barriers.h"
#include "util.h"

static const struct pair {
	const char *name;
	int barriers;
	int both, domain;	/* set before the fork */
	int one;		/* set in the child */
	bool legacy;
} pairs[] = {
	{ "unprotected", 0 },
	{ "one side PR_SPEC_DISABLE", 2, .legacy = true },
	{ "one side protect", 1, .one = PROTECT },
	{ "one side sandbox", 1, .one = SANDBOX },
	{ "both protect", 2, PROTECT },
	{ "both protect, one domain", 0, PROTECT, SHARED },
	{ "both protect, one domain across exec", 0, PROTECT, SHARED | KEEP_EXEC },
};

static int there[2], back[2];

static void __attribute__((noreturn)) echo(void)
{
	char byte;

	while (read(0, &byte, 1) == 1 && write(1, &byte, 1) == 1)
		;
	_exit(0);
}

static void round_trip(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		errx(1, "the other side has gone");
}

static pid_t start_partner(const struct pair *pair)
{
	pid_t partner;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	partner = fork();
	if (partner < 0)
		err(1, "fork");
	if (partner) {
		close(back[1]);
		return partner;
	}

	if (dup2(there[0], 0) < 0 || dup2(back[1], 1) < 0 || close(there[1]) ||
	    (pair->one && spec_set(PR_SPEC_IBPB_MODE, pair->one)) ||
	    (pair->legacy && spec_set(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE)))
		err(1, "%s", pair->name);
	if (!(pair->domain & KEEP_EXEC))
		echo();
	execle("/proc/self/exe", "echo", NULL, (char *[]){ "IBPB_BENCH_ECHO=1", NULL });
	err(1, "exec");
}

static void schedule_both(pid_t partner, int policy)
{
	struct sched_param param = { policy == SCHED_FIFO };

	sched_setscheduler(0, policy, &param);
	sched_setscheduler(partner, policy, &param);
}

static void fill(struct row *row, const void *arg)
{
	const struct pair *pair = arg;
	struct counter barriers = {};
	pid_t partner;

	if ((pair->both && spec_set(PR_SPEC_IBPB_MODE, pair->both)) ||
	    (pair->domain && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
			      spec_set(PR_SPEC_IBPB_DOMAIN, pair->domain))))
		err(1, "%s", pair->name);
	partner = start_partner(pair);

	/* Keep other tasks, and the fair scheduler's varying paths, out of the counts. */
	schedule_both(partner, SCHED_FIFO);
	if (counting && count_barriers(&barriers, last_cpu(0)))
		count_events(row, 0, &barriers, round_trip);
	count_instructions(row, round_trip);
	schedule_both(partner, SCHED_OTHER);
	measure_time(row, round_trip);
	close(there[1]);
	reap(partner);
}

static const char *obstacle(const struct pair *pair)
{
	if (pair->legacy && !ibpb_conditional() && !ibpb_always_on())
		return "this boot has no IBPB";
	return ibpb_obstacle(pair->one || pair->both, pair->domain);
}

static void run(struct table *table)
{
	if (counting)
		find_barriers();
	for (const struct pair *pair = pairs; pair < pairs + sizeof(pairs) / sizeof(*pair); pair++) {
		struct row *row = add_row(table, pair->name);

		row->baseline = table->rows;
		if (obstacle(pair)) {
			skip_row(row, obstacle(pair));
			continue;
		}
		if (ibpb_conditional() || ibpb_always_on())
			row->expected[0] = ibpb_always_on() ? 2 : pair->barriers;
		fill_in_child(row, fill, pair);
	}
}

static void __attribute__((constructor)) ibpb_bench(void)
{
	static struct table table = { "ibpb", "pipe round trip", { "barriers" }, run };

	if (getenv("IBPB_BENCH_ECHO"))
		echo();
	add_table(&table);
}
