/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_SHORTFALL_H
#define RULES_SHORTFALL_H

#include "rules/files.h"

struct shortfall {
	const struct rule *rule;
	const char *unit;	/* the rule's pattern, or the one service or template that suffers */
	struct offer offer;
	bool own;		/* the cause is in that service, and not in the kernel */
};

struct shortfalls {
	struct shortfall *list;
	int count;
};

/* The units and templates that have a file and that @rule is for, and then NULL. */
const char **units_of(const char *root, const struct rule *rule);
/* What the running kernel cannot give; or nothing at all, if it has @refused the table. */
void find_kernel_shortfalls(struct shortfalls *found, const struct rules *rules,
			    const char *refused);
/* What services' own settings keep from them. False if systemd could not be asked. */
bool find_service_shortfalls(struct shortfalls *found, const struct rules *rules, bool refresh);

#endif
