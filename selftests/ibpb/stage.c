// SPDX-License-Identifier: GPL-2.0
/* Set up a script's actors, and check that nobody else ran among them. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "policies.h"
#include "stage.h"
#include "util.h"

#define RING_SIZE	((1 + 128) * 4096)
#define ATTEMPTS	10
#define PF_KTHREAD	0x00200000

static struct perf_event_mmap_page *record_switches(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.context_switch = 1,
	};
	int fd = perf_open(&attr, cpu);
	void *ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		err(1, "recording context switches");
	close(fd);
	return ring;
}

static bool is_stranger(pid_t pid)
{
	const char *field;

	/* Idle, or a task in its last moments. */
	if (pid <= 0 || pid == getpid())
		return false;
	for (int i = 0; i < MAX_ACTORS; i++) {
		if (stage->cast[i] == pid)
			return false;
	}
	/* The flags are the seventh field after the name. */
	field = strrchr(slurp("/proc/%d/stat", pid), ')');
	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	return !field || !(strtoul(field, NULL, 10) & PF_KTHREAD);
}

static bool disturbed(struct perf_event_mmap_page *ring, uint64_t from, uint64_t to)
{
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
	} *record;

	for (; from < to; from += record->header.size) {
		record = (void *)ring + ring->data_offset + from;
		if (record->header.type == PERF_RECORD_SWITCH_CPU_WIDE &&
		    (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) && is_stranger(record->pid))
			return true;
	}
	return false;
}

static int open_program(enum program kind)
{
	struct vfs_cap_data caps = { VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE };
	int self = open("/proc/self/exe", O_RDONLY), copy, fd = -1;
	char path[] = "/tmp/ibpb-XXXXXX";
	struct statvfs mount;

	if (kind == PLAIN)
		return self;
	copy = mkstemp(path);
	if (copy >= 0 && !fstatvfs(copy, &mount) && !(mount.f_flag & (ST_NOSUID | ST_NOEXEC)) &&
	    sendfile(copy, self, NULL, 1 << 30) > 0 &&
	    (kind != SETGID || !fchown(copy, 0, 4242)) &&
	    !fchmod(copy, kind == UNREADABLE ? 0111 : kind == SETGID ? 02555 : 0555) &&
	    (kind != FILE_CAPS || !fsetxattr(copy, "security.capability", &caps, sizeof(caps), 0)))
		fd = open(path, O_RDONLY);
	unlink(path);
	close(copy);
	close(self);
	return fd;
}

static const char *build_stage(void)
{
	struct sched_param fifo = { 1 };
	int fd;

	if (last_cpu(1) < 0)
		return "needs two CPUs";
	if (sched_setscheduler(0, SCHED_FIFO, &fifo))
		return "needs root";

	fd = memfd_create("stage", 0);
	if (fd < 0 || ftruncate(fd, sizeof(*stage)))
		err(1, "memfd");
	stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (stage == MAP_FAILED)
		err(1, "mmap");
	stage->fd = fd;
	for (int i = 0; i < 2; i++) {
		stage->cpu[i] = last_cpu(1 - i);
		if (!count_barriers(&stage->counter[i], stage->cpu[i])) {
			stage = NULL;
			return "needs kprobe events and /proc/kcore";
		}
	}
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	return NULL;
}

static bool play_undisturbed(const struct script *script)
{
	struct timespec patience = { .tv_sec = 25 };
	struct perf_event_mmap_page *ring[2];
	uint64_t from[2], to[2];
	bool quiet = true;
	pid_t first;

	stage->script = *script;
	stage->cursor = 0;
	stage->finished = 0;
	memset(stage->turn, 0, sizeof(stage->turn));
	memset(stage->cast, 0, sizeof(stage->cast));
	stage->turn[0] = 1;

	/* Run on both CPUs, which flushes out any sandbox that ran before. */
	for (int i = 1; i >= 0; i--) {
		ring[i] = record_switches(stage->cpu[i]);
		pin(0, stage->cpu[i]);
		from[i] = ring[i]->data_head;
	}
	for (int i = 0; i < 2; i++)
		stage->seen[i] = counter_read(&stage->counter[i]);

	first = fork();
	if (!first) {
		setpgid(0, 0);
		act(0);
	}
	while (!__atomic_load_n(&stage->finished, __ATOMIC_ACQUIRE)) {
		if (syscall(SYS_futex, &stage->finished, FUTEX_WAIT, 0, &patience) &&
		    errno == ETIMEDOUT) {
			kill(-first, SIGKILL);
			errx(1, "the script stalled at step %d", stage->cursor);
		}
	}

	for (int i = 0; i < 2; i++)
		to[i] = ring[i]->data_head;
	for (int i = 0; i < 2; i++) {
		quiet &= !disturbed(ring[i], from[i], to[i]);
		munmap(ring[i], RING_SIZE);
	}
	kill(-first, SIGKILL);
	while (wait(NULL) > 0)
		;
	return quiet;
}

const char *play(struct script *script)
{
	const char *obstacle = stage ? NULL : build_stage();
	bool administers = false, played = false;

	if (obstacle)
		return obstacle;
	for (struct step *step = script->steps; step < script->steps + script->length; step++) {
		administers |= step->op == KEEP_CAPS;
		if (step->op != EXEC)
			continue;
		if (!stage->program[step->arg])
			stage->program[step->arg] = open_program(step->arg);
		if (stage->program[step->arg] < 0)
			return "needs a /tmp that allows exec and file capabilities";
	}
	for (int attempt = 0; attempt < ATTEMPTS && !played; attempt++) {
		if (administers && !make_cgroups())
			return "needs cgroup v2 at /sys/fs/cgroup";
		played = play_undisturbed(script);
	}
	if (administers)
		remove_cgroups();
	if (!played)
		return "other processes keep running on the last two CPUs";
	*script = stage->script;
	return NULL;
}
