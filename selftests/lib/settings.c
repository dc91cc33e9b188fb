// SPDX-License-Identifier: GPL-2.0
/* Leave a machine as it was found. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "settings.h"
#include "util.h"

#define for_each(item, array) \
	for (typeof(&(array)[0]) item = (array); item < *(&(array) + 1); item++)

static struct {
	const char *file;
	char value[16];
} settings[] = {
	{ "pti/mode" }, { "pti/max_pages" }, { "ht-protect/mode" }, { "stats_enabled" },
};

static struct {
	const char *name;
	bool loaded;
} modules[] = {
	{ "borrow_mm_kmod" }, { "nmi_kmod" }, { "probe_kmod" }, { "spectune" },
};

static bool is_loaded(const char *name)
{
	return *slurp("/sys/module/%s/initstate", name);
}

static void save(void)
{
	for_each(module, modules)
		module->loaded = is_loaded(module->name);
	if (load_module("spectune") && system("modprobe spectune 2>/dev/null") < 0)
		warn("modprobe");
	for_each(setting, settings)
		snprintf(setting->value, sizeof(setting->value), "%s", tuned(setting->file));
}

static int unload(const char *name)
{
	int ret;

	/* A file's release can lag behind the exit of its last user. */
	for (int tries = 0; (ret = syscall(SYS_delete_module, name, O_NONBLOCK)); tries++) {
		if (errno != EWOULDBLOCK || tries == 100)
			break;
		usleep(10000);
	}
	return ret;
}

static bool restore(void)
{
	bool restored = true;

	for_each(setting, settings) {
		if (!*setting->value || !strcmp(tuned(setting->file), setting->value))
			continue;
		errno = -tune(setting->file, setting->value);
		if (errno) {
			warn("cannot set %s back to %s", setting->file, setting->value);
			restored = false;
		}
	}
	for_each(module, modules) {
		if (!module->loaded && is_loaded(module->name) && unload(module->name)) {
			warn("cannot unload %s", module->name);
			restored = false;
		}
	}
	return restored;
}

/* Returns the child's exit status, or 128 + the signal that ended the wait. */
static int supervise(pid_t child, const sigset_t *signals)
{
	int number, status;

	while (!sigwait(signals, &number) && number == SIGCHLD) {
		if (waitpid(child, &status, WNOHANG) == child)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	return 128 + number;
}

/* As a subreaper this adopts every orphan, whatever its session or group. */
static void end_descendants(void)
{
	do {
		glob_t files = {};

		glob("/proc/[0-9]*/status", GLOB_NOSORT, NULL, &files);
		for (size_t i = 0; i < files.gl_pathc; i++) {
			if (atoi(proc_field(files.gl_pathv[i], "PPid")) == getpid())
				kill(atoi(files.gl_pathv[i] + strlen("/proc/")), SIGKILL);
		}
		globfree(&files);
		usleep(1000);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	} while (waitpid(-1, NULL, WNOHANG) >= 0);
}

void keep_settings(void)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	sigset_t signals, before;
	pid_t child;
	int status;

	if (geteuid())
		return;

	sigemptyset(&signals);
	for_each(number, caught)
		sigaddset(&signals, *number);
	sigprocmask(SIG_BLOCK, &signals, &before);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	save();

	fflush(NULL);
	child = fork();
	if (!child) {
		/* The terminal's signals go to the parent alone. */
		setsid();
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}
	if (child < 0) {
		warn("fork");
		status = 1;
	} else {
		status = supervise(child, &signals);
		/* Nothing may be left that could change a setting again. */
		end_descendants();
	}
	exit(restore() ? status : status ?: 1);
}
