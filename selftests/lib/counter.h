/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Count kernel events on one CPU through perf, with no help from the code under
 * test. Needs root. A counter stays readable across fork, exec and setuid.
 */
#ifndef COUNTER_H
#define COUNTER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sum of some events. It starts out zeroed. */
struct counter {
	int events;
	int fd[48];
};

/* These add an event, and return false if they cannot. */
bool count_address(struct counter *counter, int cpu, uint64_t address);
bool count_tracepoint(struct counter *counter, int cpu, const char *name, const char *filter);

uint64_t counter_read(const struct counter *counter);
void counter_close(struct counter *counter);

int perf_open(struct perf_event_attr *attr, int cpu);

/* A piece of the running kernel's text, as patched at boot. */
struct text {
	uint64_t address;
	size_t size;
	unsigned char *bytes;
};

/* The function @name, or all text if it is NULL. The caller frees ->bytes. */
bool kernel_text(struct text *text, const char *name);
/* A symbol's address, or 0. */
uint64_t kernel_symbol(const char *name);

#endif
