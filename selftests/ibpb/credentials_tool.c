// SPDX-License-Identifier: GPL-2.0
/* Run a program as a user, with all capabilities, without CAP_SYS_ADMIN, or with none. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "changes.h"

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(125, "usage: credentials_tool UID all|some|none PROGRAM [ARG]...");
	if (keep_capabilities() || make_change(ALL_UIDS, atoi(argv[1])) ||
	    (strcmp(argv[2], "all") &&
	     make_change(strcmp(argv[2], "none") ? DROP_ADMIN : DROP_CAPS, 0)))
		err(125, "changing credentials");
	execvp(argv[3], argv + 3);
	err(127, "%s", argv[3]);
}
