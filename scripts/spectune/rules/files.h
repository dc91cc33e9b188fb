/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_FILES_H
#define RULES_FILES_H

#include "rules/rule.h"

#define RULES_DIR	"/etc/spectune"
#define RULES_MAX	4096
#define RULES_BYTES_MAX	(4 << 20)	/* of a file, and of the kernel's table */

struct rule_file {
	const char *path;
	const char *text;	/* NULL if it cannot be used at all */
	const char *fault;	/* "PATH:LINE: what is wrong", or NULL */
	const char *stored;	/* the text as it was read, or NULL if the file is new */
};

struct rules {
	const char *root;	/* the tree that they are for, or "" for the running system */
	struct rule_file *files;
	int file_count, faults;
	struct rule *list;	/* in the files' order; a file with a fault gives none */
	int count;
};

/* Read ROOT/etc/spectune. It prints nothing, and a missing folder has no rules. */
struct rules read_rules(const char *root);
/* Fill in the list and the faults again, after a file's text has changed. */
void parse_rules(struct rules *rules);
/* The line at @text, which moves past it and its end: LF, CRLF or CR. NULL after the last. */
char *next_line(const char **text);
/* A sentence for each other file in that folder, and then NULL. */
char **unread_files(const char *root);

#endif
