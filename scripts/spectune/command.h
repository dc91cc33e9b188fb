/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "json.h"

#define MODULE_DIR	"/sys/kernel/spectune"
#define CGROUP_DIR	"/sys/fs/cgroup"
#define JSON_FORMAT	1
#define EXIT_USAGE	2

enum {
#define FEATURE(id, ...) id,
#include "../../module/features.h"
#undef FEATURE
	FEATURES
};

struct feature {
	const char *name;
	const char *parameters;	/* its folder under /sys/module */
	const char *arch;
	const char *option;
	const char *modes;	/* the values that `set` takes, if any */
	const char *fixed;	/* otherwise, how to change it */
};

struct status {
	char state[16];
	char reason[320];
};

extern const struct feature features[FEATURES];

void feature_status(int feature, struct status *status);
bool module_loaded(void);
void need_module(void);
bool ibpb_always_on(void);
bool ibpb_conditional(void);
bool seccomp_forces_barriers(void);
bool smt_active(void);
bool on_arm64(void);

/* Read a file's first line. On failure it is empty, and errno says why. */
bool read_line(char *line, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* These exit when memory runs out. The command is brief, and frees nothing. */
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *resized(void *array, size_t count, size_t size);
void *zeroed(size_t count, size_t size);
char *visible(const char *text);
/* The cursor is in column @indent already. */
void print_wrapped(const char *text, int indent);
/* 0 if @text is not a positive number. */
int parse_number(const char *text);
void usage(void);
void bad_usage(int status, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));
void bad_option(int status, int option, char **argv) __attribute__((noreturn));

void describe_process(pid_t pid, bool json);

int command_advise(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_disable(int argc, char **argv);
int command_enable(int argc, char **argv);
int command_hook(int argc, char **argv);
int command_pairs(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_run(int argc, char **argv);
int command_set(int argc, char **argv);
int command_stats(int argc, char **argv);
int command_status(int argc, char **argv);

#endif
