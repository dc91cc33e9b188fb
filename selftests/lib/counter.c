// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Where @first starts, and where @last does; by default, the next symbol. */
static bool symbol_range(const char *first, const char *last, uint64_t *start, uint64_t *end)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[640], *name;

	*start = 0;
	*end = 0;
	while (file && !*end && fgets(line, sizeof(line), file)) {
		/* Sixteen digits, the type, and the name. */
		name = line + 19;
		name[strcspn(name, "\t\n")] = '\0';
		if (!*start && !strcmp(name, first))
			*start = strtoull(line, NULL, 16);
		else if (*start && (last ? !strcmp(name, last) : strtoull(line, NULL, 16) > *start))
			*end = strtoull(line, NULL, 16);
	}
	if (file)
		fclose(file);
	return *end;
}

uint64_t kernel_symbol(const char *name)
{
	uint64_t start, end;

	symbol_range(name, NULL, &start, &end);
	return start;
}

static bool read_kcore(int fd, struct text *text)
{
	Elf64_Ehdr header;
	Elf64_Phdr part;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	for (int i = 0; i < header.e_phnum; i++) {
		if (pread(fd, &part, sizeof(part), header.e_phoff + i * sizeof(part)) < 0)
			return false;
		if (part.p_type == PT_LOAD && text->address - part.p_vaddr < part.p_memsz)
			return pread(fd, text->bytes, text->size,
				     part.p_offset + text->address - part.p_vaddr) == text->size;
	}
	return false;
}

bool kernel_text(struct text *text, const char *name)
{
	int fd = open("/proc/kcore", O_RDONLY);
	uint64_t end;
	bool ok;

	*text = (struct text){};
	if (fd < 0)
		return false;
	ok = symbol_range(name ?: "_stext", name ? NULL : "_etext", &text->address, &end);
	if (ok) {
		text->size = end - text->address;
		text->bytes = malloc(text->size);
		ok = text->bytes && read_kcore(fd, text);
	}
	close(fd);
	return ok;
}
