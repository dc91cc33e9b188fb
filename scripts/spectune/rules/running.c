// SPDX-License-Identifier: GPL-2.0
/* The cgroups that a pattern matches now. */
#include "base/text.h"
#include "rules/pattern.h"
#include "rules/running.h"
#include "system/cgroup.h"

struct paths {
	const char **list;
	int count;
};

static bool add_path(const char *path, void *data)
{
	struct paths *paths = data;

	paths->list = resized(paths->list, paths->count + 2, sizeof(*paths->list));
	paths->list[paths->count++] = text_of("%s", path);
	paths->list[paths->count] = NULL;
	return true;
}

const char **running_cgroups(const char *pattern)
{
	struct paths found = { zeroed(1, sizeof(*found.list)) };
	static struct paths all;

	if (!all.count && cgroup_mount())
		each_cgroup("/", add_path, &all);
	for (int i = 0; i < all.count; i++) {
		if (matches_cgroup(pattern, all.list[i]))
			add_path(all.list[i], &found);
	}
	return found.list;
}
