/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SETTINGS_H
#define SETTINGS_H

/*
 * Returns in a child. The parent waits for it, and then puts back the module's
 * settings and unloads what was not loaded before, even after a signal or a
 * crash. It exits as the child did.
 */
void keep_settings(void);

#endif
