// SPDX-License-Identifier: GPL-2.0
/* What systemd says of a unit. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "system/process.h"
#include "system/unit.h"

char *systemctl(const char *first, ...)
{
	const char *argv[8] = { "systemctl", first };
	posix_spawn_file_actions_t actions;
	int ends[2], status, count = 2;
	char *output = NULL;
	size_t size;
	va_list args;
	FILE *stream;
	pid_t child;

	va_start(args, first);
	while ((argv[count] = va_arg(args, const char *)))
		count++;
	va_end(args);

	if (pipe2(ends, O_CLOEXEC))
		err(1, "pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	errno = posix_spawnp(&child, argv[0], &actions, NULL, (char **)argv, environ);
	if (errno)
		err(1, "units need systemd, and systemctl cannot be run");
	close(ends[1]);

	stream = fdopen(ends[0], "r");
	if (getdelim(&output, &size, '\0', stream) < 0)
		output = "";
	fclose(stream);
	return waitpid(child, &status, 0) == child && !status ? output : NULL;
}

/* The properties, each after a newline. */
static char *show(const char *name, const char *properties)
{
	char *output = systemctl("show", "--property", properties, "--", name, NULL);

	if (!output)
		errx(1, "cannot ask systemd about '%s'", visible(name));
	return text_of("\n%s", output);
}

static char *property(const char *properties, const char *key)
{
	const char *value = strstr(properties, text_of("\n%s=", key));

	value = value ? value + strlen(key) + 2 : "";
	return text_of("%.*s", (int)strcspn(value, "\n"), value);
}

bool unit_is(const char *id, const char *type)
{
	return !strcmp(strrchr(id, '.') ?: "", type);
}

struct unit find_unit(const char *name)
{
	const char *at = strchr(name, '@'), *all, *load, *cgroup;
	struct unit unit = {};
	bool active;

	if (!*name || strpbrk(name, "*?[/"))
		errx(1, "'%s' is not the name of one unit", visible(name));
	if (at && (!at[1] || !strcmp(at, "@.service")))
		errx(1, "%s is a template; name an instance of it, or the slice that holds them all",
		     visible(name));

	all = show(name,
		   "Id,LoadState,ActiveState,ControlGroup,FragmentPath,RequiredBy,ConsistsOf,RootDirectory,RootImage,RootDirectoryStartOnly");
	unit.id = property(all, "Id");
	load = property(all, "LoadState");
	cgroup = property(all, "ControlGroup");
	active = !strcmp(property(all, "ActiveState"), "active");
	unit.cgroup = *cgroup ? text_of(CGROUP_DIR "%s", cgroup) : NULL;
	if (unit.cgroup && access(unit.cgroup, F_OK))
		unit.cgroup = NULL;
	unit.parts = active ? property(all, "ConsistsOf") : "";
	unit.rooted = (*property(all, "RootDirectory") || *property(all, "RootImage")) &&
		      strcmp(property(all, "RootDirectoryStartOnly"), "yes");
	if (!*unit.id)
		errx(1, "systemd does not know '%s'; is it running?", visible(name));

	/* systemd makes up a slice for any name. */
	if (!strcmp(load, "not-found") ||
	    (unit_is(unit.id, ".slice") && !active && !*property(all, "FragmentPath") &&
	     !*property(all, "RequiredBy")))
		unit.missing = text_of("there is no unit %s", unit.id);
	else if (strcmp(load, "loaded"))
		unit.missing = text_of("%s cannot be loaded: its state is %s", unit.id, load);
	return unit;
}

struct unit need_unit(const char *name)
{
	struct unit unit = find_unit(name);

	if (unit.missing)
		errx(1, "%s", unit.missing);
	if (!strcmp(unit.id, "-.slice"))
		errx(1, "the root slice cannot have a policy; name the slices below it");
	return unit;
}

/* systemd puts an underscore before a name that the kernel might use for a file. */
static bool needs_underscore(const char *stem)
{
	return *stem == '_' || *stem == '.' ||
	       strstr(" cgroup cpu cpuacct cpuset io blkio memory devices pids ",
		      text_of(" %s ", stem));
}

char *slice_cgroup(const char *id)
{
	const char *end = strrchr(id, '.');
	char *path = CGROUP_DIR;

	for (const char *c = id; c <= end; c++) {
		if (*c == '-' || c == end) {
			char *stem = text_of("%.*s", (int)(c - id), id);

			path = text_of("%s/%s%s.slice", path, needs_underscore(stem) ? "_" : "", stem);
		}
	}
	return path;
}

const char *seccomp_setting(const char *id)
{
	static const char * const keys[] = {
		"SystemCallFilter", "SystemCallArchitectures", "SystemCallLog",
		"RestrictAddressFamilies", "RestrictNamespaces", "RestrictRealtime",
		"RestrictSUIDSGID", "MemoryDenyWriteExecute", "LockPersonality", "PrivateDevices",
		"ProtectClock", "ProtectHostname", "ProtectKernelLogs", "ProtectKernelModules",
		"ProtectKernelTunables", NULL
	};
	const char *list = keys[0];
	char *all;

	for (int i = 1; keys[i]; i++)
		list = text_of("%s,%s", list, keys[i]);
	all = show(id, list);
	for (int i = 0; keys[i]; i++) {
		const char *value = property(all, keys[i]);

		/* A tilde alone is a deny list with nothing on it. */
		if (*value && strcmp(value, "no") && strcmp(value, "~"))
			return keys[i];
	}
	return NULL;
}
