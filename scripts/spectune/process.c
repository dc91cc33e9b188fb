// SPDX-License-Identifier: GPL-2.0
/* `spectune status PID`: what a process pays for, and why. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "command.h"

enum { PROTECT, SANDBOX, STOCK_PRCTL, SECCOMP, ALWAYS_ON, CAUSES };

static const struct {
	const char *key, *text;
} causes[CAUSES] = {
	[PROTECT] = { "protect", "its mode is protect: a barrier before it, if an outsider ran" },
	[SANDBOX] = { "sandbox", "its mode is sandbox: a barrier after it, before an outsider" },
	[STOCK_PRCTL] = { "stock-prctl",
			  "a thread has PR_SPEC_INDIRECT_BRANCH off: barriers both ways; one mode bit instead would halve them" },
	[SECCOMP] = { "seccomp",
		      "seccomp forced barriers both ways, as spectre_v2_user=seccomp asks; SECCOMP_FILTER_FLAG_SPEC_ALLOW avoids that" },
	[ALWAYS_ON] = { "always-on",
			"IBPB is always-on: every switch between processes has a barrier; see spectre_v2_user=" },
};

struct process {
	char name[80], ibpb[64], bse[32];
	bool cause[CAUSES];
	int tagged;		/* -1 if that cannot be told */
};

static bool seccomp_forces_barriers(void)
{
	const char *last = "";
	char line[8192];

	read_line(line, sizeof(line), "/proc/cmdline");
	for (char *word = strtok(line, " "); word; word = strtok(NULL, " ")) {
		if (!strncmp(word, "spectre_v2_user=", 16))
			last = word + 16;
	}
	return !strncmp(last, "seccomp", 7);
}

/* A CPU with STIBP alone accepts the stock prctl too, and has no barrier to issue. */
static bool ibpb_conditional(void)
{
	char line[512];

	read_line(line, sizeof(line), "/sys/devices/system/cpu/vulnerabilities/spectre_v2");
	return strstr(line, "IBPB: conditional");
}

static void read_thread(struct process *process, pid_t pid, pid_t tid)
{
	char path[64], line[256], branch[64] = "";
	int seccomp = 0;
	uint64_t cookie;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, tid);
	file = fopen(path, "r");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "Seccomp: %d", &seccomp) == 1 ||
		    sscanf(line, "SpeculationIndirectBranch: %63[^\n]", branch) == 1 ||
		    sscanf(line, "SpeculationIBPBMode: %63[^\n]", process->ibpb) == 1 ||
		    sscanf(line, "SpeculationBSE: %31[^\n]", process->bse) == 1)
			continue;
	}
	fclose(file);

	if (!strcmp(branch, "conditional force disabled"))
		process->cause[seccomp && seccomp_forces_barriers() ? SECCOMP : STOCK_PRCTL] = true;
	else if (!strcmp(branch, "conditional disabled"))
		process->cause[STOCK_PRCTL] = true;

	if (process->tagged < 1 && !prctl(PR_SCHED_CORE, PR_SCHED_CORE_GET, tid, 0, &cookie))
		process->tagged = !!cookie;
}

static void read_process(struct process *process, pid_t pid)
{
	struct dirent *entry;
	char path[64];
	size_t length;
	FILE *comm;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks && errno == ENOENT)
		errx(1, "no process has PID %d", pid);
	if (!tasks)
		err(1, "%s", path);
	while ((entry = readdir(tasks)))
		read_thread(process, pid, atoi(entry->d_name));
	closedir(tasks);

	/* A name can hold newlines. */
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	comm = fopen(path, "r");
	if (!comm)
		errx(1, "process %d has gone", pid);
	length = fread(process->name, 1, sizeof(process->name), comm);
	process->name[length ? length - 1 : 0] = '\0';
	fclose(comm);

	process->cause[PROTECT] = strstr(process->ibpb, "protect");
	process->cause[SANDBOX] = strstr(process->ibpb, "sandbox");
	process->cause[ALWAYS_ON] = ibpb_always_on();
	if (!process->cause[ALWAYS_ON] && !ibpb_conditional()) {
		process->cause[STOCK_PRCTL] = false;
		process->cause[SECCOMP] = false;
	}
}

static void print_json(const struct process *process, pid_t pid)
{
	const char *separator = "";

	printf("{\"format\": %d, \"pid\": %d, \"name\": ", JSON_FORMAT, pid);
	print_json_string(process->name);
	printf(", \"ibpb_mode\": ");
	print_json_string(process->ibpb);
	printf(", \"barrier_causes\": [");
	for (int i = 0; i < CAUSES; i++) {
		if (process->cause[i]) {
			printf("%s\"%s\"", separator, causes[i].key);
			separator = ", ";
		}
	}
	printf("], \"tagged\": %s, \"bse\": ",
	       process->tagged < 0 ? "null" : process->tagged ? "true" : "false");
	print_json_string(process->bse);
	puts("}");
}

static bool only_protected(const struct process *process)
{
	return process->cause[PROTECT] && !process->cause[SANDBOX] && !process->cause[ALWAYS_ON] &&
	       !process->cause[STOCK_PRCTL] && !process->cause[SECCOMP];
}

static void print_text(const struct process *process, pid_t pid)
{
	bool pays = false;

	printf("Process:    %d (", pid);
	print_visible(process->name);
	printf(")\nIBPB mode:  %s\n", process->ibpb);
	for (int i = 0; i < CAUSES; i++) {
		if (process->cause[i])
			printf("%-11s %s\n", pays ? "" : "Barriers:", causes[i].text);
		pays |= process->cause[i];
	}
	if (!pays)
		puts("Barriers:   none of its own");
	else if (strstr(process->ibpb, "shared"))
		puts("            but none within its domain");
	if (only_protected(process))
		puts("Limit:      no barrier follows it, so the next process can probe its branches");
	if (process->tagged >= 0)
		printf("Cookie:     %s\n", process->tagged ? "tagged" : "untagged");
	if (strcmp(process->bse, "absent"))
		printf("BSE:        %s\n", process->bse);
}

void describe_process(pid_t pid, bool json)
{
	struct process process = { .ibpb = "absent", .bse = "absent", .tagged = -1 };

	read_process(&process, pid);
	(json ? print_json : print_text)(&process, pid);
}
