// SPDX-License-Identifier: GPL-2.0
/* A signal and its return. There is no switch: a stock kernel is the baseline. */
#include <unistd.h>

#include "../bench/bench.h"
#include "frames.h"
#include "util.h"

static void fill(struct row *row, const void *ia32)
{
	operation_fn *operation = ia32 ? signal_ia32 : signal_64;
	struct counter xsaves = {};

	if (!prepare_signals())
		return skip_row(row, "needs ia32 emulation");
	if (counting && has_supervisor_xstate() && count_xsaves(&xsaves, last_cpu(0))) {
		count_events(row, 0, &xsaves, operation);
		row->expected[0] = ia32 && access("/sys/module/sigreturn", F_OK);
	}
	measure_cost(row, operation);
}

static void run(struct table *table)
{
	fill_in_child(add_row(table, "64-bit frame"), fill, NULL);
	fill_in_child(add_row(table, "ia32 frame"), fill, "ia32");
}

static void __attribute__((constructor)) sigreturn_bench(void)
{
	static struct table table = { "sigreturn", "signal round trip", { "XSAVES" }, run };

	add_table(&table);
}
