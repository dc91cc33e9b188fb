// SPDX-License-Identifier: GPL-2.0
/* `spectune enable`: give a unit a policy, now and at every start. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/usage.h"
#include "system/dropin.h"
#include "system/policy.h"
#include "system/request.h"
#include "system/unit.h"
#include "verbs/verbs.h"

struct file {
	const char *path, *text;
	const char *folder;	/* to make first, or NULL */
};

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
	reload_systemd();
	for (int i = 0; i < count; i++)
		give_now(&request, units[i].id);
	return 0;
}
