// SPDX-License-Identifier: GPL-2.0
/* `spectune enable` and `disable`, and the hook that an enabled unit runs. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dropin.h"
#include "process.h"
#include "unit.h"

/* Any other status from ExecCondition= would skip the unit, and not fail it. */
#define EXIT_REFUSED	255

struct request {
	struct policy policy;
	bool require;
};

struct file {
	const char *path, *text;
	const char *folder;	/* to make first, or NULL */
};

static struct request parse_request(int argc, char **argv, int usage_status)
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

static struct policy policy_for(const struct request *request, const char *id)
{
	struct policy policy = request->policy;

	policy.name = policy.name ?: id;
	return policy;
}

/* The kernel takes the policy, but each process leaves the domain as it starts. */
static bool seccomp_allows(const struct policy *policy, const char *id, const char *prefix)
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

/* Is there a file? It exits if that is someone else's. */
static bool have_file(const char *path)
{
	char line[sizeof(SIGNATURE) + 1];

	if (!read_line(line, sizeof(line), "%s", path) && errno == ENOENT)
		return false;
	if (strncmp(line, SIGNATURE, strlen(SIGNATURE)))
		errx(1, "%s was not written by spectune; move it away first", path);
	return true;
}

static char *draft_of(const struct file *file)
{
	return text_of("%.*s/.#%s", (int)(strrchr(file->path, '/') - file->path), file->path,
		       basename(file->path));
}

static bool write_draft(const struct file *file)
{
	FILE *draft;

	if (file->folder && mkdir(file->folder, 0755) && errno != EEXIST)
		return false;
	draft = fopen(draft_of(file), "w");
	return draft && fputs(file->text, draft) >= 0 && !fflush(draft) &&
	       !fsync(fileno(draft)) && !fclose(draft);
}

/* All or none. */
static void write_files(const struct file *files, int count)
{
	umask(022);
	for (int i = 0; i < count; i++) {
		if (write_draft(&files[i]))
			continue;
		warn("cannot write %s", files[i].path);
		for (; i >= 0; i--) {
			unlink(draft_of(&files[i]));
			if (files[i].folder)
				rmdir(files[i].folder);
		}
		errx(1, "nothing was changed");
	}
	for (int i = 0; i < count; i++) {
		if (rename(draft_of(&files[i]), files[i].path))
			err(1, "cannot write %s", files[i].path);
	}
}

/* Each unit once. */
static int find_units(struct unit **units, char **names, struct unit (*find)(const char *name))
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

static void reload(void)
{
	if (!systemctl("daemon-reload", NULL))
		errx(1, "the files are changed, but systemd has not read them; run 'systemctl daemon-reload'");
}

static void give_now(const struct request *request, const char *id)
{
	struct policy policy = policy_for(request, id);
	const char *prefix = text_of(request->require ? "%s will not start again without" :
						       "%s runs without", id);
	/* It may have restarted, with the old files, since it was last seen. */
	struct unit unit = find_unit(id);

	if (!unit.cgroup && *unit.parts)
		warnx("%s runs nothing itself; you may want to enable its parts: %s", id, unit.parts);
	else if (!unit.cgroup)
		printf("%s is not running, and gets the policy when it starts.\n", id);
	else if (give_most(policy, unit.cgroup, prefix) && seccomp_allows(&policy, id, prefix))
		printf("%s has the policy now, and at every start.\n", id);
}

int command_enable(int argc, char **argv)
{
	struct request request = parse_request(argc, argv, EXIT_USAGE);
	struct file *files = resized(NULL, 2 * argc, sizeof(*files)), *end = files;
	struct unit *units;
	int count = find_units(&units, argv + optind, need_unit);

	for (int i = 0; i < count; i++) {
		const char *id = units[i].id;
		struct policy policy = policy_for(&request, id);

		if (unit_is(id, ".slice"))
			*end++ = (struct file){ helper_path(id),
						helper_text(id, &policy, request.require) };
		else if (!unit_is(id, ".service"))
			errx(1, "%s is neither a service nor a slice", id);
		else if (units[i].rooted)
			errx(1, "%s has a root directory of its own, in which systemd cannot run spectune; give it a Slice=, and enable that slice",
			     id);
		*end++ = (struct file){ dropin_path(id), dropin_text(id, &policy, request.require),
					dropin_folder(id) };
	}
	for (struct file *file = files; file < end; file++)
		have_file(file->path);

	write_files(files, end - files);
	reload();
	for (int i = 0; i < count; i++)
		give_now(&request, units[i].id);
	return 0;
}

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
		reload();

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
