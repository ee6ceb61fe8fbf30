/* SPDX-License-Identifier: MIT */
#pragma once

/* Columns that line up, with every cell made safe for a terminal. */

#include <stdint.h>

#include "base/macros.h"
#include "base/units.h"

#define MAX_COLUMNS 20

struct table {
	size_t n_columns, n_cells, capacity;
	bool right[MAX_COLUMNS];
	size_t widths[MAX_COLUMNS];
	size_t least_widths[MAX_COLUMNS]; /* to which a column may be shortened */
	char **cells;
	bool failed;
};

/* The headings are divided by '|'. One that starts with '>' is aligned to the right. */
struct table table_new(const char *headings);
/* The next cell, row by row. */
PRINTF_LIKE(2, 3) void table_add(struct table *table, const char *format, ...);
/* Text that may lose its middle, down to this many characters, if the terminal is too narrow. */
void table_add_short(struct table *table, const char *text, size_t width);
void table_add_duration(struct table *table, uint64_t ns);
void table_add_count(struct table *table, uint64_t count);

static inline bool table_has_rows(const struct table *table)
{
	return table->n_cells > table->n_columns;
}

/* Prints it, unless it has no rows, and frees it. Logs a lack of memory. */
int table_finish(struct table *table, FILE *out);

/* "71%", or "<1%" for a part that is small but there. */
struct short_text format_share(uint64_t part, uint64_t whole);
