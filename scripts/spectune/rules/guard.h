/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RULES_GUARD_H
#define RULES_GUARD_H

#include "rules/shortfall.h"

/*
 * A guard is a drop-in which asserts that a token exists under /run. PID 1 tests that
 * itself, so no process runs, and a unit does not start if the rules were never loaded.
 */
struct guard {
	const char *name;	/* of its drop-in folder, less ".d" */
	bool held;		/* it gets no token */
};

struct guards {
	struct guard *list;	/* by name */
	int count;
};

struct guards guards_for(const struct rules *rules, const struct shortfalls *shortfalls);
/* Can a guard hold back this unit, or all that match this pattern? */
bool can_be_held(const char *pattern);
/* Will the next boot find this guard as it was written? */
bool has_guard(const char *name);

/* Each of these returns whether anything changed. */

/* Give the guards their tokens, or take them away. */
bool set_tokens(const struct guards *guards);
/* Let units start whose guards are left from rules that have gone. */
bool release_stale_guards(const struct guards *guards);
/* Make the guards in ROOT/etc those that are wanted. */
bool write_guards(const char *root, const struct guards *guards);
/* While /etc cannot be changed: until the next boot, hold back units that have no guard. */
bool write_runtime_guards(const struct guards *guards);
/* After systemd has read the files. */
void remove_stale_tokens(const struct guards *guards);

#endif
