/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_REQUEST_H
#define SYSTEM_REQUEST_H

#include "system/policy.h"
#include "system/unit.h"

struct request {
	struct policy policy;
	bool require;
};

struct request parse_request(int argc, char **argv, int usage_status);
struct policy policy_for(const struct request *request, const char *id);
bool seccomp_allows(const struct policy *policy, const char *id, const char *prefix);
bool have_file(const char *path);
int find_units(struct unit **units, char **names, struct unit (*find)(const char *name));
void reload_systemd(void);

#endif
