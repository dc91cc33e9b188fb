// SPDX-License-Identifier: GPL-2.0
/* The settings of a service that can keep a policy from its processes. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "system/features.h"
#include "system/service.h"
#include "system/unit.h"

#define PAM_DEPTH_MAX	8

static const char * const filters[] = {
	"SystemCallFilter", "SystemCallArchitectures", "SystemCallLog",
	"RestrictAddressFamilies", "RestrictNamespaces", "RestrictRealtime",
	"RestrictSUIDSGID", "MemoryDenyWriteExecute", "LockPersonality", "PrivateDevices",
	"ProtectClock", "ProtectHostname", "ProtectKernelLogs", "ProtectKernelModules",
	"ProtectKernelTunables", NULL
};

static FILE *open_pam(const char *name)
{
	if (*name == '/')
		return fopen(name, "re");
	return fopen(text_of("/etc/pam.d/%s", name), "re") ?:
	       fopen(text_of("/usr/lib/pam.d/%s", name), "re");
}

/* pam_systemd has logind move the caller, before it runs the service's program. */
static bool opens_session(const char *name, int depth)
{
	FILE *file = open_pam(name) ?: depth ? NULL : open_pam("other");
	char line[1024], other[256];
	bool found = false;

	while (file && !found && depth < PAM_DEPTH_MAX && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "#")] = '\0';
		if (sscanf(line, " @include %255s", other) == 1 ||
		    sscanf(line, " session include %255s", other) == 1 ||
		    sscanf(line, " session substack %255s", other) == 1)
			found = opens_session(other, depth + 1);
		else
			found = strstr(line, "pam_systemd.so");
	}
	if (file)
		fclose(file);
	return found;
}

/* This is asked alone, as a command line can hold the empty line that ends a unit's answer. */
static bool runs_nothing(const char *name)
{
	const char *start = systemctl("show", "--value", "--property=ExecStart", "--", name, NULL);

	return start && (!start[strspn(start, "\n")] || strstr(start, "/bin/true ;") ||
			 strstr(start, "path=true ;"));
}

static void fill_in(struct service *service, const char *properties)
{
	const char *pam = unit_property(properties, "PAMName");
	const char *parts = unit_property(properties, "ConsistsOf");

	*service = (struct service){ service->name };
	/* A user's manager stays in user@.service. */
	if (*pam && strcmp(pam, "systemd-user") && opens_session(pam, 0))
		service->session = pam;
	if (*parts && runs_nothing(service->name))
		service->parts = parts;
	for (const char * const *key = filters; *key && !service->filter; key++) {
		const char *value = unit_property(properties, *key);

		/* A tilde alone is a deny list with nothing on it. */
		if (*value && strcmp(value, "no") && strcmp(value, "~"))
			service->filter = *key;
	}
}

bool inspect_services(struct service *services, int count, bool refresh)
{
	const char **argv = zeroed(count + 4, sizeof(*argv));
	bool filtered = seccomp_forces_barriers() && ibpb_conditional();
	const char *output;

	if (!count)
		return true;
	argv[0] = "systemctl";
	argv[1] = "show";
	argv[2] = "--property=NeedDaemonReload,PAMName,ConsistsOf";
	for (const char * const *key = filters; *key && filtered; key++)
		argv[2] = text_of("%s,%s", argv[2], *key);
	argv[3] = "--";
	for (int i = 0; i < count; i++) {
		const char *name = services[i].name, *at = strchr(name, '@');

		/* systemd will not describe a template itself. */
		argv[4 + i] = !at || strcmp(at, "@.service") ? name :
			      text_of("%.*s@spectune.service", (int)(at - name), name);
	}

	output = run_systemctl(argv);
	if (output && refresh && strstr(output, "NeedDaemonReload=yes"))
		output = systemctl("daemon-reload", NULL) ? run_systemctl(argv) : NULL;
	/* An empty line comes between one unit and the next. */
	for (int i = 0; output && i < count; i++) {
		const char *end = strstr(output, "\n\n") ?: strchr(output, '\0');

		fill_in(&services[i], text_of("\n%.*s", (int)(end - output), output));
		output = end + !!*end;
	}
	return output;
}
