// SPDX-License-Identifier: GPL-2.0
/* `spectune attach`: give a policy to units, cgroups and processes that are running. */
#include <err.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/text.h"
#include "base/usage.h"
#include "system/policy.h"
#include "system/process.h"
#include "system/unit.h"
#include "verbs/verbs.h"

struct target {
	int kind;		/* its option, or 1 for a PID */
	const char *given;
	const char *shown;
	const char *name;	/* of its domain under a bare --domain */
	struct handle handle;
};

static bool in_cgroup_tree(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC;
}

/* As a directory, or as /proc/PID/cgroup gives it. */
static void resolve_cgroup(struct target *target)
{
	const char *given = target->given;
	char *path = realpath(in_cgroup_tree(given) ? given : text_of(CGROUP_DIR "/%s", given),
			      NULL);
	struct stat file;

	target->shown = visible(given);
	if (!in_cgroup_tree(CGROUP_DIR) && !in_cgroup_tree(given))
		errx(1, "cgroup v2 is not mounted at " CGROUP_DIR);
	if (!path || !in_cgroup_tree(path) || stat(text_of("%s/cgroup.procs", path), &file))
		errx(1, "there is no cgroup '%s'", target->shown);
	if (stat(text_of("%s/cgroup.type", path), &file))
		errx(1, "the root cgroup cannot have a policy; name those below it");
	target->name = path;
	target->handle = open_cgroup(path);
}

static void resolve_unit(struct target *target)
{
	struct unit unit = need_unit(target->given);

	if (!unit.cgroup && *unit.parts)
		errx(1, "%s runs nothing itself; name its parts: %s", unit.id, unit.parts);
	if (!unit.cgroup)
		errx(1, "%s runs nothing now; 'spectune enable' covers later starts", unit.id);
	target->shown = unit.id;
	target->name = unit.id;
	target->handle = open_cgroup(unit.cgroup);
}

static void resolve_process(struct target *target, const struct policy *policy)
{
	pid_t pid = parse_number(target->given);
	struct process process;
	struct timespec now;

	if (!pid)
		bad_usage(EXIT_USAGE, "'%s' is not a PID; other targets need --unit or --cgroup",
			  visible(target->given));
	target->handle = open_process(pid);
	if (!read_process(&process, pid))
		errx(1, "no process has PID %d", pid);
	if (process.kthread)
		errx(1, "%d is a kernel thread", pid);
	if (policy->domain && process.apart)
		errx(1, "process %d cannot join a domain: it, or an ancestor, has asked for protection of its own",
		     pid);

	/* PIDs are used again, and the domain can outlive the process. */
	clock_gettime(CLOCK_BOOTTIME, &now);
	target->shown = text_of("process %d", pid);
	target->name = text_of("pid-%d@%ld.%06ld", pid, (long)now.tv_sec, now.tv_nsec / 1000);
}

static void give(const struct target *target, struct policy policy)
{
	struct refusal refusal;

	policy.name = policy.name ?: target->name;
	if (!give_policy(&policy, target->handle, &refusal))
		errx(1, "cannot give %s %s: %s", target->shown, refusal.what, refusal.why);
}

int command_attach(int argc, char **argv)
{
	static const struct option options[] = {
		POLICY_OPTIONS,
		{ "unit", required_argument, NULL, 'U' },
		{ "cgroup", required_argument, NULL, 'C' },
		{}
	};
	struct target *targets = resized(NULL, argc, sizeof(*targets)), *end = targets;
	struct policy policy = {};
	int option;

	while ((option = getopt_long(argc, argv, "-:h", options, NULL)) != -1) {
		if (option == 'U' || option == 'C' || option == 1)
			*end++ = (struct target){ option, optarg };
		else
			policy_option(&policy, option, argv, EXIT_USAGE);
	}
	while (optind < argc)
		*end++ = (struct target){ 1, argv[optind++] };
	if (policy_empty(&policy))
		bad_usage(EXIT_USAGE, "name a policy, such as --protect");
	if (end == targets)
		bad_usage(EXIT_USAGE, "name a target: --unit UNIT, --cgroup PATH or a PID");

	/* A mode cannot be taken back, so find every mistake before the first write. */
	for (struct target *target = targets; target < end; target++) {
		if (target->kind == 'U')
			resolve_unit(target);
		else if (target->kind == 'C')
			resolve_cgroup(target);
		else
			resolve_process(target, &policy);
		if (policy.domain && !policy.name && bad_domain_name(target->name))
			errx(1, "cannot name a domain after '%s': %s; use --domain=NAME",
			     target->shown, bad_domain_name(target->name));
		/* This writes nothing, and says why. */
		if (target->handle.error)
			give(target, policy);
	}
	for (struct target *target = targets; target < end; target++)
		give(target, policy);
	return 0;
}
