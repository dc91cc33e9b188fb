// SPDX-License-Identifier: GPL-2.0
/* A policy: its options, and giving it to a cgroup or to another process. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/features.h"
#include "system/policy.h"

const char *bad_domain_name(const char *name)
{
	if (!*name)
		return "it is empty";
	if (strlen(name) > DOMAIN_NAME_MAX)
		return "it is longer than 255 bytes";
	for (const unsigned char *c = (const void *)name; *c; c += utf8_length(c) ?: 1) {
		if (*c < ' ' || *c == 0x7f)
			return "it has a control character";
		if (*c > 0x7f && !utf8_length(c))
			return "it is not UTF-8";
	}
	return NULL;
}

void policy_option(struct policy *policy, int option, char **argv, int usage_status)
{
	switch (option) {
	case 'p':
		policy->mode |= PR_SPEC_IBPB_MODE_PROTECT;
		break;
	case 's':
		policy->mode |= PR_SPEC_IBPB_MODE_SANDBOX;
		break;
	case 'l':
		policy->mode |= PR_SPEC_IBPB_MODE_LOCK;
		break;
	case 'd':
		if (optarg && bad_domain_name(optarg))
			bad_usage(usage_status, "bad domain name: %s", bad_domain_name(optarg));
		if (policy->domain && strcmp(policy->name ?: "", optarg ?: ""))
			bad_usage(usage_status, "a process can be in only one domain");
		policy->domain = true;
		policy->name = optarg;
		break;
	case 'u':
		if (on_arm64()) {
			policy->mark = true;
		} else {
			policy->mode |= PR_SPEC_IBPB_MODE_SANDBOX | PR_SPEC_IBPB_MODE_LOCK;
			policy->tag = true;
		}
		break;
	default:
		bad_option(usage_status, option, argv);
	}
}

bool policy_empty(const struct policy *policy)
{
	return !policy->mode && !policy->domain && !policy->tag && !policy->mark;
}

static struct handle open_handle(const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	return (struct handle){ fd, fd < 0 ? errno : 0 };
}

struct handle open_cgroup(const char *directory)
{
	return open_handle(text_of("%s/%s", directory,
				   on_arm64() ? "spectre_bse.marked" : "ibpb.policy"));
}

struct handle open_process(pid_t pid)
{
	return open_handle(text_of("/proc/%d/%s", pid, on_arm64() ? "spectre_bse" : "ibpb"));
}

static int write_line(struct handle handle, const char *line)
{
	return handle.error ?: write(handle.fd, line, strlen(line)) < 0 ? errno : 0;
}

static const char *line_for(const struct policy *policy)
{
	if (policy->mark)
		return "1\n";
	return text_of("%s%s%s%s%s%s\n",
		       policy->mode & PR_SPEC_IBPB_MODE_PROTECT ? "protect " : "",
		       policy->mode & PR_SPEC_IBPB_MODE_SANDBOX ? "sandbox " : "",
		       policy->mode & PR_SPEC_IBPB_MODE_LOCK ? "lock " : "",
		       policy->tag ? "tag " : "", policy->domain ? "domain=" : "",
		       policy->domain ? policy->name : "");
}

static const char *why_not(int feature, int error)
{
	struct status status;

	feature_status(feature, &status);
	if (strcmp(status.state, "active"))
		return text_of("%s is %s: %s", features[feature].name, status.state, status.reason);
	switch (error) {
	case ENOENT:
		return "the target has gone, or this kernel's patches are too old to have policies";
	case EACCES:
	case EPERM:
		return "that needs root, outside any container";
	case EBUSY:
		return "the process, or an ancestor, has asked for protection of its own";
	default:
		return strerror(error);
	}
}

bool give_policy(struct policy *policy, struct handle handle, struct refusal *refusal)
{
	bool modes = policy->mode || policy->domain;
	int error = on_arm64() && modes ? ENXIO : write_line(handle, line_for(policy));

	/* Without siblings there is nobody to keep apart. */
	if (error == ENODEV && !smt_active()) {
		policy->tag = false;
		error = write_line(handle, line_for(policy));
	}
	if (!error)
		return true;

	if (error == ENODEV) {
		*refusal = (struct refusal){ "a core-scheduling cookie",
			"the kernel lacks CONFIG_SCHED_CORE; set it, or turn SMT off" };
		policy->tag = false;
	} else if (error == EPERM && policy->domain && ibpb_always_on() && !geteuid()) {
		*refusal = (struct refusal){ "its domain",
			"IBPB is always-on; boot with spectre_v2_user=prctl" };
		policy->domain = false;
	} else if (error == ENXIO && modes) {
		*refusal = (struct refusal){ policy->domain ? "its IBPB mode and domain" :
					     "its IBPB mode", why_not(IBPB, error) };
		policy->mode = 0;
		policy->domain = false;
	} else {
		*refusal = (struct refusal){ policy->mark ? "the Spectre-BSE mark" : "its policy",
					     why_not(policy->mark ? BSE : IBPB, error) };
		*policy = (struct policy){};
	}
	return false;
}

bool give_most(struct policy policy, const char *cgroup, const char *prefix)
{
	struct handle handle = open_cgroup(cgroup);
	struct refusal refusal;
	bool whole = true;

	while (!policy_empty(&policy) && !give_policy(&policy, handle, &refusal)) {
		warnx("%s %s: %s", prefix, refusal.what, refusal.why);
		whole = false;
	}
	close(handle.fd);
	return whole;
}

void withdraw_policy(const char *cgroup)
{
	struct handle handle = open_cgroup(cgroup);
	int error = write_line(handle, on_arm64() ? "0\n" : "none\n");

	if (error && error != ENOENT)
		errx(1, "cannot take the policy from %s: %s", visible(cgroup), strerror(error));
	close(handle.fd);
}
