/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A script is a schedule of real processes and threads, the actors. They run
 * under SCHED_FIFO and hand one turn around, so the order in which they reach
 * each CPU is known. The stage plays a script and counts barriers at the WRMSR.
 * The judge works out, from the documented rules alone, where they belong.
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "barriers.h"

#define MAX_STEPS	1024
#define MAX_ACTORS	128

enum op {
	RUN,
	SLEEP,		/* let the CPU go idle */
	SPIN,		/* stay on this CPU until the next turn, which is a RUN */
	SET_MODE,
	SET_DOMAIN,
	SET_LEGACY,	/* PR_SPEC_INDIRECT_BRANCH */
	NO_NEW_PRIVS,
	SECCOMP,	/* arg: the filter's flags */
	CHANGE,		/* arg: enum change */
	EXEC,		/* arg: enum program */
	BORROW_MM,	/* a kernel thread uses the mm of actor arg, which is next */
	EXIT,
	/* These create actor arg, which is next. */
	FORK,
	FORK_NEW_USER,
	VFORK,		/* the child ends in EXIT, and then the parent is next */
	THREAD,
};

/* Copies of the test itself. All but the first leave a KEEP_EXEC domain. */
enum program {
	PLAIN,
	UNREADABLE,
	FILE_CAPS,	/* AT_SECURE for anyone but root, though it grants nothing */
	PROGRAMS
};

enum change {
	/* These leave a domain. */
	ALL_UIDS,
	SAVED_UID,	/* which an exec changes back */
	FS_UID,
	ALL_GIDS,
	EFFECTIVE_GID,	/* so does this, under no_new_privs */
	GROUPS,
	PERMITTED_CAPS,
	USER_NAMESPACE,
	NEW_LABEL,	/* Smack's */
	UNDUMPABLE,
	/* These do not. */
	SAME_UID,
	SAME_GROUPS,
	SAME_LABEL,
	EFFECTIVE_CAPS,
	DUMPABLE,
	CHROOT,
};

struct step {
	int actor;
	enum op op;
	int arg;
	int cpu;		/* 0 or 1 */
	/* What the stage saw. */
	int ret, mode, domain;
	/* PR_SPEC_INDIRECT_BRANCH, as the step began and as it ended. */
	int legacy[2];
	/* Barriers on each CPU: since the last step, and during this one. */
	int before[2], during[2];
};

struct script {
	int length;
	struct step steps[MAX_STEPS];
};

/* Actor 0 takes the first step. Returns NULL, or why it cannot be played here. */
const char *play(struct script *script);

/* What the rules say of each actor. Only the judge writes it. */
struct world {
	int domains, actors;
	struct process {
		int domain, mode, sharing;
	} process[MAX_ACTORS];
	struct actor {
		struct process *process;
		bool alive, legacy, forced, no_new_privs, filtered, exec_leaves;
	} actor[MAX_ACTORS];
	struct cpu {
		struct actor *running;
		int length;
		struct label {
			int domain;
			bool in, out;
		} history[4 * MAX_STEPS];
	} cpu[2];
	struct step last;
	bool seccomp_forces;
	/* Without modes, spare barriers are allowed, and count for later steps. */
	bool spares;
};

void world_start(struct world *world);
/* Take a step, and fill in what the stage should see. */
void world_step(struct world *world, struct step *step);
/* Print how a script that was played broke the rules. Returns how often. */
int judge(const struct script *script);
int barriers_in(const struct script *script);

/* A random script. With @stock, it uses nothing that a stock kernel lacks. */
struct script *compose(uint64_t seed, bool stock);

/* For kselftest_harness.h: play the steps, and expect the judge to agree. */
#define PLAY_AND_JUDGE(script) do {					\
	const char *__why = play(script);				\
									\
	if (__why)							\
		SKIP(return, "%s", __why);				\
	EXPECT_EQ(0, judge(script));					\
} while (0)

#define SCRIPT(...) ({							\
	static struct script __script;					\
	const struct step __steps[] = { __VA_ARGS__ };			\
									\
	__script.length = ARRAY_SIZE(__steps);				\
	memcpy(__script.steps, __steps, sizeof(__steps));		\
	&__script;							\
})

#define ASSERT_ACTIVE() do {						\
	ASSERT_EQ(NULL, ibpb_modes_missing())				\
		TH_LOG("%s", ibpb_modes_missing());			\
	ASSERT_TRUE(ibpb_conditional());				\
} while (0)

#endif
