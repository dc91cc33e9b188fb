/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_H
#define UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define VULNERABILITIES "/sys/devices/system/cpu/vulnerabilities/"

/* A file's text, less its last newline; "" if unreadable. Valid until the next call. */
const char *slurp(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns 0 or -errno. */
int spit(const char *path, const char *text);
/* The value of the first "key: value" line of a /proc file, or "". Like slurp(). */
const char *proc_field(const char *path, const char *key);
bool has_word(const char *text, const char *word);
bool cpu_flag(const char *flag);
bool boot_flag(const char *flag);

/* The speculation prctls. They return -errno on failure. */
int spec_set(unsigned long which, unsigned long value);
int spec_get(unsigned long which);

int pin(pid_t tid, int cpu);
/* The @n-th last CPU that the caller may use, or -1. */
int last_cpu(int n);
/* Zeroed, and shared with children. */
void *shared_memory(size_t size);
/* The child's exit status, or 128 + its signal. */
int reap(pid_t pid);
uint64_t now_ns(void);
/* A number below @limit, from a sequence that depends only on the seed. */
unsigned int random_below(uint64_t *state, unsigned int limit);
/* A number from the environment, for longer or replayed runs. */
unsigned long setting(const char *name, unsigned long fallback);
void become_nobody(void);
/* Take @cpu offline and back. Returns 0 or -errno. */
int cycle_cpu(int cpu);
/* The path of a file in the folder of this program. Like slurp(). */
const char *beside_me(const char *name);
/* Whether a feature is active, by its name under /sys/module. If not, say why. */
bool feature_active(const char *name);
/* Write or read a file under /sys/kernel/spectune, loading the module first. */
int tune(const char *file, const char *value);
const char *tuned(const char *file);
/* Load NAME.ko from the folder of this program. Returns 0 or -errno. */
int load_module(const char *name);

#endif
