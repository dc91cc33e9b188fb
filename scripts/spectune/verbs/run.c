// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/features.h"
#include "system/policy.h"
#include "verbs/verbs.h"

/* As env(1) has them. */
#define EXIT_OURS		125
#define EXIT_CANNOT_EXEC	126
#define EXIT_NOT_FOUND		127

static int get(unsigned long which)
{
	return prctl(PR_GET_SPECULATION_CTRL, which, 0UL, 0UL, 0UL);
}

static const char *why_no_domain(void)
{
	int stock = get(PR_SPEC_INDIRECT_BRANCH), mode = get(PR_SPEC_IBPB_MODE);

	if (mode > 0 && (mode & PR_SPEC_IBPB_MODE_LOCK))
		return "the mode is locked; start the domain before whatever locked it";
	if (ibpb_always_on())
		return "IBPB is always-on; boot with spectre_v2_user=prctl";
	if (stock > 0 && (stock & (PR_SPEC_DISABLE | PR_SPEC_FORCE_DISABLE)))
		return "PR_SPEC_INDIRECT_BRANCH protection was inherited; have the parent stop using it, or give its seccomp filter SPEC_ALLOW";
	return NULL;
}

static void set(int feature, const char *what, unsigned long which, unsigned long value)
{
	struct status status;
	int error;

	if (!prctl(PR_SET_SPECULATION_CTRL, which, value, 0UL, 0UL))
		return;
	error = errno;

	if (error == EPERM && which == PR_SPEC_IBPB_DOMAIN && why_no_domain())
		errx(EXIT_OURS, "cannot %s: %s", what, why_no_domain());
	feature_status(feature, &status);
	if (strcmp(status.state, "active"))
		errx(EXIT_OURS, "cannot %s: %s is %s: %s", what, features[feature].name,
		     status.state, status.reason);
	errx(EXIT_OURS, "cannot %s: %s; a seccomp filter may forbid the prctl", what,
	     strerror(error));
}

static void take_cookie(void)
{
	int error;

	if (!prctl(PR_SCHED_CORE, PR_SCHED_CORE_CREATE, 0UL, 1UL /* the process */, 0UL))
		return;
	error = errno;

	/* Without siblings there is nobody to keep apart. */
	if (error == ENODEV || !smt_active())
		return;
	errx(EXIT_OURS, "cannot take a core-scheduling cookie: %s", error != EINVAL ?
	     strerror(error) : "the kernel lacks CONFIG_SCHED_CORE; set it, or turn SMT off");
}

static bool has_modes(void)
{
	return get(PR_SPEC_IBPB_MODE) >= 0 || (errno != ENODEV && errno != ENXIO);
}

/* It has both directions and no domains, so it gives at least what was asked. */
static void use_stock_prctl(const struct policy *policy)
{
	int state = get(PR_SPEC_INDIRECT_BRANCH);
	bool inherited = state > 0 && (state & PR_SPEC_DISABLE);
	bool forced = state > 0 && (state & PR_SPEC_FORCE_DISABLE);

	if (state == PR_SPEC_NOT_AFFECTED || forced || !(policy->mode & DIRECTIONS || inherited))
		return;
	if (!prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_INDIRECT_BRANCH,
		   policy->mode & PR_SPEC_IBPB_MODE_LOCK ? PR_SPEC_FORCE_DISABLE : PR_SPEC_DISABLE,
		   0UL, 0UL))
		return;
	errx(EXIT_OURS, "cannot fall back on PR_SPEC_DISABLE: %s", errno == EPERM ?
	     "the kernel's Spectre-v2 protection for processes is off; see spectre_v2_user=" :
	     strerror(errno));
}

static void use_prctls(const struct policy *policy)
{
	/* Naming a mode leaves a domain, and a lock forbids starting one. */
	if (policy->mode & DIRECTIONS) {
		int inherited = get(PR_SPEC_IBPB_MODE);

		set(IBPB, "set the IBPB mode", PR_SPEC_IBPB_MODE,
		    (policy->mode | (inherited > 0 ? inherited : 0)) & DIRECTIONS);
	}
	if (policy->domain)
		set(IBPB, "start a domain", PR_SPEC_IBPB_DOMAIN,
		    PR_SPEC_IBPB_DOMAIN_SHARED | PR_SPEC_IBPB_DOMAIN_KEEP_EXEC);
	if (policy->mode & PR_SPEC_IBPB_MODE_LOCK)
		set(IBPB, "lock the IBPB mode", PR_SPEC_IBPB_MODE, PR_SPEC_IBPB_MODE_LOCK);
}

static void join_named_domain(const struct policy *policy)
{
	struct policy modes = { .mode = policy->mode, .domain = true, .name = policy->name };
	struct refusal refusal;

	if (!give_policy(&modes, open_process(getpid()), &refusal))
		errx(EXIT_OURS, "cannot join %s: %s", visible(policy->name), refusal.why);
}

/* These change credentials before they start the container. */
static void warn_of_runtime(const char *program)
{
	static const char * const runtimes[] = { "runc", "crun", "podman", "bwrap" };

	for (size_t i = 0; i < sizeof(runtimes) / sizeof(*runtimes); i++) {
		if (!strcmp(basename(program), runtimes[i]))
			warnx("what %s starts will leave this domain; use --domain=NAME, or attach to its cgroup",
			      runtimes[i]);
	}
}

int command_run(int argc, char **argv)
{
	static const struct option options[] = {
		POLICY_OPTIONS,
		{ "fallback", no_argument, NULL, 'f' },
		{}
	};
	struct policy policy = {};
	bool fallback = false;
	int option;

	while ((option = getopt_long(argc, argv, "+:h", options, NULL)) != -1) {
		if (option == 'f')
			fallback = true;
		else
			policy_option(&policy, option, argv, EXIT_OURS);
	}
	if (optind == argc)
		bad_usage(EXIT_OURS, "name the program to run");

	if (policy.mark)
		set(BSE, "mark the program", PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE);
	if (policy.domain && !policy.name) {
		if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL))
			err(EXIT_OURS, "cannot set no_new_privs");
		warn_of_runtime(argv[optind]);
	}

	if (fallback && !has_modes())
		use_stock_prctl(&policy);
	else if (policy.name)
		join_named_domain(&policy);
	else
		use_prctls(&policy);
	if (policy.tag)
		take_cookie();

	restore_callers_settings();
	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXEC, "cannot run %s",
	    visible(argv[optind]));
}
