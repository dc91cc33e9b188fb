/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_BOOT_H
#define RULES_BOOT_H

#include <stdbool.h>

/* Will anything in this tree load the rules at boot? */
bool has_boot_unit(const char *root);
/* What would keep the next boot of the running system from loading them, or NULL. */
const char *boot_fault(void);
/*
 * See to that, where it has systemd and, if it is an image, the command. Returns whether
 * anything changed.
 */
bool install_boot_unit(const char *root);

#endif
