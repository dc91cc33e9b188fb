// SPDX-License-Identifier: GPL-2.0
/* Read what /proc says of processes. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/json.h"
#include "base/text.h"
#include "system/features.h"
#include "system/process.h"

static FILE *open_in(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "r");
}

static void read_thread(struct process *process, pid_t pid, pid_t tid)
{
	char path[32], line[256], branch[64] = "";
	unsigned int real = 1, saved = 1;
	int seccomp = 0;
	FILE *file;

	snprintf(path, sizeof(path), "task/%d/status", tid);
	file = open_in(pid, path);
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "Seccomp: %d", &seccomp) == 1 ||
		    sscanf(line, "Uid: %u %u %u", &real, &process->uid, &saved) == 3 ||
		    sscanf(line, "SpeculationIndirectBranch: %63[^\n]", branch) == 1 ||
		    sscanf(line, "SpeculationIBPBMode: %63[^\n]", process->ibpb) == 1 ||
		    sscanf(line, "SpeculationBSE: %31[^\n]", process->bse) == 1)
			continue;
	}
	fclose(file);
	process->root = !real || !process->uid || !saved;

	if (!strcmp(branch, "conditional force disabled"))
		process->cause[seccomp && seccomp_forces_barriers() ? SECCOMP : STOCK_PRCTL] = true;
	else if (!strcmp(branch, "conditional disabled"))
		process->cause[STOCK_PRCTL] = true;

	if (process->tagged < 1 &&
	    !prctl(PR_SCHED_CORE, PR_SCHED_CORE_GET, tid, 0, &process->cookie))
		process->tagged = !!process->cookie;
}

static void read_domain(struct process *process, pid_t pid)
{
	FILE *file = open_in(pid, "ibpb");
	char line[512];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		process->apart |= !strcmp(line, "apart: yes\n");
		if (sscanf(line, "domain: %31s", process->token) == 1 ||
		    sscanf(line, "side: %7s", process->side) == 1 ||
		    sscanf(line, "outside: %31s", process->outside) == 1 ||
		    sscanf(line, "name:%*c%255[^\n]", process->domain) == 1)
			continue;
	}
	fclose(file);
}

/* A name can hold newlines and brackets, so it ends at the last bracket. */
static bool read_stat(struct process *process, pid_t pid)
{
	static const unsigned int pf_kthread = 0x00200000;
	FILE *file = open_in(pid, "stat");
	char text[512], *name, *end;
	unsigned int flags;

	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	name = strchr(text, '(');
	end = strrchr(text, ')');
	errno = ESRCH;
	if (!name || !end || sscanf(end, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1)
		return false;
	snprintf(process->name, sizeof(process->name), "%.*s", (int)(end - name - 1), name + 1);
	process->kthread = flags & pf_kthread;
	return true;
}

char *cgroup_of(pid_t pid)
{
	FILE *file = open_in(pid, "cgroup");
	char line[PATH_MAX], *path = NULL;

	if (!file)
		return NULL;
	while (!path && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "0::", 3))
			path = text_of(CGROUP_DIR "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
	}
	fclose(file);
	return path;
}

static void read_unit(struct process *process, pid_t pid)
{
	char *path = cgroup_of(pid), *rest = path, *name;

	while ((name = strsep(&rest, "/"))) {
		const char *type = strrchr(name, '.') ?: "";

		if (!strcmp(type, ".service") || !strcmp(type, ".scope") || !strcmp(type, ".slice"))
			snprintf(process->unit, sizeof(process->unit), "%s", name + (*name == '_'));
	}
	free(path);
}

bool read_process(struct process *process, pid_t pid)
{
	struct dirent *entry;
	char path[64];
	DIR *tasks;

	*process = (struct process){ .ibpb = "absent", .bse = "absent", .tagged = -1 };
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return false;
	while ((entry = readdir(tasks)))
		read_thread(process, pid, atoi(entry->d_name));
	closedir(tasks);
	read_domain(process, pid);
	read_unit(process, pid);

	process->cause[PROTECT] = strstr(process->ibpb, "protect");
	process->cause[SANDBOX] = strstr(process->ibpb, "sandbox");
	process->cause[ALWAYS_ON] = ibpb_always_on();
	if (!process->cause[ALWAYS_ON] && !ibpb_conditional()) {
		process->cause[STOCK_PRCTL] = false;
		process->cause[SECCOMP] = false;
	}
	return read_stat(process, pid);
}

void each_process(void (*visit)(pid_t pid, const struct process *process, void *data), void *data)
{
	DIR *proc = opendir("/proc");
	struct process process;
	struct dirent *entry;

	if (!proc)
		err(1, "/proc");
	while ((entry = readdir(proc))) {
		pid_t pid = parse_number(entry->d_name);

		if (pid && read_process(&process, pid))
			visit(pid, &process, data);
	}
	closedir(proc);
}

void print_domain_json(const struct process *process)
{
	json_nonempty("unit", process->unit);
	json_nonempty("domain", process->domain);
	json_nonempty("domain_token", process->token);
	json_nonempty("side", process->side);
	json_nonempty("outside", process->outside);
}
