// SPDX-License-Identifier: GPL-2.0
/* Read one-line files, and handle text that users control. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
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

/* The bytes of the character at @c, or 0 if it is none, or would move or reorder text. */
static int printable_length(const unsigned char *c)
{
	int length = utf8_length(c);
	unsigned int code = *c & (0x7f >> length);

	if (!length)
		return *c >= ' ' && *c <= '~';
	for (int i = 1; i < length; i++)
		code = code << 6 | (c[i] & 0x3f);
	/* C1, and Unicode's separators of lines and controls of direction. */
	if (code < 0xa0 || code == 0x61c || code == 0x200e || code == 0x200f ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return 0;
	return length;
}

char *visible(const char *text)
{
	char *shown = zeroed(strlen(text), 4), *end = shown;

	for (const unsigned char *c = (const void *)text; *c;) {
		int length = printable_length(c);

		if (length)
			end = mempcpy(end, c, length);
		else
			end += sprintf(end, "\\x%02x", *c);
		c += length ?: 1;
	}
	return shown;
}

char *shell_word(const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
	/* Only $'...' can hold a control character without being one. */
	bool escaped = strcmp(visible(text), text);
	char *word = zeroed(strlen(text), 4), *end = word;

	if (*text && !text[strspn(text, plain)])
		return text_of("%s", text);
	for (const unsigned char *c = (const void *)text; *c; c++) {
		if (escaped && (*c < ' ' || *c > '~' || *c == '\\' || *c == '\''))
			end += sprintf(end, "\\%03o", *c);
		else
			end += sprintf(end, *c == '\'' ? "'\\''" : "%c", *c);
	}
	return text_of("%s'%s'", escaped ? "$" : "", word);
}

int parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	return *end || number <= 0 || number > INT_MAX ? 0 : number;
}
