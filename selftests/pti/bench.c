// SPDX-License-Identifier: GPL-2.0
/* Ranged flushes and a null system call, with deferral on and off. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "flushes.h"
#include "text.h"
#include "util.h"

static char *pages;
static int count;
static bool deferred;

static void touch(void)
{
	for (int i = 0; i < count; i++)
		((volatile char *)pages)[i * PAGE] = 1;
}

static void discard(void)
{
	madvise(pages, count * PAGE, MADV_DONTNEED);
}

static void fill(struct row *row, const void *unused)
{
	operation_fn *operation = count ? discard : null_system_call;
	struct counter invpcids = {};

	pages = scratch_pages();
	/* Like the 2019 posting, measure the madvise() and not the faults. */
	row->prepare = count ? touch : NULL;
	if (counting && cpu_flag("invpcid") && count_invpcids(&invpcids, last_cpu(0))) {
		count_events(row, 0, &invpcids, operation);
		row->expected[0] = deferred && count <= (atoi(tuned("pti/max_pages")) ?: 33) ?
				   0 : count;
	}
	measure_cost(row, operation);
}

static void run(struct table *table)
{
	static const int sizes[] = { 0, 1, 10, 33 };
	bool was_on = !strncmp(slurp("/sys/module/pti_defer/parameters/status"), "active", 6);
	char name[48];

	if (has_pti_and_pcid())
		all_text();
	for (int i = 0; i < 2 * sizeof(sizes) / sizeof(*sizes); i++) {
		struct row *row;

		count = sizes[i / 2];
		deferred = i % 2;
		snprintf(name, sizeof(name), count ? "%s: madvise of %d page%s" :
			 "%s: null system call", deferred ? "on" : "off", count, count > 1 ? "s" : "");
		row = add_row(table, name);
		row->baseline = row - deferred;
		if (!has_turn(row))
			continue;

		if (!has_pti_and_pcid())
			skip_row(row, "needs PTI and PCID");
		else if (deferred != was_on && tune("pti/mode", deferred ? "on" : "off"))
			skip_row(row, "needs the pti patches, spectune.ko and root");
		else
			fill_in_child(row, fill, NULL);

		if (deferred != was_on && !row->skip[0])
			tune("pti/mode", was_on ? "on" : "off");
	}
}

static void __attribute__((constructor)) pti_bench(void)
{
	static struct table table = { "pti", "operation", { "INVPCIDs" }, run, .tunes = true };

	add_table(&table);
}
