/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_CALLER_H
#define BASE_CALLER_H

/* Set aside what the caller passed down that would hinder the command. */
void leave_callers_settings(void);
/* Call it just before the user's program is run, which must get them as they came. */
void restore_callers_settings(void);

#endif
