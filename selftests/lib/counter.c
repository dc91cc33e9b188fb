// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counter.h"
#include "util.h"

int perf_open(struct perf_event_attr *attr, int cpu)
{
	attr->size = sizeof(*attr);
	return syscall(SYS_perf_event_open, attr, -1, cpu, -1, 0);
}

static bool add(struct counter *counter, int fd)
{
	if (fd < 0)
		return false;
	if (counter->events == sizeof(counter->fd) / sizeof(int))
		errx(1, "too many events in one counter");
	counter->fd[counter->events++] = fd;
	return true;
}

bool count_address(struct counter *counter, int cpu, uint64_t address)
{
	struct perf_event_attr attr = {
		.type = atoi(slurp("/sys/bus/event_source/devices/kprobe/type")),
		.kprobe_addr = address,
	};

	return attr.type && add(counter, perf_open(&attr, cpu));
}

bool count_tracepoint(struct counter *counter, int cpu, const char *name, const char *filter)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = atoi(slurp("/sys/kernel/tracing/events/%s/id", name)),
	};
	int fd = attr.config ? perf_open(&attr, cpu) : -1;

	if (fd >= 0 && filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		err(1, "filter '%s' for %s", filter, name);
	return add(counter, fd);
}

static int debug_register(int cpu, int type, uint64_t address)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = type,
		.bp_addr = address,
		.bp_len = sizeof(long),
	};

	return perf_open(&attr, cpu);
}

bool count_breakpoint(struct counter *counter, int cpu, uint64_t address)
{
	return add(counter, debug_register(cpu, HW_BREAKPOINT_X, address));
}

bool count_accesses(struct counter *counter, int cpu, uint64_t address)
{
	return add(counter, debug_register(cpu, HW_BREAKPOINT_RW, address));
}

uint64_t counter_read(const struct counter *counter)
{
	uint64_t sum = 0, value;

	for (int i = 0; i < counter->events; i++) {
		if (read(counter->fd[i], &value, sizeof(value)) != sizeof(value))
			err(1, "reading a perf counter");
		sum += value;
	}
	return sum;
}

void counter_close(struct counter *counter)
{
	while (counter->events)
		close(counter->fd[--counter->events]);
}
