/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_RUNNING_H
#define RULES_RUNNING_H

/* The paths of the cgroups that @pattern matches, and then NULL. */
const char **running_cgroups(const char *pattern);

#endif
