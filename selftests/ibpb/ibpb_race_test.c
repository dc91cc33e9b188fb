// SPDX-License-Identifier: GPL-2.0
/*
 * A clone that races SECCOMP_FILTER_FLAG_TSYNC must give its child the forced
 * mitigations along with the filter.
 *
 * clone() stores the pidfd after it has copied the task and before it copies
 * the filter. userfaultfd holds it at that store.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "changes.h"
#include "kselftest_harness.h"
#include "util.h"

#define PAGE	4096
#define FORCED	(PR_SPEC_PRCTL | PR_SPEC_FORCE_DISABLE)
#define ALLOWED	(PR_SPEC_PRCTL | PR_SPEC_ENABLE)

struct race {
	int uffd, *pidfd, filter_flags, which;
	/* What the child found. */
	int seccomp, state, done;
};

static void *filter_during_the_clone(void *arg)
{
	struct race *race = arg;
	struct uffdio_zeropage page = { { (unsigned long)race->pidfd, PAGE } };
	struct uffd_msg fault;

	if (read(race->uffd, &fault, sizeof(fault)) != sizeof(fault) ||
	    install_filter(SECCOMP_FILTER_FLAG_TSYNC | race->filter_flags) ||
	    ioctl(race->uffd, UFFDIO_ZEROPAGE, &page))
		err(1, "holding the clone");
	return NULL;
}

static int report(void *arg)
{
	struct race *race = arg;

	race->seccomp = prctl(PR_GET_SECCOMP, 0, 0, 0, 0);
	race->state = spec_get(race->which);
	__atomic_store_n(&race->done, 1, __ATOMIC_RELEASE);
	return 0;
}

static bool hold_back(struct race *race)
{
	struct uffdio_register page = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { UFFD_API };

	race->pidfd = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	page.range = (struct uffdio_range){ (unsigned long)race->pidfd, PAGE };
	race->uffd = syscall(SYS_userfaultfd, O_CLOEXEC);
	return race->uffd >= 0 && !ioctl(race->uffd, UFFDIO_API, &api) &&
	       !ioctl(race->uffd, UFFDIO_REGISTER, &page);
}

FIXTURE(race) {};
FIXTURE_SETUP(race) {}
FIXTURE_TEARDOWN(race) {}

struct call {
	int clone_flags, filter_flags, state;
};

FIXTURE_VARIANT(race) {
	struct call call;
};

#define CASE(name, ...) FIXTURE_VARIANT_ADD(race, name) { { __VA_ARGS__ } }

CASE(process, SIGCHLD, 0, FORCED);
CASE(thread, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, 0, FORCED);
CASE(spec_allow, SIGCHLD, SECCOMP_FILTER_FLAG_SPEC_ALLOW, ALLOWED);

static void run_race(struct __test_metadata *_metadata, const struct call *call, int which)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	struct race *race = shared_memory(sizeof(*race));
	pthread_t thread;

	race->which = which;
	race->filter_flags = call->filter_flags;
	if (!hold_back(race))
		SKIP(return, "needs root and userfaultfd");
	ASSERT_EQ(ALLOWED, spec_get(which));
	ASSERT_EQ(0, pthread_create(&thread, NULL, filter_during_the_clone, race));
	ASSERT_LT(0, clone(report, stack + sizeof(stack), CLONE_PIDFD | call->clone_flags,
			   race, race->pidfd));
	ASSERT_EQ(call->state, spec_get(which));

	while (!__atomic_load_n(&race->done, __ATOMIC_ACQUIRE))
		usleep(1000);
	ASSERT_EQ(SECCOMP_MODE_FILTER, race->seccomp);
	EXPECT_EQ(call->state, race->state)
		TH_LOG("the child has the filter, but not its parent's mitigation");
}

TEST_F(race, indirect_branch)
{
	if (!seccomp_forces_protection())
		SKIP(return, "needs spectre_v2_user=seccomp");
	run_race(_metadata, &variant->call, PR_SPEC_INDIRECT_BRANCH);
}

TEST_F(race, store_bypass)
{
	if (!strstr(slurp(VULNERABILITIES "spec_store_bypass"), "seccomp"))
		SKIP(return, "needs SSBD and spec_store_bypass_disable=seccomp");
	run_race(_metadata, &variant->call, PR_SPEC_STORE_BYPASS);
}

TEST_HARNESS_MAIN
