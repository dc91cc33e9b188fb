// SPDX-License-Identifier: GPL-2.0
/* What enable, disable and the hook share. */
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/usage.h"
#include "system/dropin.h"
#include "system/features.h"
#include "system/policy.h"
#include "system/request.h"
#include "system/unit.h"

struct request parse_request(int argc, char **argv, int usage_status)
{
	static const struct option options[] = {
		POLICY_OPTIONS,
		{ "require", no_argument, NULL, 'r' },
		{}
	};
	struct request request = {};
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'r')
			request.require = true;
		else
			policy_option(&request.policy, option, argv, usage_status);
	}
	if (policy_empty(&request.policy))
		bad_usage(usage_status, "name a policy, such as --protect");
	if (optind == argc)
		bad_usage(usage_status, "name a unit");
	return request;
}

struct policy policy_for(const struct request *request, const char *id)
{
	struct policy policy = request->policy;

	policy.name = policy.name ?: id;
	return policy;
}

/* The kernel takes the policy, but each process leaves the domain as it starts. */
bool seccomp_allows(const struct policy *policy, const char *id, const char *prefix)
{
	const char *setting;

	if (!policy->domain || !unit_is(id, ".service") || !seccomp_forces_barriers() ||
	    !ibpb_conditional())
		return true;
	setting = seccomp_setting(id);
	if (setting)
		warnx("%s its domain: under spectre_v2_user=seccomp, %s= forces barriers around each of its processes; boot with spectre_v2_user=prctl",
		      prefix, setting);
	return !setting;
}

/* Is there a file? It exits if that is someone else's. */
bool have_file(const char *path)
{
	char line[sizeof(SIGNATURE) + 1];

	if (!read_line(line, sizeof(line), "%s", path) && errno == ENOENT)
		return false;
	if (strncmp(line, SIGNATURE, strlen(SIGNATURE)))
		errx(1, "%s was not written by spectune; move it away first", path);
	return true;
}

/* Each unit once. */
int find_units(struct unit **units, char **names, struct unit (*find)(const char *name))
{
	int count = 0;

	if (geteuid())
		errx(1, "changing units needs root");
	for (*units = NULL; *names; names++) {
		struct unit unit = find(*names);
		int i = 0;

		while (i < count && strcmp((*units)[i].id, unit.id))
			i++;
		if (i == count)
			*units = resized(*units, ++count, sizeof(unit));
		(*units)[i] = unit;
	}
	return count;
}

void reload_systemd(void)
{
	if (!systemctl("daemon-reload", NULL))
		errx(1, "the files are changed, but systemd has not read them; run 'systemctl daemon-reload'");
}
