// SPDX-License-Identifier: GPL-2.0
/* What the kernel says about each feature. It needs neither root nor the module. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"

const struct feature features[FEATURES] = {
#define FEATURE(id, symbol, name, arch, option, parameters, modes, fixed) \
	[id] = { name, parameters, #arch, #option, modes, fixed },
#include "../../module/features.h"
#undef FEATURE
};

void feature_status(int index, struct status *status)
{
	const struct feature *feature = &features[index];
	struct utsname host;
	char line[sizeof(status->reason)];

	if (read_line(line, sizeof(line), "/sys/module/%s/parameters/status", feature->parameters) &&
	    sscanf(line, "%15[^:]: %319[^\n]", status->state, status->reason) == 2)
		return;

	uname(&host);
	snprintf(status->state, sizeof(status->state), "absent");
	if (access("/sys/module", F_OK))
		snprintf(status->reason, sizeof(status->reason), "cannot tell: /sys is not mounted");
	else if (strcmp(host.machine, feature->arch))
		snprintf(status->reason, sizeof(status->reason), "it is for %s kernels only",
			 feature->arch);
	else
		snprintf(status->reason, sizeof(status->reason),
			 "not in this kernel; apply the %s patches and set CONFIG_%s=y",
			 feature->name, feature->option);
}

bool module_loaded(void)
{
	return !access(MODULE_DIR, F_OK);
}

void need_module(void)
{
	if (!module_loaded())
		errx(1, "the module is not loaded; as root, run 'modprobe spectune' (DKMS) or 'insmod spectune.ko' (make module)");
}

bool ibpb_always_on(void)
{
	char line[512];

	read_line(line, sizeof(line), "/sys/devices/system/cpu/vulnerabilities/spectre_v2");
	return strstr(line, "IBPB: always-on");
}
