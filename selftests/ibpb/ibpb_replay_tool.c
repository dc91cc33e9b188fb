// SPDX-License-Identifier: GPL-2.0
/*
 * Play random schedules that use only the stock interface, and print what each
 * step saw, so that two kernels can be compared. SEED and SEEDS choose them.
 */
#include <err.h>
#include <stdio.h>

#include "script.h"
#include "util.h"

static const char *name_of(enum op op)
{
	static const char * const names[] = {
		[SPIN] = "spin", [SET_LEGACY] = "prctl", [SECCOMP] = "seccomp",
		[EXEC] = "exec", [FORK] = "fork", [THREAD] = "thread",
	};

	return names[op] ?: "other";
}

static bool protected(int legacy)
{
	return legacy & (PR_SPEC_DISABLE | PR_SPEC_FORCE_DISABLE);
}

int main(void)
{
	unsigned long first = setting("SEED", 1), seeds = setting("SEEDS", 20);

	if (!ibpb_conditional())
		errx(1, "IBPB is not conditional");
	if (load_module("borrow_mm_kmod"))
		errx(1, "needs root and borrow_mm_kmod.ko");

	printf("modes %s\n", ibpb_modes_missing() ?: "are in use");
	for (unsigned long seed = first; seed < first + seeds; seed++) {
		struct script *script = compose(seed, STOCK);
		const char *obstacle;

		/* The actors are forked from this process. */
		fflush(stdout);
		obstacle = play(script);
		if (obstacle)
			errx(1, "%s", obstacle);
		for (struct step *s = script->steps; s < script->steps + script->length; s++)
			printf("step %lu %d %s %d %d %d %d %d %d %d %d %d\n", seed, s->actor,
			       name_of(s->op), s->arg, s->cpu, s->ret, protected(s->legacy[0]),
			       protected(s->legacy[1]), s->before[0], s->before[1],
			       s->during[0], s->during[1]);
	}
	return 0;
}
