// SPDX-License-Identifier: GPL-2.0
/*
 * cookie_tool TID: print a thread's core-scheduling cookie, or 0.
 * cookie_tool FROM TO: give the second thread the cookie of the first, or its lack of one.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static void core(int command, const char *tid, unsigned long *result)
{
	if (prctl(PR_SCHED_CORE, command, atoi(tid), 0UL, result))
		err(1, "thread %s", tid);
}

int main(int argc, char **argv)
{
	unsigned long cookie;

	if (argc == 2) {
		core(PR_SCHED_CORE_GET, argv[1], &cookie);
		printf("%lx\n", cookie);
	} else if (argc == 3) {
		core(PR_SCHED_CORE_SHARE_FROM, argv[1], NULL);
		core(PR_SCHED_CORE_SHARE_TO, argv[2], NULL);
	} else {
		errx(2, "usage: cookie_tool TID | FROM TO");
	}
	return 0;
}
