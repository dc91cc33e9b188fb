// SPDX-License-Identifier: GPL-2.0
/* `spectune disable`: take a unit's policy away. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/usage.h"
#include "system/dropin.h"
#include "system/policy.h"
#include "system/request.h"
#include "system/unit.h"
#include "verbs/verbs.h"

/* A unit can be removed before its drop-in is. */
static struct unit find_enabled(const char *name)
{
	struct unit unit = find_unit(name);

	if (!have_file(dropin_path(unit.id)) && unit.missing)
		errx(1, "%s", unit.missing);
	have_file(helper_path(unit.id));
	return unit;
}

static bool remove_file(const char *path)
{
	if (!unlink(path))
		return true;
	if (errno != ENOENT)
		err(1, "cannot remove %s", path);
	return false;
}

int command_disable(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };
	int option = getopt_long(argc, argv, ":h", options, NULL), count, removed = 0;
	struct unit *units;

	if (option != -1)
		bad_option(EXIT_USAGE, option, argv);
	if (optind == argc)
		bad_usage(EXIT_USAGE, "name a unit");

	count = find_units(&units, argv + optind, find_enabled);
	for (int i = 0; i < count; i++) {
		const char *id = units[i].id;

		remove_file(helper_path(id));
		if (remove_file(dropin_path(id))) {
			rmdir(dropin_folder(id));
			units[removed++] = units[i];
		} else {
			printf("%s was not enabled.\n", id);
		}
	}
	if (removed)
		reload_systemd();

	for (int i = 0; i < removed; i++) {
		const char *id = units[i].id, *cgroup = units[i].cgroup;

		/* Only now, as a slice that required its helper would stop with it. */
		if (unit_is(id, ".slice")) {
			/* Unlike a name, a pattern may match nothing. */
			char *helper = text_of("%.*s[e]", (int)strlen(helper_name(id)) - 1,
					       helper_name(id));

			systemctl("stop", "--", helper, NULL);
			systemctl("reset-failed", "--", helper, NULL);
		}
		if (cgroup)
			withdraw_policy(cgroup);
		printf("%s is disabled%s.\n", id,
		       cgroup ? "; what runs keeps its protection until it is restarted" : "");
	}
	return 0;
}
