// SPDX-License-Identifier: GPL-2.0
/* The unit files that make systemd run `spectune hook` before a unit starts. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "system/dropin.h"
#include "system/policy.h"
#include "system/unit.h"

char *dropin_folder(const char *id)
{
	return text_of(UNIT_DIR "/%s.d", id);
}

char *dropin_path(const char *id)
{
	return text_of("%s/spectune.conf", dropin_folder(id));
}

char *helper_name(const char *slice)
{
	return text_of("spectune-%s.service", slice);
}

char *helper_path(const char *slice)
{
	return text_of(UNIT_DIR "/%s", helper_name(slice));
}

/* Specifiers are expanded after escapes, so a percent sign can only be doubled. */
static char *word(const char *text)
{
	char *escaped = "";

	for (const unsigned char *c = (const void *)text; *c; c++) {
		if (*c == '%')
			escaped = text_of("%s%%%%", escaped);
		else if (isalnum(*c) || strchr("/._-=@:", *c))
			escaped = text_of("%s%c", escaped, *c);
		else
			escaped = text_of("%s\\x%02x", escaped, *c);
	}
	return escaped;
}

/* systemd will run it as root at every boot. */
static const char *own_path(void)
{
	char *path = realpath("/proc/self/exe", NULL), *part;
	struct stat file;

	if (!path)
		err(1, "cannot find this program's own file");
	if (bad_domain_name(path) || strpbrk(path, "\"'\\"))
		errx(1, "systemd cannot run %s; use 'make install'", visible(path));
	for (part = text_of("%s", path); *part; *strrchr(part, '/') = '\0') {
		if (stat(part, &file) || file.st_uid || (file.st_mode & 0002))
			errx(1, "units would run %s as root, but other users can change %s; use 'make install'",
			     visible(path), visible(part));
	}
	return path;
}

/*
 * The prefixes: "-" starts the unit even if this program has been removed, "+"
 * runs it outside the unit's sandbox, and ":" leaves dollar signs alone.
 */
static char *hook_command(const char *id, const struct policy *policy, bool require)
{
	return text_of("%s+:%s hook%s%s%s%s%s%s%s -- %s", require ? "" : "-", word(own_path()),
		       policy->mode & PR_SPEC_IBPB_MODE_PROTECT ? " --protect" : "",
		       policy->mode & PR_SPEC_IBPB_MODE_SANDBOX ? " --sandbox" : "",
		       policy->mode & PR_SPEC_IBPB_MODE_LOCK ? " --lock" : "",
		       policy->tag || policy->mark ? " --untrusted" : "",
		       policy->domain ? " --domain=" : "", policy->domain ? word(policy->name) : "",
		       require ? " --require" : "", word(id));
}

char *dropin_text(const char *id, const struct policy *policy, bool require)
{
	if (unit_is(id, ".slice"))
		return text_of(SIGNATURE "\n[Unit]\n%s=%s\n", require ? "Requires" : "Wants",
			       helper_name(id));

	/* This comes before ExecStartPre=, and the cgroup stays from then on. */
	return text_of(SIGNATURE "\n[Service]\nExecCondition=%s\n",
		       hook_command(id, policy, require));
}

char *helper_text(const char *slice, const struct policy *policy, bool require)
{
	return text_of(SIGNATURE "\n"
		       "[Unit]\n"
		       "Description=Side-channel policy of %1$s\n"
		       "DefaultDependencies=no\n"
		       "Before=%1$s sysinit.target\n"
		       "PartOf=%1$s\n"
		       "\n"
		       "[Service]\n"
		       "Type=oneshot\n"
		       "RemainAfterExit=yes\n"
		       "Slice=-.slice\n"
		       "ExecStart=%2$s\n", slice, hook_command(slice, policy, require));
}
