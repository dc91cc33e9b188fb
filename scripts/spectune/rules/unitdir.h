/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_UNITDIR_H
#define RULES_UNITDIR_H

#include <stdbool.h>

#define UNIT_DIR	"/etc/systemd/system"
#define RUNTIME_DIR	"/run/systemd/system"
/* The first line of each file there that is ours to replace or remove. */
#define SIGNATURE	"# Written by spectune, for the rules in /etc/spectune.\n"

/* The names in @folder that end with @suffix, and then NULL. */
char **names_in(const char *folder, const char *suffix);
bool is_ours(const char *path);

/* These return whether anything changed, and exit if it cannot be. */
bool put_unit_file(const char *root, const char *path, const char *text);
bool put_unit_link(const char *root, const char *path, const char *target);
/* Its drop-in folder goes too, if nothing else is in it. */
void remove_unit_file(const char *root, const char *path);
/* Before any other change to systemd's files. The note outlives a command that is killed. */
void note_unit_change(const char *root);
/* Have systemd read its files, if it has not since the last such change. */
bool update_systemd(void);

#endif
