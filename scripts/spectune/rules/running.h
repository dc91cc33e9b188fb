/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_RUNNING_H
#define RULES_RUNNING_H

/* Where cgroup v2 is mounted, or NULL. */
const char *unified_root(void);
/* The directories of the cgroups that @pattern matches, and then NULL. */
const char **running_cgroups(const char *pattern);

#endif
