// SPDX-License-Identifier: GPL-2.0
/* The cgroups that a pattern matches now. */
#include <ftw.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/pattern.h"
#include "rules/running.h"

static const char **folders;
static int folder_count;

const char *unified_root(void)
{
	if (!access("/sys/fs/cgroup/cgroup.controllers", F_OK))
		return "/sys/fs/cgroup";
	return access("/sys/fs/cgroup/unified", F_OK) ? NULL : "/sys/fs/cgroup/unified";
}

static int note_folder(const char *path, const struct stat *status, int type, struct FTW *place)
{
	if (type == FTW_D && place->level) {
		folders = resized(folders, folder_count + 1, sizeof(*folders));
		folders[folder_count++] = text_of("%s", path);
	}
	return 0;
}

const char **running_cgroups(const char *pattern)
{
	const char *root = unified_root(), **found = zeroed(1, sizeof(*found));
	int count = 0;

	if (root && !folders)
		nftw(root, note_folder, 16, FTW_PHYS | FTW_MOUNT);
	for (int i = 0; i < folder_count; i++) {
		if (!matches_cgroup(pattern, folders[i] + strlen(root)))
			continue;
		found = resized(found, count + 2, sizeof(*found));
		found[count++] = folders[i];
		found[count] = NULL;
	}
	return found;
}
