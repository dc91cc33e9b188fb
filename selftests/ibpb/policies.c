// SPDX-License-Identifier: GPL-2.0
/* An administrator's part in a script, through the kernel's own files. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policies.h"
#include "util.h"

#define TOP "/sys/fs/cgroup/ibpb-script"

const struct cgroup_plan cgroups[CGROUPS] = {
	[NO_POLICY] = { TOP },
	[DOMAIN_A] = { TOP "/a", NO_POLICY, PROTECT | NAME_A },
	[SANDBOX_BELOW_A] = { TOP "/a/sandbox", DOMAIN_A, SANDBOX },
	[PLAIN_BELOW_A] = { TOP "/a/plain", DOMAIN_A, 0 },
	[DOMAIN_B] = { TOP "/b", NO_POLICY, NAME_B },
};

static int write_policy(const char *path, int policy)
{
	char line[64];

	snprintf(line, sizeof(line), "%s%s%s%s\n", policy & PROTECT ? "protect " : "",
		 policy & SANDBOX ? "sandbox " : "", policy & LOCK ? "lock " : "",
		 policy & NAME_A ? "domain=script a" : policy & NAME_B ? "domain=script b" : "");
	return spit(path, policy ? line : "none");
}

bool make_cgroups(void)
{
	char path[128];

	for (int i = 0; i < CGROUPS; i++) {
		snprintf(path, sizeof(path), "%s/ibpb.policy", cgroups[i].path);
		if ((mkdir(cgroups[i].path, 0755) && errno != EEXIST) ||
		    write_policy(path, cgroups[i].policy))
			return false;
	}
	return true;
}

void remove_cgroups(void)
{
	for (int i = CGROUPS - 1; i >= 0; i--)
		rmdir(cgroups[i].path);
}

int attach_policy(pid_t pid, int policy)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ibpb", pid);
	return write_policy(path, policy);
}

int move_to(pid_t pid, enum cgroup cgroup)
{
	char path[128], text[16];

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroups[cgroup].path);
	snprintf(text, sizeof(text), "%d", pid);
	return spit(path, text);
}
