/* SPDX-License-Identifier: MIT */

#include "client/output/table.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define ELLIPSIS ".."
#define GUTTER 2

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
static void append_cell(struct table *table, char *cell, size_t least_width)
{
	size_t column = table->n_cells % table->n_columns, width;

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
	width = count_characters(cell);
	table->widths[column] = MAX(table->widths[column], width);
	table->least_widths[column] = MAX(table->least_widths[column], MIN(width, least_width));
	table->cells[table->n_cells++] = cell;
}

static void append(struct table *table, char *cell)
{
	append_cell(table, cell, SIZE_MAX);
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
	append_cell(table, escaped_dup(text), width);
}

void table_add_duration(struct table *table, uint64_t ns)
{
	append(table, strdup(ns ? format_duration(ns).text : "-"));
}

void table_add_count(struct table *table, uint64_t count)
{
	append(table, strdup(format_count(count).text));
}

/* As for ps and systemctl, a pipe or a file has room for anything. */
static size_t terminal_width(void)
{
	struct winsize size = {};
	int64_t columns;

	if (parse_integer(getenv("COLUMNS") ?: "", &columns) >= 0 && columns > 0)
		return columns;
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: SIZE_MAX;
}

/* Takes each character from the column that has the most to spare. */
static void fit_columns(struct table *table, size_t room)
{
	size_t *widths = table->widths, *least = table->least_widths;
	size_t total = GUTTER * (table->n_columns - 1);

	for (size_t i = 0; i < table->n_columns; i++)
		total += widths[i];
	for (; total > room; total--) {
		size_t widest = 0;

		for (size_t i = 1; i < table->n_columns; i++)
			if (widths[i] - least[i] > widths[widest] - least[widest])
				widest = i;
		if (widths[widest] == least[widest])
			return;
		widths[widest]--;
	}
}

/* Returns how many characters are left. */
static size_t shorten(char *cell, size_t width)
{
	size_t length = count_characters(cell), kept = width - strlen(ELLIPSIS);
	const char *tail;

	if (length <= width)
		return length;
	tail = skip_characters(cell, length - kept / 2);
	memmove(mempcpy(skip_characters(cell, kept - kept / 2), ELLIPSIS, strlen(ELLIPSIS)), tail,
		strlen(tail) + 1);
	return width;
}

int table_finish(struct table *table, FILE *out)
{
	size_t owed = 0; /* spaces, which no line should end in */

	fit_columns(table, terminal_width());
	for (size_t i = 0; i < table->n_cells && !table->failed && table_has_rows(table); i++) {
		size_t column = i % table->n_columns;
		size_t padding =
			table->widths[column] - shorten(table->cells[i], table->widths[column]);

		owed += table->right[column] ? padding : 0;
		if (*table->cells[i]) {
			fprintf(out, "%*s%s", (int)owed, "", table->cells[i]);
			owed = 0;
		}
		owed += (table->right[column] ? 0 : padding) + GUTTER;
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
