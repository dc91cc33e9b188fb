/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_H
#define EMULATOR_H

#include <stdbool.h>

/* If so, times say nothing of hardware. */
bool emulated(void);

#endif
