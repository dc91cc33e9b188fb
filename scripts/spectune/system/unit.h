/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_H
#define UNIT_H

#include <stdbool.h>

struct unit {
	const char *id;		/* its full name, with aliases resolved */
	const char *cgroup;	/* a directory, or NULL while nothing runs */
	const char *parts;	/* the units that it stands for, if it is active */
	bool rooted;		/* even its privileged commands see another root directory */
	const char *missing;	/* why it is not a unit, or NULL */
};

/* Ask systemd. It exits if @name is not the name of one unit. */
struct unit find_unit(const char *name);
/* The same, but it exits too if there is no such unit. */
struct unit need_unit(const char *name);
bool unit_is(const char *id, const char *type);
/* Where a slice's cgroup is, or will be. */
char *slice_cgroup(const char *id);
/* The first of its settings that gives it a seccomp filter, or NULL. */
const char *seccomp_setting(const char *id);
/* Returns the output, or NULL if it failed. It has then said why. */
char *systemctl(const char *first, ...) __attribute__((sentinel));

#endif
