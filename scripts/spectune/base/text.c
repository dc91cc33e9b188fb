// SPDX-License-Identifier: GPL-2.0
/* Read one-line files, and handle text that users control. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define WIDTH	79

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

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		err(1, NULL);
	va_end(args);
	return text;
}

void *resized(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count, size);
	if (!array)
		err(1, NULL);
	return array;
}

void *zeroed(size_t count, size_t size)
{
	void *array = calloc(count + 1, size);

	if (!array)
		err(1, NULL);
	return array;
}

void print_wrapped(const char *text, int indent)
{
	for (int column = indent; *text; text += strspn(text, " ")) {
		int length = strcspn(text, " ");

		if (column > indent && column + 1 + length > WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		else if (column > indent)
			column += printf(" ");
		column += printf("%.*s", length, text);
		text += length;
	}
	putchar('\n');
}

/* Nothing that a terminal would act on. */
char *visible(const char *text)
{
	char *shown = resized(NULL, strlen(text) + 1, 4), *end = shown;

	*end = '\0';
	for (const unsigned char *c = (const void *)text; *c; c++)
		end += sprintf(end, *c < ' ' || *c > '~' || *c == '\\' ? "\\x%02x" : "%c", *c);
	return shown;
}

int parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	return *end || number <= 0 || number > INT_MAX ? 0 : number;
}
