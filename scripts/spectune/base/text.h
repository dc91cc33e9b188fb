/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Read a file's first line. On failure it is empty, and errno says why. */
bool read_line(char *line, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* These exit when memory runs out. The command is brief, and frees nothing. */
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *resized(void *array, size_t count, size_t size);
void *zeroed(size_t count, size_t size);
/*
 * With \xHH for each byte that a terminal would act on. A backslash stays as it
 * is, so that the name of a unit can be copied.
 */
char *visible(const char *text);
/* As one word for a shell, which is also safe to print. */
char *shell_word(const char *text);
/* The cursor is in column @indent already. */
void print_wrapped(const char *text, int indent);
/* 0 if @text is not a positive number. */
int parse_number(const char *text);

#endif
