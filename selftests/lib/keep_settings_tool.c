// SPDX-License-Identifier: GPL-2.0
/* Run a command, and then undo what it did to the module's settings. */
#include <err.h>
#include <unistd.h>

#include "settings.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(125, "usage: keep_settings_tool COMMAND [ARG]...");
	keep_settings();
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
