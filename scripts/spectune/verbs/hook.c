// SPDX-License-Identifier: GPL-2.0
/* `spectune hook`, which an enabled unit runs before it starts. */
#include <err.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "system/policy.h"
#include "system/process.h"
#include "system/request.h"
#include "system/unit.h"
#include "verbs/verbs.h"

/* Any other status from ExecCondition= would skip the unit, and not fail it. */
#define EXIT_REFUSED	255

/* With Delegate=, systemd may run commands in a cgroup below the unit's. */
static char *service_cgroup(const char *id)
{
	char *path = cgroup_of(getpid()), *last;

	while (path && (last = strrchr(path, '/'))) {
		if (!strcmp(last + 1 + (last[1] == '_'), id))
			return path;
		*last = '\0';
	}
	errx(EXIT_REFUSED, "%s gets no policy: this process is not in its cgroup v2", visible(id));
}

int command_hook(int argc, char **argv)
{
	struct request request = parse_request(argc, argv, EXIT_REFUSED);
	const char *id = argv[optind], *cgroup;
	struct policy policy = policy_for(&request, id);
	const char *prefix = text_of("%s %s without", id,
				     request.require ? "does not start" : "starts");

	if (unit_is(id, ".slice")) {
		/* systemd takes the directory over when the slice starts. */
		cgroup = slice_cgroup(id);
		for (const char *end = cgroup + strlen(CGROUP_DIR); *end;) {
			end = strchrnul(end + 1, '/');
			mkdir(text_of("%.*s", (int)(end - cgroup), cgroup), 0755);
		}
	} else {
		cgroup = service_cgroup(id);
	}

	if (give_most(policy, cgroup, prefix) && seccomp_allows(&policy, id, prefix))
		return 0;
	return request.require ? EXIT_REFUSED : 0;
}
