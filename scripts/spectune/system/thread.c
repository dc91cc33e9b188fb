// SPDX-License-Identifier: GPL-2.0
/* Read what /proc says of each thread, while they come, go and move. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "system/cgroup.h"
#include "system/features.h"
#include "system/thread.h"

#define PF_EXITING	0x00000004
#define PF_USER_WORKER	0x00004000
#define PF_KTHREAD	0x00200000

/* It is empty if the thread has gone. */
static void read_file(char *text, size_t size, pid_t pid, pid_t tid, const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	file = fopen(path, "re");
	if (!file && errno != ENOENT && errno != ESRCH)
		err(1, "cannot read %s", path);
	text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
	if (file)
		fclose(file);
}

/* False unless it is a live thread of a user's process. */
static bool read_stat(struct thread *thread, pid_t pid)
{
	char text[512], *name, *end;
	unsigned int flags;

	read_file(text, sizeof(text), pid, thread->tid, "stat");
	name = strchr(text, '(');
	end = strrchr(text, ')');
	if (!name || !end || sscanf(end, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1)
		return false;
	snprintf(thread->name, sizeof(thread->name), "%.*s", (int)(end - name - 1), name + 1);
	thread->worker = flags & PF_USER_WORKER;
	return !(flags & (PF_EXITING | PF_KTHREAD));
}

static bool read_thread(struct thread *thread, pid_t pid)
{
	/* The line comes after that of the groups, which can be long. */
	static char status[1 << 20];

	if (!thread->tid || !read_stat(thread, pid))
		return false;
	thread->cgroup = cgroup_of_thread(pid, thread->tid);
	if (on_arm64()) {
		read_file(status, sizeof(status), pid, thread->tid, "status");
		thread->unmarked = strstr(status, "\nSpeculationBSE:\tunmarked") ||
				   strstr(status, "\nSpeculationBSE:\tvulnerable");
	} else {
		thread->cookie_known = !prctl(PR_SCHED_CORE, PR_SCHED_CORE_GET, thread->tid, 0UL,
					      &thread->cookie);
	}
	return (thread->cgroup && (on_arm64() || thread->cookie_known)) || read_stat(thread, pid);
}

struct thread *read_threads(pid_t pid)
{
	struct thread *threads = zeroed(0, sizeof(*threads));
	struct dirent *entry;
	size_t count = 0;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks && errno != ENOENT && errno != ESRCH)
		err(1, "cannot read %s", path);
	if (!tasks)
		return threads;
	while ((entry = readdir(tasks))) {
		threads[count] = (struct thread){ parse_number(entry->d_name) };
		if (read_thread(&threads[count], pid))
			threads = resized(threads, ++count + 1, sizeof(*threads));
	}
	closedir(tasks);
	threads[count].tid = 0;
	return threads;
}

void free_threads(struct thread *threads)
{
	for (struct thread *thread = threads; thread->tid; thread++)
		free(thread->cgroup);
	free(threads);
}

bool thread_moved(pid_t pid, const struct thread *thread)
{
	char *cgroup = cgroup_of_thread(pid, thread->tid);
	bool moved = cgroup && thread->cgroup && strcmp(cgroup, thread->cgroup);

	free(cgroup);
	return moved;
}

pid_t *all_pids(void)
{
	pid_t *pids = zeroed(0, sizeof(*pids));
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	size_t count = 0;

	if (!proc)
		err(1, "/proc");
	while ((entry = readdir(proc))) {
		pids[count] = parse_number(entry->d_name);
		if (pids[count])
			pids = resized(pids, ++count + 1, sizeof(*pids));
	}
	closedir(proc);
	pids[count] = 0;
	return pids;
}
