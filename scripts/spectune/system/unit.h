/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_H
#define UNIT_H

#include <stdbool.h>

/* It loads the rules. */
#define BOOT_UNIT	"spectune.service"

struct unit {
	const char *id;		/* its full name, with aliases resolved */
	const char *cgroup;	/* a directory, or NULL while nothing runs */
	const char *parts;	/* the units that it stands for, if it is active */
};

/* Ask systemd. It exits if @name is not the name of one unit that exists. */
struct unit need_unit(const char *name);
bool unit_is(const char *id, const char *type);
bool systemd_runs(void);

/* These return the output, or NULL if it failed. It has then said why. */
char *run_systemctl(const char **argv);
char *systemctl(const char *first, ...) __attribute__((sentinel));
/* From the output of `systemctl show`, with a newline before it. "" if it has no such line. */
char *unit_property(const char *properties, const char *key);

#endif
