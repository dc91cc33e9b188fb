// SPDX-License-Identifier: GPL-2.0
/* Who is behind the PIDs in a recording. */
#include "base/text.h"
#include "system/process.h"
#include "trace/census.h"
#include "trace/records.h"

static struct known *table[PID_LIMIT];

static void put(pid_t pid, struct known entry)
{
	table[pid] = resized(table[pid], 1, sizeof(entry));
	*table[pid] = entry;
}

static void count(pid_t pid, const struct process *process, void *unused)
{
	put(pid, (struct known){ text_of("%s", process->name), text_of("%s", process->unit),
				 text_of("%s", process->cgroup), process->uid, process->privilege,
				 process->kthread, true });
}

void take_census(void)
{
	each_process(count, NULL);
}

const struct known *known(pid_t pid)
{
	static const struct known stranger = { "?", "", "", .side = SIDE_REST };

	return pid > 0 && table[pid] ? table[pid] : &stranger;
}

void follow(const struct event *event)
{
	struct known entry;

	if (event->pid <= 0 || known(event->pid)->counted)
		return;
	if (event->kind == FORK && event->pid == event->tid) {
		entry = *known(event->parent);
		entry.counted = false;
		put(event->pid, entry);
	} else if (event->kind == EXEC) {
		entry = *known(event->pid);
		entry.name = event->name;
		entry.kthread = false;
		put(event->pid, entry);
	}
}

/* A task that has been reaped has the PID -1. */
bool runs_user_code(const struct event *event)
{
	return event->pid > 0 && !known(event->pid)->kthread;
}
