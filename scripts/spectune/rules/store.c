// SPDX-License-Identifier: GPL-2.0
/* Change files so that a rival, a kill or a loss of power loses nothing. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/store.h"

/* The lock makes one name enough, so the next change clears what a killed one left. */
#define DRAFT	".spectune-draft"

bool in_chroot(void)
{
	struct stat ours, init;

	return !stat("/", &ours) && !stat("/proc/1/root/", &init) &&
	       (ours.st_dev != init.st_dev || ours.st_ino != init.st_ino);
}

void lock_policies(void)
{
	int fd;

	/* Not a file that other users can open, since they could hold it for ever. */
	mkdir("/run", 0755);
	mkdir(STATE_DIR, 0755);
	fd = open(STATE_DIR "/lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX))
		err(1, "cannot lock " STATE_DIR "/lock");
}

int share_policies(void)
{
	int fd = open(STATE_DIR "/lock", O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		flock(fd, LOCK_SH);
	return fd;
}

const char *lock_rules(const char *given)
{
	char *root = given ? realpath(given, NULL) : NULL;
	int fd;

	umask(022);
	if (given) {
		fd = root ? open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
		if (fd < 0 || flock(fd, LOCK_EX))
			err(1, "cannot use '%s' as the root", visible(given));
		if (strcmp(root, "/") || access(STATE_DIR, W_OK))
			return root;
	} else if (geteuid()) {
		errx(1, "changing the rules needs root");
	} else if (in_chroot()) {
		errx(1, "this is a chroot, whose rules are not for the running kernel; use --root /");
	}

	lock_policies();
	return root ?: "";
}

bool only_root_can_change(const char *path)
{
	struct stat file;

	for (char *part = text_of("%s", path); *part; *strrchr(part, '/') = '\0') {
		if (stat(part, &file) || file.st_uid || (file.st_mode & 0022))
			return false;
	}
	return true;
}

bool there_at_boot(const char *path)
{
	struct stat file, root, usr;

	return !stat(path, &file) && !stat("/", &root) && !stat("/usr", &usr) &&
	       (file.st_dev == root.st_dev || file.st_dev == usr.st_dev);
}

char *folder_of(const char *path)
{
	return text_of("%.*s", (int)(strrchr(path, '/') - path) ?: 1, path);
}

static bool sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && (!fsync(fd) || errno == EINVAL) && !close(fd);
}

/* An image's absolute links would lead to this machine's files. */
static bool inside(const char *root, const char *path)
{
	char *real = realpath(path, NULL);

	if (!real)
		return false;
	errno = EXDEV;
	return !strcmp(root, "/") ||
	       !strncmp(text_of("%s/", real), text_of("%s/", root), strlen(root) + 1);
}

static bool make_folder(const char *root, const char *folder)
{
	if (access(folder, F_OK) && !(make_folder(root, folder_of(folder)) &&
				      !mkdir(folder, 0755) && sync_folder(folder_of(folder))))
		return false;
	return inside(root, folder);
}

static const char *failed(const char *verb, const char *path)
{
	const char *why = errno == EXDEV ? "a link leads out of the root" : strerror(errno);

	return text_of("cannot %s %s: %s", verb, visible(path), why);
}

static char *new_draft(const char *root, const char *path)
{
	char *draft = text_of("%s/" DRAFT, folder_of(path));

	if (!make_folder(root, folder_of(path)))
		return NULL;
	unlink(draft);
	return draft;
}

static const char *commit(const char *draft, const char *path, bool written)
{
	const char *fault;

	if (written && !rename(draft, path) && sync_folder(folder_of(path)))
		return NULL;
	fault = failed("write", path);
	if (draft)
		unlink(draft);
	return fault;
}

const char *put_file(const char *root, const char *path, const void *data, size_t size,
		     mode_t mode)
{
	char *draft = new_draft(root, path);
	FILE *file = draft ? fopen(draft, "wxe") : NULL;
	bool written = file && !fchmod(fileno(file), mode) && fwrite(data, 1, size, file) == size &&
		       !fflush(file) && !fsync(fileno(file));
	const char *fault = commit(draft, path, written);

	if (file)
		fclose(file);
	return fault;
}

const char *put_link(const char *root, const char *path, const char *target)
{
	char *draft = new_draft(root, path);

	return commit(draft, path, draft && !symlink(target, draft));
}

const char *remove_file(const char *root, const char *path)
{
	char *folder = folder_of(path);

	if (!inside(root, folder) || unlink(path) || !sync_folder(folder))
		return errno == ENOENT ? NULL : failed("remove", path);
	unlink(text_of("%s/" DRAFT, folder));
	return NULL;
}

char *contents_of(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat file;
	char *data = NULL;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &file) && S_ISREG(file.st_mode)) {
		data = zeroed(file.st_size, 1);
		if (read(fd, data, file.st_size) != file.st_size)
			data = NULL;
		if (size)
			*size = file.st_size;
	}
	close(fd);
	return data;
}
