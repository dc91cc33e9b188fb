/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_STORE_H
#define RULES_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define STATE_DIR	"/run/spectune"

/*
 * Wait until no other command is changing the rules, for the rest of this process.
 * @given is the argument of --root, or NULL. Returns the tree, or "" for the running system.
 */
const char *lock_rules(const char *given);
/* The same lock, for a change to the running kernel's policies that touches no file. */
void lock_policies(void);
/* Wait for any change to end, and keep others off until the result is closed. */
int share_policies(void);

/*
 * Paths include @root, and nothing outside it is changed. Each change is atomic, and is
 * on the disk when the call returns. These return NULL, or what went wrong.
 */
const char *put_file(const char *root, const char *path, const void *data, size_t size,
		     mode_t mode);
const char *put_link(const char *root, const char *path, const char *target);
const char *remove_file(const char *root, const char *path);

/* There the files are one system's, and the kernel is another's. */
bool in_chroot(void);
/* That goes for each folder on the way to @path too. */
bool only_root_can_change(const char *path);
/* Waiting for any other mount could mean waiting for a unit that waits for the rules. */
bool there_at_boot(const char *path);
char *folder_of(const char *path);

/* With a NUL after it. NULL if it is not a regular file that can be read. */
char *contents_of(const char *path, size_t *size);

#endif
