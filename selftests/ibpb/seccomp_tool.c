// SPDX-License-Identifier: GPL-2.0
/* Run a program under a seccomp filter or, with --prctl, under PR_SPEC_DISABLE. */
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "changes.h"
#include "util.h"

int main(int argc, char **argv)
{
	bool prctl = argc > 1 && !strcmp(argv[1], "--prctl");

	argv += 1 + prctl;
	if (!*argv || (prctl ? spec_set(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE) : install_filter(0)))
		errx(125, "usage, as root: seccomp_tool [--prctl] PROGRAM [ARG]...");
	execvp(*argv, argv);
	err(127, "%s", *argv);
}
