/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stddef.h>

/* Only the last column can be wrapped. */
enum alignment { ALIGN_LEFT, ALIGN_RIGHT, ALIGN_WRAPPED };

struct column {
	const char *title;
	enum alignment alignment;
	int least_width;
};

/* Set @columns, which end with an empty one, and leave the rest zero. */
struct table {
	const struct column *columns;
	const char **cells;
	size_t count, room;
};

/* One text for each column. Each is copied, and made visible(). */
void table_row(struct table *table, ...);
void table_print(const struct table *table);

#endif
