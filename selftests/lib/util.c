// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

static __thread char text[8192];

const char *slurp(const char *format, ...)
{
	char path[PATH_MAX];
	size_t size = 0;
	va_list args;
	ssize_t got;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	fd = open(path, O_RDONLY);
	if (fd >= 0) {
		while ((got = read(fd, text + size, sizeof(text) - 1 - size)) > 0)
			size += got;
		close(fd);
	}
	text[size - (size && text[size - 1] == '\n')] = '\0';
	return text;
}

int spit(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY), ret;

	if (fd < 0)
		return -errno;
	ret = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

const char *proc_field(const char *path, const char *key)
{
	size_t length = strlen(key);
	char *line, *rest;

	slurp("%s", path);
	for (line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (strncmp(line, key, length))
			continue;
		line += length + strspn(line + length, " \t");
		if (*line == ':')
			return line + 1 + strspn(line + 1, " \t");
	}
	return "";
}

bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; (at = strstr(at, word)); at++) {
		if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	}
	return false;
}

bool cpu_flag(const char *flag)
{
	return has_word(proc_field("/proc/cpuinfo", "flags"), flag);
}

bool boot_flag(const char *flag)
{
	return has_word(slurp("/proc/cmdline"), flag);
}

int spec_set(unsigned long which, unsigned long value)
{
	return prctl(PR_SET_SPECULATION_CTRL, which, value, 0UL, 0UL) ? -errno : 0;
}

int spec_get(unsigned long which)
{
	int ret = prctl(PR_GET_SPECULATION_CTRL, which, 0UL, 0UL, 0UL);

	return ret < 0 ? -errno : ret;
}

int pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(tid, sizeof(set), &set);
}

int last_cpu(int n)
{
	static cpu_set_t allowed;

	/* Ask only once: the caller may pin itself later. */
	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = CPU_SETSIZE - 1; cpu >= 0; cpu--) {
		if (CPU_ISSET(cpu, &allowed) && !n--)
			return cpu;
	}
	return -1;
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

int reap(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		err(1, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

unsigned int random_below(uint64_t *state, unsigned int limit)
{
	/* Knuth's MMIX generator. Its high bits are the good ones. */
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 33) % limit;
}

unsigned long setting(const char *name, unsigned long fallback)
{
	const char *value = getenv(name);
	unsigned long number;
	char *end;

	if (!value)
		return fallback;
	number = strtoul(value, &end, 0);
	if (end == value || *end)
		errx(1, "%s=%s is not a number", name, value);
	return number;
}

void become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(65534) || setuid(65534) ||
	    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0))
		err(125, "dropping privileges");
}

int cycle_cpu(int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return spit(path, "0") ?: spit(path, "1");
}

const char *beside_me(const char *name)
{
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(1, "/proc/self/exe");
	snprintf(text, sizeof(text), "%s/%s", dirname(self), name);
	return text;
}

bool feature_active(const char *name)
{
	const char *status = slurp("/sys/module/%s/parameters/status", name);

	if (!strncmp(status, "active:", 7))
		return true;
	fprintf(stderr, "# %s is %s\n", name, *status ? status : "absent from this kernel");
	return false;
}

static const char *tunable(char *path, const char *file)
{
	if (access("/sys/kernel/spectune", F_OK))
		load_module("spectune");
	snprintf(path, PATH_MAX, "/sys/kernel/spectune/%s", file);
	return path;
}

int tune(const char *file, const char *value)
{
	char path[PATH_MAX];

	return spit(tunable(path, file), value);
}

const char *tuned(const char *file)
{
	char path[PATH_MAX];

	return slurp("%s", tunable(path, file));
}

int load_module(const char *name)
{
	char file[NAME_MAX];
	int fd, ret;

	snprintf(file, sizeof(file), "/sys/module/%s/initstate", name);
	if (!access(file, F_OK))
		return 0;
	snprintf(file, sizeof(file), "%s.ko", name);
	fd = open(beside_me(file), O_RDONLY);
	if (fd < 0)
		return -errno;
	ret = syscall(SYS_finit_module, fd, "", 0) && errno != EEXIST ? -errno : 0;
	close(fd);
	return ret;
}
