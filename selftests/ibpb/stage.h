/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STAGE_H
#define STAGE_H

#include <sys/types.h>

#include "script.h"

/* What the actors share. It is in a memfd, so that it survives exec. */
struct stage {
	struct script script;
	int fd, program[PROGRAMS];
	int cpu[2];
	struct counter counter[2];
	uint64_t seen[2];
	int cursor;
	unsigned int turn[MAX_ACTORS], finished;	/* futexes */
	pid_t tid[MAX_ACTORS];
	pid_t cast[MAX_ACTORS];		/* each actor's process */
};

extern struct stage *stage;

void act(int actor) __attribute__((noreturn));

#endif
