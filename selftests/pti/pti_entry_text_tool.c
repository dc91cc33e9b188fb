// SPDX-License-Identifier: GPL-2.0
/* Print the entry code, as patched at boot, in hexadecimal. */
#include <stdio.h>

#include "text.h"

int main(void)
{
	struct text text = read_text("__entry_text_start", "__entry_text_end");

	for (size_t i = 0; i < text.size; i++)
		printf("%02x%s", text.bytes[i], i % 32 == 31 ? "\n" : "");
	putchar('\n');
	return !text.size;
}
