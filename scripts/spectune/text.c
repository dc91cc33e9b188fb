// SPDX-License-Identifier: GPL-2.0
/* Read one-line files, and print text that users control. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

bool read_line(char *line, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	FILE *file;
	bool ok;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	line[0] = '\0';
	file = fopen(path, "r");
	if (!file)
		return false;
	errno = ENODATA;
	ok = fgets(line, size, file);
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return ok;
}

/* Nothing that a terminal would act on. */
void print_visible(const char *text)
{
	for (const unsigned char *c = (const void *)text; *c; c++)
		printf(*c < ' ' || *c > '~' || *c == '\\' ? "\\x%02x" : "%c", *c);
}
