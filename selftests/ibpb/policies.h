/* SPDX-License-Identifier: GPL-2.0 */
#ifndef POLICIES_H
#define POLICIES_H

#include <sys/types.h>

#include "script.h"

/* They keep both names alive, so each has the same ids throughout a script. */
bool make_cgroups(void);
void remove_cgroups(void);

/* These return 0 or -errno. */
int attach_policy(pid_t pid, int policy);
int move_to(pid_t pid, enum cgroup cgroup);
int write_to_cgroup(enum cgroup cgroup, int policy);
/* The rules of the first @count steps, beside those that the machine had. */
int load_rules(const struct step *steps, int count);

#endif
