// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/caller.h"
#include "base/usage.h"
#include "verbs/verbs.h"

static int dispatch(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = {
		{ "advise", command_advise },
		{ "status", command_status },
		{ "run", command_run },
		{ "attach", command_attach },
		{ "enable", command_enable },
		{ "disable", command_disable },
		{ "reload", command_reload },
		{ "check", command_check },
		{ "ps", command_ps },
		{ "pairs", command_pairs },
		{ "set", command_set },
		{ "stats", command_stats },
	};

	if (!argc)
		bad_usage(EXIT_USAGE, "name a command, such as advise, status or enable");
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		if (!strcmp(argv[0], commands[i].name))
			return commands[i].run(argc, argv);
	}
	if (!strcmp(argv[0], "-V") || !strcmp(argv[0], "--version"))
		puts("spectune " VERSION);
	else if (!strcmp(argv[0], "-h") || !strcmp(argv[0], "--help"))
		usage();
	else
		bad_usage(EXIT_USAGE, "unknown command '%s'", argv[0]);
	return 0;
}

int main(int argc, char **argv)
{
	int status;

	leave_callers_settings();
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		err(1, "write error");
	return status;
}
