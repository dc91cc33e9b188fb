// SPDX-License-Identifier: GPL-2.0
/* `spectune reload`: load the rules in /etc/spectune. */
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"
#include "base/usage.h"
#include "rules/load.h"
#include "rules/unitdir.h"
#include "verbs/verbs.h"

/* Not those that editors and package managers leave. */
static void warn_of_other_files(const char *root)
{
	const char *folder = text_of("%s" RULES_DIR, root);

	for (char **name = names_in(folder, ""); *name; name++) {
		if (fnmatch("@(.*|*.conf|*.conf.@(bak|old|orig|dpkg-*|rpm*)|*[~#]|README*)", *name,
			    FNM_EXTMATCH))
			warnx("%s/%s is not read, since its name does not end in .conf",
			      visible(folder), visible(*name));
	}
}

int command_reload(int argc, char **argv)
{
	static const struct option options[] = {
		{ "boot", no_argument, NULL, 'b' },
		{ "root", required_argument, NULL, 'R' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool boot = false, changed;
	const char *root = NULL;
	int option, status = 0;
	struct load load;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'b')
			boot = true;
		else if (option == 'R')
			root = optarg;
		else
			bad_option(EXIT_USAGE, option, argv);
	}
	if (optind < argc)
		bad_usage(EXIT_USAGE, "reload takes no units; it loads all of " RULES_DIR);
	if (boot && root)
		bad_usage(EXIT_USAGE, "--boot and --root exclude each other");

	begin_load(&load, root);
	if (boot && !loaded_since_boot())
		return load_at_boot(&load);
	warn_of_other_files(load.rules.root);
	assess_load(&load);
	changed = finish_load(&load);

	for (int i = 0; root && i < load.rules.count; i++)
		printf("%s %s\n", load.rules.list[i].pattern, rule_words(&load.rules.list[i]));
	if (!root)
		printf("%d rule%s%s.\n", load.rules.count, load.rules.count == 1 ? "" : "s",
		       changed ? " read and applied" : " read; nothing changed");
	fflush(stdout);
	for (int i = 0; i < load.shortfalls.count; i++) {
		const struct shortfall *lack = &load.shortfalls.list[i];

		/* The journal takes <4> for a warning. */
		if (boot)
			fprintf(stderr, "<4>%s\n", consequence(lack));
		else
			warnx("%s", consequence(lack));
		status |= !(boot ? may_start : may_enable)(lack->rule, lack->offer.row);
	}
	return status;
}
