/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_SERVICE_H
#define SYSTEM_SERVICE_H

#include <stdbool.h>

/* The settings of a service that can keep a policy from its processes. */
struct service {
	const char *name;	/* a template stands for its instances */
	const char *session;	/* its PAMName=, if that moves it to a session's scope */
	const char *filter;	/* a setting that gives it a seccomp filter, if those force barriers */
	const char *parts;	/* the units that it stands for, if it runs nothing itself */
};

/*
 * Fill in what systemd says of each, by its name. With @refresh, systemd first reads any of
 * their files that have changed. False if it could not be asked.
 */
bool inspect_services(struct service *services, int count, bool refresh);

#endif
