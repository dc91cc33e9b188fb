// SPDX-License-Identifier: GPL-2.0
/* The unit that loads the rules at boot. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/boot.h"
#include "rules/store.h"
#include "rules/unitdir.h"
#include "system/policy.h"
#include "system/unit.h"
#include "system/unitfile.h"

/* A copy of the command that only root can change, and that needs no mount. */
#define LOADER	"/etc/systemd/spectune-loader"

/*
 * Not sysinit.target: each service requires that, so each would start this unit
 * again whenever it had failed.
 */
static const char * const targets[] = { "basic", "rescue", "system-update", NULL };

/* scripts/install has the same unit in ../spectune.service, and reads the second line. */
static char *unit_text(const char *command, const char *program)
{
	return text_of(SIGNATURE
		       "# Command: %1$s\n"
		       "[Unit]\n"
		       "Description=Load the side-channel rules in /etc/spectune\n"
		       "Documentation=man:spectune(1)\n"
		       "DefaultDependencies=no\n"
		       "RequiresMountsFor=%2$s /etc/spectune\n"
		       "Conflicts=shutdown.target\n"
		       "Before=sysinit.target shutdown.target\n"
		       "\n"
		       "[Service]\n"
		       "Type=oneshot\n"
		       "RemainAfterExit=yes\n"
		       "ExecStart=%2$s reload --boot\n"
		       "ExecReload=%2$s reload --boot\n"
		       "TimeoutStartSec=5min\n", command, program);
}

static bool can_run_in_place(const char *path)
{
	return (!strcmp(path, "/usr/bin/spectune") || !strcmp(path, "/usr/local/bin/spectune")) &&
	       only_root_can_change(path) && there_at_boot(path);
}

static bool copy_to_loader(void)
{
	size_t size, old_size;
	const char *self = contents_of("/proc/self/exe", &size), *fault;
	const char *old = contents_of(LOADER, &old_size);

	if (!self)
		err(1, "cannot read this program's own file");
	if (old && size == old_size && !memcmp(old, self, size) && only_root_can_change(LOADER))
		return false;
	if (!only_root_can_change("/etc/systemd"))
		errx(1, "users other than root can change /etc/systemd; use chown and 'chmod go-w'");
	fault = put_file("", LOADER, self, size, 0755);
	if (fault)
		errx(1, "%s", fault);
	return true;
}

static const char *command_in(const char *root)
{
	static const char * const places[] = {
		"/usr/local/bin/spectune", "/usr/bin/spectune", NULL
	};
	struct stat file;

	for (const char * const *place = places; *place; place++) {
		if (!lstat(text_of("%s%s", root, *place), &file) && !(file.st_mode & 0022))
			return *place;
	}
	return NULL;
}

bool has_boot_unit(const char *root)
{
	const char *path = unit_file(root, BOOT_UNIT);

	return path && contents_of(path, NULL);
}

/* A link in /etc to /dev/null hides a package's. */
static bool is_wanted(void)
{
	static const char * const folders[] = {
		UNIT_DIR, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", NULL
	};
	char target[PATH_MAX] = "";

	for (const char * const *folder = folders; *folder; folder++) {
		if (readlink(text_of("%s/%s.target.wants/" BOOT_UNIT, *folder, *targets), target,
			     sizeof(target) - 1) > 0)
			return strcmp(target, "/dev/null");
	}
	return false;
}

const char *boot_fault(void)
{
	const char *path = unit_file("", BOOT_UNIT), *program;

	if (!path)
		return "there is no " BOOT_UNIT "; run 'spectune reload'";
	if (!has_boot_unit(""))
		return BOOT_UNIT " is masked; run 'systemctl unmask " BOOT_UNIT "' and 'spectune reload'";
	if (!is_wanted())
		return BOOT_UNIT " is not enabled; run 'spectune reload'";
	program = unit_property(contents_of(path, NULL) ?: "", "ExecStart");
	program = text_of("%.*s", (int)strcspn(program, " "), program);
	if (*program == '/' && access(program, X_OK))
		return text_of(BOOT_UNIT " cannot run %s; run 'spectune reload'", program);
	return NULL;
}

bool install_boot_unit(const char *root)
{
	const char *unit = text_of("%s" UNIT_DIR "/" BOOT_UNIT, root);
	const char *command = *root ? command_in(root) : realpath("/proc/self/exe", NULL);
	bool copied = !*root && !can_run_in_place(command ?: ""), changed = false;

	if (*root ? !command : access(UNIT_DIR, W_OK) || !strcmp(command ?: "", LOADER))
		return false;
	if (copied)
		changed = copy_to_loader();
	/* An image may have a loader that was chosen while it ran. */
	if (!*root || !is_ours(unit))
		changed |= put_unit_file(root, unit,
					 unit_text(command && !bad_domain_name(command) &&
						   !strchr(command, '\\') ? command : LOADER,
						   copied ? LOADER : command));
	for (const char * const *target = targets; *target; target++)
		changed |= put_unit_link(root, text_of("%s" UNIT_DIR "/%s.target.wants/" BOOT_UNIT,
						       root, *target), "../" BOOT_UNIT);
	if (!*root && !copied && !access(LOADER, F_OK))
		remove_unit_file("", LOADER);
	return changed;
}
