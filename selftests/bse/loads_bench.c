// SPDX-License-Identifier: GPL-2.0
/* Loads like the UnixBench ones that were run on the 2025 posting, marked and not. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "calls.h"
#include "util.h"

static int pipe_ends[2], files[2];
static char block[1024];

static void through_a_pipe(void)
{
	if (write(pipe_ends[1], block, 512) != 512 || read(pipe_ends[0], block, 512) != 512)
		err(1, "using a pipe");
}

static void copy_a_block(void)
{
	if (pread(files[0], block, sizeof(block), 0) != sizeof(block) ||
	    pwrite(files[1], block, sizeof(block), 0) != sizeof(block))
		err(1, "copying a block");
}

static void spawn(bool exec)
{
	pid_t child = fork();

	if (!child && exec)
		execle("/proc/self/exe", "true", NULL, (char *[]){ "BSE_BENCH_EXIT=1", NULL });
	if (!child)
		_exit(exec);
	if (child < 0 || reap(child))
		errx(1, "cannot start a process");
}

static void fork_only(void)
{
	spawn(false);
}

static void fork_and_exec(void)
{
	spawn(true);
}

static const struct load {
	const char *name;
	operation_fn *operation;
} loads[] = {
	{ "512 bytes through a pipe", through_a_pipe },
	{ "copy 1024 bytes of a file", copy_a_block },
	{ "fork and wait", fork_only },
	{ "fork, exec and wait", fork_and_exec },
};

static bool marked;

static void fill(struct row *row, const void *arg)
{
	const struct load *load = arg;

	if (marked && spec_set(PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE))
		return skip_row(row, "needs spectre_bse=prctl or on");
	for (int i = 0; i < 2; i++) {
		files[i] = memfd_create("copy", 0);
		if (files[i] < 0 || write(files[i], block, sizeof(block)) != sizeof(block))
			return skip_row(row, "needs memfd_create()");
	}
	if (pipe(pipe_ends))
		err(1, "pipe");
	measure_cost(row, load->operation);
}

static void run(struct table *table)
{
	char name[48];

	for (int i = 0; i < 2 * sizeof(loads) / sizeof(*loads); i++) {
		struct row *row;

		marked = i % 2;
		snprintf(name, sizeof(name), "%s: %s", marked ? "marked" : "other", loads[i / 2].name);
		row = add_row(table, name);
		row->baseline = row - marked;
		fill_in_child(row, fill, &loads[i / 2]);
	}
}

static void __attribute__((constructor)) bse_loads_bench(void)
{
	static struct table table = { "bse-loads", "operation", {}, run };

	if (getenv("BSE_BENCH_EXIT"))
		_exit(0);
	add_table(&table);
}
