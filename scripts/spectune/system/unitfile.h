/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_UNITFILE_H
#define SYSTEM_UNITFILE_H

#include <stdbool.h>

#define UNIT_NAME_MAX	255

/* @root is the tree whose files are read, or "" for the running system. */

/* The file of a unit or of its template, or NULL. */
char *unit_file(const char *root, const char *name);
/* The name that an alias stands for, or else @name. */
const char *unit_behind(const char *root, const char *name);
/* Is this a service that runs nothing, and only starts the instances of NAME@.service? */
bool stands_for_instances(const char *root, const char *name);
/* Each unit and template that has a file, once, and then NULL. It has no aliases. */
const char **installed_units(const char *root);
/* NULL if @name is not an instance. */
char *template_of(const char *name);

#endif
