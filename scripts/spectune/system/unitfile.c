// SPDX-License-Identifier: GPL-2.0
/* What systemd's files say of a unit. Unlike systemd, they can be asked about an image. */
#include <dirent.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "system/unitfile.h"

/* systemd gives up on a longer chain of links. */
#define FOLLOW_MAX	8

/* As systemd.unit(5) lists them. */
static const char * const folders[] = {
	"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient",
	"/run/systemd/generator.early", "/etc/systemd/system", "/etc/systemd/system.attached",
	"/run/systemd/system", "/run/systemd/system.attached", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	"/run/systemd/generator.late", NULL
};

char *template_of(const char *name)
{
	const char *at = strchr(name, '@'), *type = strrchr(name, '.');

	return at && type > at + 1 ? text_of("%.*s%s", (int)(at + 1 - name), name, type) : NULL;
}

static char *own_file(const char *root, const char *name)
{
	struct stat file;

	for (const char * const *folder = folders; *folder; folder++) {
		char *path = text_of("%s%s/%s", root, *folder, name);

		if (!lstat(path, &file))
			return path;
		free(path);
	}
	return NULL;
}

char *unit_file(const char *root, const char *name)
{
	return own_file(root, name) ?: template_of(name) ? own_file(root, template_of(name)) : NULL;
}

/* A link that leads out of systemd's folders gives a unit its text, and not another name. */
static const char *link_target(const char *root, const char *name)
{
	const char *path = unit_file(root, name), *at = strchr(name, '@'), *other;
	char target[PATH_MAX] = "";

	if (!path || readlink(path, target, sizeof(target) - 1) < 0)
		return NULL;
	other = basename(target);
	if (!strrchr(other, '.') || strcmp(strrchr(other, '.'), strrchr(name, '.')) ||
	    (other != target && !strstr(target, "/systemd/") && strncmp(target, "./", 2)) ||
	    !own_file(root, template_of(other) ?: other))
		return NULL;
	if (at && strstr(other, "@."))
		return text_of("%.*s%s", (int)strcspn(other, "@"), other, at);
	return text_of("%s", other);
}

const char *unit_behind(const char *root, const char *name)
{
	for (int i = 0; i < FOLLOW_MAX; i++) {
		const char *next = link_target(root, name);

		if (!next || !strcmp(next, name))
			break;
		name = next;
	}
	return name;
}

static bool has_line(const char *path, const char *expression)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	bool found = false;
	char line[1024];
	regex_t regex;

	if (!file)
		return false;
	if (!regcomp(&regex, expression, REG_EXTENDED | REG_NOSUB | REG_NEWLINE)) {
		while (!found && fgets(line, sizeof(line), file))
			found = !regexec(&regex, line, 0, NULL, 0);
		regfree(&regex);
	}
	fclose(file);
	return found;
}

static bool given_a_command(const char *root, const char *name)
{
	for (const char * const *folder = folders; *folder; folder++) {
		const char *dropins = text_of("%s%s/%s.d", root, *folder, name);
		DIR *dir = opendir(dropins);
		struct dirent *entry;
		bool found = false;

		while (dir && !found && (entry = readdir(dir)))
			found = has_line(text_of("%s/%s", dropins, entry->d_name),
					 "^\\s*ExecStart\\s*=");
		if (dir)
			closedir(dir);
		if (found)
			return true;
	}
	return false;
}

bool stands_for_instances(const char *root, const char *name)
{
	const char *type = strrchr(name, '.');

	return !strcmp(type, ".service") && !strchr(name, '@') &&
	       own_file(root, text_of("%.*s@.service", (int)(type - name), name)) &&
	       !given_a_command(root, name) &&
	       has_line(own_file(root, name), "^\\s*ExecStart\\s*=\\s*-?((/usr)?/bin/)?true\\s*$");
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char * const *)a, *(const char * const *)b);
}

const char **installed_units(const char *root)
{
	static const char **names;
	int count = 0, kept = 0;

	if (names)
		return names;
	names = zeroed(1, sizeof(*names));
	for (const char * const *folder = folders; *folder; folder++) {
		DIR *dir = opendir(text_of("%s%s", root, *folder));
		struct dirent *entry;

		while (dir && (entry = readdir(dir))) {
			if (entry->d_type == DT_DIR || *entry->d_name == '.' ||
			    !strchr(entry->d_name, '.'))
				continue;
			names = resized(names, count + 2, sizeof(*names));
			names[count++] = unit_behind(root, text_of("%s", entry->d_name));
		}
		if (dir)
			closedir(dir);
	}
	qsort(names, count, sizeof(*names), by_name);
	for (int i = 0; i < count; i++) {
		if (!kept || strcmp(names[i], names[kept - 1]))
			names[kept++] = names[i];
	}
	names[kept] = NULL;
	return names;
}
