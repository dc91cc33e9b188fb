// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/usage.h"
#include "system/features.h"
#include "verbs/verbs.h"

struct setting {
	int feature;		/* -1 for the module's own */
	char path[64];
	const char *values;
};

static struct setting find_setting(const char *name)
{
	if (!strcmp(name, "stats"))
		return (struct setting){ -1, MODULE_DIR "/stats_enabled", "on or off" };
	if (!strcmp(name, "pti/max_pages"))
		return (struct setting){ PTI, MODULE_DIR "/pti/max_pages", "1 to 64" };

	for (int i = 0; i < FEATURES; i++) {
		struct setting setting = { i, "", features[i].modes };

		if (strcmp(name, features[i].name))
			continue;
		if (!features[i].modes)
			errx(1, "%s cannot be set at run time; %s", name, features[i].fixed);
		snprintf(setting.path, sizeof(setting.path), MODULE_DIR "/%s/mode", name);
		return setting;
	}
	bad_usage(EXIT_USAGE, "unknown setting '%s'; choose pti, pti/max_pages, ht-protect or stats",
		  name);
}

int command_set(int argc, char **argv)
{
	struct status status = {};
	struct setting setting;
	const char *name, *value;
	int fd;

	if (argc == 2 && (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help"))) {
		usage();
		return 0;
	}
	if (argc != 3)
		bad_usage(EXIT_USAGE, "set takes a feature and a value");
	name = argv[1];
	value = argv[2];

	setting = find_setting(name);
	if (setting.feature >= 0)
		feature_status(setting.feature, &status);
	if (!strcmp(status.state, "absent"))
		errx(1, "cannot set %s: %s", name, status.reason);
	need_module();

	fd = open(setting.path, O_WRONLY);
	if (fd < 0 && errno == EACCES)
		errx(1, "cannot set %s: only root may", name);
	if (fd < 0)
		err(1, "%s", setting.path);
	/* An empty write would succeed without reaching the module. */
	if (dprintf(fd, "%s\n", value) > 0)
		return 0;

	switch (errno) {
	case EINVAL:
		errx(1, "%s takes %s, not '%s'", name, setting.values, visible(value));
	case ENXIO:
		errx(1, "cannot set %s to %s: %s", name, visible(value), status.reason);
	case EPERM:
		errx(1, "cannot weaken %s under kernel lockdown; use its boot flag", name);
	case EOPNOTSUPP:
		errx(1, "counters need a kernel with CONFIG_TRACEPOINTS; set CONFIG_FTRACE=y");
	default:
		err(1, "%s", setting.path);
	}
}
