// SPDX-License-Identifier: GPL-2.0
/* Run a program as nobody. */
#include <err.h>
#include <unistd.h>

#include "util.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(125, "usage: as_user_tool PROGRAM [ARG]...");
	become_nobody();
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
