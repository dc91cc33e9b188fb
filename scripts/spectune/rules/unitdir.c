// SPDX-License-Identifier: GPL-2.0
/* Our files among systemd's, and telling systemd when they change. */
#include <dirent.h>
#include <err.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/store.h"
#include "rules/unitdir.h"
#include "system/unit.h"

#define UNREAD	STATE_DIR "/units-changed"

static void must(const char *fault)
{
	if (fault)
		errx(1, "%s; put that right, and run 'spectune reload'", fault);
}

char **names_in(const char *folder, const char *suffix)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort), kept = 0;
	char **names = zeroed(count < 0 ? 0 : count, sizeof(*names));

	for (int i = 0; i < count; i++) {
		char *name = entries[i]->d_name;

		if (strlen(name) > strlen(suffix) && strcmp(name, ".") && strcmp(name, "..") &&
		    !strcmp(name + strlen(name) - strlen(suffix), suffix))
			names[kept++] = name;
	}
	return names;
}

bool is_ours(const char *path)
{
	return !strncmp(contents_of(path, NULL) ?: "", SIGNATURE, strlen(SIGNATURE));
}

void note_unit_change(const char *root)
{
	if (!*root && access(UNREAD, F_OK))
		must(put_file("", UNREAD, "", 0, 0644));
}

bool put_unit_file(const char *root, const char *path, const char *text)
{
	struct stat file;

	if (!strcmp(contents_of(path, NULL) ?: "", text))
		return false;
	if (!lstat(path, &file) && !is_ours(path))
		errx(1, "%s was not written by spectune; move it away, or unmask the unit",
		     visible(path));
	note_unit_change(root);
	must(put_file(root, path, text, strlen(text), 0644));
	return true;
}

bool put_unit_link(const char *root, const char *path, const char *target)
{
	char old[PATH_MAX] = "";

	/* systemd goes by its name, unless it leads to /dev/null. */
	if (readlink(path, old, sizeof(old) - 1) > 0 && !strcmp(basename(old), basename(target)))
		return false;
	note_unit_change(root);
	must(put_link(root, path, target));
	return true;
}

void remove_unit_file(const char *root, const char *path)
{
	char *folder = text_of("%.*s", (int)(strrchr(path, '/') - path), path);

	note_unit_change(root);
	must(remove_file(root, path));
	if (unit_is(folder, ".d"))
		rmdir(folder);
}

bool update_systemd(void)
{
	if (access(UNREAD, F_OK))
		return false;
	if (systemd_runs() && !systemctl("daemon-reload", NULL))
		errx(1, "the files are changed, but systemd has not read them; run 'spectune reload'");
	unlink(UNREAD);
	return true;
}
