// SPDX-License-Identifier: GPL-2.0
/*
 * Run a program, and say what became of the ranged flushes on every CPU meanwhile.
 * INVPCIDs are counted at the instruction, so they need nothing of the feature.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "flushes.h"
#include "util.h"

/* The values are those of <trace/events/pti.h>. */
static struct {
	const char *name, *event, *filter;
	struct counter counter;
} fates[] = {
	{ "deferred",	"pti/pti_flush", "action < 2" },
	{ "covered",	"pti/pti_flush", "action == 2" },
	{ "kernel",	"pti/pti_eager", "why == 1" },
	{ "tables",	"pti/pti_eager", "why == 2" },
	{ "shootdown",	"pti/pti_eager", "why == 3" },
	{ "no-room",	"pti/pti_eager", "why == 4" },
};

#define FATES (sizeof(fates) / sizeof(*fates))

int main(int argc, char **argv)
{
	struct counter invpcids = {};
	int status;
	pid_t child;

	if (argc < 2)
		errx(125, "usage: pti_share_tool PROGRAM [ARG]...");
	for (int n = 0, cpu; (cpu = last_cpu(n)) >= 0; n++) {
		if (!count_invpcids(&invpcids, cpu))
			errx(125, "needs root, kprobe events and /proc/kcore");
		for (size_t i = 0; i < FATES; i++) {
			if (!count_tracepoint(&fates[i].counter, cpu, fates[i].event, fates[i].filter))
				errx(125, "this kernel has no %s", fates[i].event);
		}
	}

	child = fork();
	if (!child) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	status = reap(child);
	for (size_t i = 0; i < FATES; i++)
		printf("%s %lu ", fates[i].name, counter_read(&fates[i].counter));
	printf("invpcids %lu\n", counter_read(&invpcids));
	return status;
}
