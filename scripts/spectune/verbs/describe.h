/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VERBS_DESCRIBE_H
#define VERBS_DESCRIBE_H

#include <stdbool.h>
#include <sys/types.h>

void describe_process(pid_t pid, bool json);

#endif
