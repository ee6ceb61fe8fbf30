/* SPDX-License-Identifier: MIT */

#include "client/output/table.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define ELLIPSIS ".."

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += starts_character(*text);
	return count;
}

static char *skip_characters(char *text, size_t count)
{
	for (; *text; text++)
		if (starts_character(*text) && count-- == 0)
			break;
	return text;
}

/* Takes over the cell, which is NULL if memory ran out. */
static void append(struct table *table, char *cell)
{
	size_t *width = &table->widths[table->n_cells % table->n_columns];

	if (cell && table->n_cells == table->capacity) {
		char **cells = reallocarray(table->cells, 2 * table->capacity + 64, sizeof(*cells));

		if (cells) {
			table->cells = cells;
			table->capacity = 2 * table->capacity + 64;
		}
	}
	if (!cell || table->n_cells == table->capacity) {
		free(cell);
		table->failed = true;
		return;
	}
	*width = MAX(*width, count_characters(cell));
	table->cells[table->n_cells++] = cell;
}

struct table table_new(const char *headings)
{
	struct table table = {.n_columns = 1};

	for (const char *at = headings; *at; at++)
		table.n_columns += *at == '|';
	for (size_t i = 0; i < table.n_columns; i++) {
		const char *end = strchrnul(headings, '|');

		table.right[i] = *headings == '>';
		headings += table.right[i];
		append(&table, strndup(headings, end - headings));
		headings = end + 1;
	}
	return table;
}

void table_add(struct table *table, const char *format, ...)
{
	CLEANUP(free) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	append(table, text ? escaped_dup(text) : NULL);
}

void table_add_short(struct table *table, const char *text, size_t width)
{
	char *cell = escaped_dup(text);
	size_t length = cell ? count_characters(cell) : 0, kept = width - strlen(ELLIPSIS);

	if (length > width) {
		const char *tail = skip_characters(cell, length - kept / 2);
		char *gap = skip_characters(cell, kept - kept / 2);

		memmove(mempcpy(gap, ELLIPSIS, strlen(ELLIPSIS)), tail, strlen(tail) + 1);
	}
	append(table, cell);
}

void table_add_duration(struct table *table, uint64_t ns)
{
	append(table, strdup(ns ? format_duration(ns).text : "-"));
}

void table_add_count(struct table *table, uint64_t count)
{
	append(table, strdup(format_count(count).text));
}

int table_finish(struct table *table, FILE *out)
{
	size_t owed = 0; /* spaces, which no line should end in */

	for (size_t i = 0; i < table->n_cells && !table->failed && table_has_rows(table); i++) {
		size_t column = i % table->n_columns;
		size_t padding = table->widths[column] - count_characters(table->cells[i]);

		owed += table->right[column] ? padding : 0;
		if (*table->cells[i]) {
			fprintf(out, "%*s%s", (int)owed, "", table->cells[i]);
			owed = 0;
		}
		owed += (table->right[column] ? 0 : padding) + 2;
		if (column + 1 == table->n_columns) {
			fputc('\n', out);
			owed = 0;
		}
	}
	for (size_t i = 0; i < table->n_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	return table->failed ? log_no_memory() : 0;
}

struct short_text format_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100 * (double)part / (double)whole : 0;
	struct short_text out = {"<1%"};

	if (part == 0 || percent >= 0.5)
		snprintf(out.text, sizeof(out.text), "%.0f%%", percent + 1e-9);
	return out;
}
