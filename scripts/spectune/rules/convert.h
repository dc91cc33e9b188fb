/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_CONVERT_H
#define RULES_CONVERT_H

#include "rules/files.h"

/* A file that the `enable` of spectune 0.1 wrote. */
struct hook {
	const char *path;
	const char *unit;	/* NULL for a slice's drop-in, which only names its helper */
	struct policy written;	/* what the hook wrote to the unit's cgroup */
	struct rule rule;
	const char *note;	/* how the rule differs from it, or NULL */
};

struct hooks {
	struct hook *list;
	int count;
};

/* Find such files, and add their policies to the text of @rules. */
struct hooks convert_hooks(struct rules *rules);
/* Once the rules are stored and loaded: take back what the hooks wrote, and remove their files. */
void remove_hooks(const struct hooks *hooks, const struct rules *rules);
/* After systemd has read the files, as a slice that required its helper would stop with it. */
void stop_helpers(const struct hooks *hooks);

#endif
