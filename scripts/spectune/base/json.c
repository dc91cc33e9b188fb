// SPDX-License-Identifier: GPL-2.0
/* The benchmark uses this too. */
#include <stdio.h>

#include "base/json.h"

int utf8_length(const unsigned char *c)
{
	int length = *c < 0xc2 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : *c < 0xf5 ? 4 : 0;

	for (int i = 1; i < length; i++) {
		if ((c[i] & 0xc0) != 0x80)
			return 0;
	}
	/* Overlong forms, surrogates, and beyond U+10FFFF. */
	if ((*c == 0xe0 && c[1] < 0xa0) || (*c == 0xed && c[1] > 0x9f) ||
	    (*c == 0xf0 && c[1] < 0x90) || (*c == 0xf4 && c[1] > 0x8f))
		return 0;
	return length;
}

void print_json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *c = (const void *)text; *c; c++) {
		int length = utf8_length(c);

		if (length) {
			fwrite(c, 1, length, stdout);
			c += length - 1;
		} else if (*c < ' ' || *c > '~') {
			printf("\\u%04x", *c < 0x80 ? *c : 0xfffd);
		} else {
			printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
		}
	}
	putchar('"');
}
