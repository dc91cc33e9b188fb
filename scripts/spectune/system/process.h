/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PROCESS_H
#define PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CGROUP_DIR	"/sys/fs/cgroup"

enum { PROTECT, SANDBOX, STOCK_PRCTL, SECCOMP, ALWAYS_ON, CAUSES };

/* What /proc says of a process. A text that does not apply, or is hidden, is empty. */
struct process {
	char name[80], unit[256], ibpb[64], bse[32];
	unsigned int uid;
	bool root;		/* its real, effective or saved user is */
	bool kthread;
	bool cause[CAUSES];
	int tagged;		/* -1 if that cannot be told */
	uint64_t cookie;
	char domain[256], token[32], side[8], outside[32];
	bool apart;
};

/* On failure, errno says why. */
bool read_process(struct process *process, pid_t pid);
/* The directory of a process's cgroup, or NULL. */
char *cgroup_of(pid_t pid);
/* Call @visit for each process that can be read. */
void each_process(void (*visit)(pid_t pid, const struct process *process, void *data), void *data);
/* Further members of a JSON object. */
void print_domain_json(const struct process *process);

#endif
