/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_EDIT_H
#define RULES_EDIT_H

#include "rules/files.h"

#define OWN_FILE	RULES_DIR "/enabled.conf"

/*
 * These change only the text in memory, and parse_rules() must follow. A line that a person
 * wrote is never deleted, but becomes a comment.
 */

/* Add a line to OWN_FILE. */
void append_rule(struct rules *rules, const struct rule *rule);
/* Make each of these the only rule for its pattern, where the first such rule was. */
void replace_rules(struct rules *rules, const struct rule *new, int count);
/* Remove the rules with these patterns, and set each one's file if it had any. */
void remove_rules(struct rules *rules, struct rule *old, int count);
/* Also the lines that cannot be read. Returns how many there were. */
int remove_all_rules(struct rules *rules);

/* Write the files that have changed, all or none. Returns NULL, or what went wrong. */
const char *store_rules(struct rules *rules);
/* Write them back as they were read. */
void restore_rules(struct rules *rules);

#endif
