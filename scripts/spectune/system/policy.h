/* SPDX-License-Identifier: GPL-2.0 */
#ifndef POLICY_H
#define POLICY_H

#include <getopt.h>
#include <stdbool.h>
#include <sys/types.h>

#include <spectune.h>

#define DIRECTIONS	(PR_SPEC_IBPB_MODE_SANDBOX | PR_SPEC_IBPB_MODE_PROTECT)
#define DOMAIN_NAME_MAX	255

#define POLICY_OPTIONS					\
	{ "protect", no_argument, NULL, 'p' },		\
	{ "sandbox", no_argument, NULL, 's' },		\
	{ "domain", optional_argument, NULL, 'd' },	\
	{ "lock", no_argument, NULL, 'l' },		\
	{ "untrusted", no_argument, NULL, 'u' },	\
	{ "help", no_argument, NULL, 'h' }

struct policy {
	int mode;		/* PR_SPEC_IBPB_MODE's bits */
	bool domain;
	const char *name;	/* NULL for a bare --domain */
	bool tag;		/* --untrusted on x86 */
	bool mark;		/* --untrusted on arm64 */
};

/* For what getopt_long() returns beyond a command's own options. */
void policy_option(struct policy *policy, int option, char **argv, int usage_status);
bool policy_empty(const struct policy *policy);
/* NULL if @name can be a domain's. */
const char *bad_domain_name(const char *name);

/* The kernel's file for a target's policy. If it is not open, @error says why. */
struct handle {
	int fd, error;
};

struct handle open_cgroup(const char *directory);
struct handle open_process(pid_t pid);

struct refusal {
	const char *what, *why;
};

/*
 * Give all of @policy, whose domain must have a name, or none of it. On failure,
 * the part that was refused is taken out of @policy, so that the rest can be tried.
 */
bool give_policy(struct policy *policy, struct handle handle, struct refusal *refusal);
/* Give what can be given, and print the rest after @prefix. True if that was all. */
bool give_most(struct policy policy, const char *cgroup, const char *prefix);
/* Whatever enters later gets nothing. */
void withdraw_policy(const char *cgroup);

#endif
