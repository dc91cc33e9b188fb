// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <spectune.h>

#include "command.h"

/* As env(1) has them. */
#define EXIT_OURS		125
#define EXIT_CANNOT_EXEC	126
#define EXIT_NOT_FOUND		127

#define DIRECTIONS (PR_SPEC_IBPB_MODE_SANDBOX | PR_SPEC_IBPB_MODE_PROTECT)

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
	char smt[8];
	int error;

	if (!prctl(PR_SCHED_CORE, PR_SCHED_CORE_CREATE, 0UL, 1UL /* the process */, 0UL))
		return;
	error = errno;

	/* Without siblings there is nobody to keep apart. */
	read_line(smt, sizeof(smt), "/sys/devices/system/cpu/smt/active");
	if (error == ENODEV || !strcmp(smt, "0"))
		return;
	errx(EXIT_OURS, "cannot take a core-scheduling cookie: %s", error != EINVAL ?
	     strerror(error) : "the kernel lacks CONFIG_SCHED_CORE; set it, or turn SMT off");
}

static bool on_arm64(void)
{
#ifdef __aarch64__
	return true;
#else
	return false;
#endif
}

int command_run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "protect", no_argument, NULL, 'p' },
		{ "sandbox", no_argument, NULL, 's' },
		{ "domain", no_argument, NULL, 'd' },
		{ "lock", no_argument, NULL, 'l' },
		{ "untrusted", no_argument, NULL, 'u' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool domain = false, lock = false, untrusted = false;
	int option, mode = 0;

	while ((option = getopt_long(argc, argv, "+:h", options, NULL)) != -1) {
		if (option == 'p')
			mode |= PR_SPEC_IBPB_MODE_PROTECT;
		else if (option == 's')
			mode |= PR_SPEC_IBPB_MODE_SANDBOX;
		else if (option == 'd')
			domain = true;
		else if (option == 'l')
			lock = true;
		else if (option == 'u')
			untrusted = true;
		else
			bad_option(EXIT_OURS, option, argv);
	}
	if (optind == argc)
		bad_usage(EXIT_OURS, "name the program to run");

	if (untrusted && on_arm64()) {
		set(BSE, "mark the program", PR_SPEC_BSE, PR_SPEC_FORCE_DISABLE);
	} else if (untrusted) {
		mode |= PR_SPEC_IBPB_MODE_SANDBOX;
		lock = true;
	}

	/* Naming a mode leaves a domain, and a lock forbids starting one. */
	if (mode) {
		int inherited = get(PR_SPEC_IBPB_MODE);

		set(IBPB, "set the IBPB mode", PR_SPEC_IBPB_MODE,
		    mode | (inherited > 0 ? inherited & DIRECTIONS : 0));
	}
	if (domain) {
		if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL))
			err(EXIT_OURS, "cannot set no_new_privs");
		set(IBPB, "start a domain", PR_SPEC_IBPB_DOMAIN,
		    PR_SPEC_IBPB_DOMAIN_SHARED | PR_SPEC_IBPB_DOMAIN_KEEP_EXEC);
	}
	if (lock)
		set(IBPB, "lock the IBPB mode", PR_SPEC_IBPB_MODE, PR_SPEC_IBPB_MODE_LOCK);
	if (untrusted && !on_arm64())
		take_cookie();

	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXEC, "cannot run %s", argv[optind]);
}
