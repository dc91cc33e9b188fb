// SPDX-License-Identifier: GPL-2.0
/* Columns that are as wide as their widest text. */
#include <stdarg.h>
#include <stdio.h>

#include "base/table.h"
#include "base/text.h"

#define GAP	2

static int count_columns(const struct table *table)
{
	int count = 0;

	while (table->columns[count].title)
		count++;
	return count;
}

void table_row(struct table *table, ...)
{
	int columns = count_columns(table);
	va_list args;

	if (table->count == table->room) {
		table->room = 2 * table->room ?: (size_t)columns;
		table->cells = resized(table->cells, table->room, sizeof(*table->cells));
	}
	va_start(args, table);
	while (columns--)
		table->cells[table->count++] = visible(va_arg(args, const char *));
	va_end(args);
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void print_row(const struct table *table, const char **cells, const int *widths)
{
	int start = 0, cursor = 0;

	/* Spaces are printed only before a text, so that no line ends with one. */
	for (int i = 0; table->columns[i].title; start += widths[i++] + GAP) {
		enum alignment alignment = table->columns[i].alignment;
		int width = width_of(cells[i]);
		int at = alignment == ALIGN_RIGHT ? start + widths[i] - width : start;

		if (!width)
			continue;
		printf("%*s", at - cursor, "");
		if (alignment == ALIGN_WRAPPED)
			return print_wrapped(cells[i], at);
		fputs(cells[i], stdout);
		cursor = at + width;
	}
	putchar('\n');
}

void table_print(const struct table *table)
{
	int columns = count_columns(table), *widths = zeroed(columns, sizeof(*widths));
	const char **titles = zeroed(columns, sizeof(*titles));

	for (int i = 0; i < columns; i++) {
		titles[i] = table->columns[i].title;
		widths[i] = width_of(titles[i]);
		if (widths[i] < table->columns[i].least_width)
			widths[i] = table->columns[i].least_width;
		for (size_t cell = i; cell < table->count; cell += columns) {
			if (widths[i] < width_of(table->cells[cell]))
				widths[i] = width_of(table->cells[cell]);
		}
	}
	print_row(table, titles, widths);
	for (size_t cell = 0; cell < table->count; cell += columns)
		print_row(table, table->cells + cell, widths);
}
