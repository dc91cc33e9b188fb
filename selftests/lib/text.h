/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's code as patched at boot, through /proc. Needs root. */
#ifndef TEXT_H
#define TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its size is 0 if it could not be read. */
struct text {
	uint64_t address;
	size_t size;
	unsigned char *bytes;
};

/* A symbol's address, or 0. */
uint64_t kernel_symbol(const char *name);
bool kernel_read(uint64_t address, void *buffer, size_t size);

/* From symbol @first to @last, or to the next one if that is NULL. */
struct text read_text(const char *first, const char *last);
/* Read once; a test does so before it forks its cases. */
const struct text *all_text(void);
/* Leave that empty, as it is for a user: reading it takes an emulator seconds. */
extern bool forgo_text;

/*
 * The address of the first match beyond @after, or 0. It may lie inside another
 * instruction, and kprobes then refuses it.
 */
uint64_t find_code(const struct text *text, uint64_t after, const char *code, size_t size);

#endif
