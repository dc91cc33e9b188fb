/* SPDX-License-Identifier: GPL-2.0 */
/* What entry.S defines, and what it calls. */
#ifndef ENTRY_H
#define ENTRY_H

#include <stdint.h>

void _start(void);
uint64_t start_cpu(void);
void handle_call(uint64_t *x);

#endif
