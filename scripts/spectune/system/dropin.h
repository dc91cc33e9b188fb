/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DROPIN_H
#define DROPIN_H

#include "system/policy.h"

#define UNIT_DIR	"/etc/systemd/system"
/* The first line of each file that is ours to replace or remove. */
#define SIGNATURE	"# Written by 'spectune enable'. 'spectune disable' removes it."

char *dropin_folder(const char *id);
char *dropin_path(const char *id);
char *dropin_text(const char *id, const struct policy *policy, bool require);

/* A slice runs no commands, so a service does that for it. */
char *helper_name(const char *slice);
char *helper_path(const char *slice);
char *helper_text(const char *slice, const struct policy *policy, bool require);

#endif
