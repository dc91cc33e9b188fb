/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_USAGE_H
#define BASE_USAGE_H

#define EXIT_USAGE	2

void usage(void);
void bad_usage(int status, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));
void bad_option(int status, int option, char **argv) __attribute__((noreturn));

#endif
