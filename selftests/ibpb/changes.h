/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CHANGES_H
#define CHANGES_H

#include "script.h"

#define SMACK_LABEL "/proc/thread-self/attr/smack/current"
#define APPARMOR "/proc/thread-self/attr/apparmor/"
/* ibpb_label_test makes this namespace. */
#define PROFILE ":ibpb:unconfined"

/* Both act on the calling thread alone, and return 0 or -errno. */
int make_change(enum change change, int fresh_id);
int keep_capabilities(void);
int install_filter(int flags);

#endif
