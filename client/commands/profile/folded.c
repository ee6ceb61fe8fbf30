/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/clock.h"
#include "client/commands/profile/files.h"

struct line {
	char *text;
	uint64_t ns;
};

/* The format has no escapes. */
static void put_name(struct bytes *text, const char *name)
{
	if (text->size > 0)
		bytes_put(text, ";", 1);
	for (const char *at = *name ? name : "?"; *at; at++)
		bytes_put(text,
			  *at == ';'                            ? ":"
			  : (uint8_t)*at < ' ' || *at == '\x7f' ? "?"
								: at,
			  1);
}

/* The caller frees it. NULL without memory. */
static char *fold(const struct profile_view *view, const struct profile_row *row)
{
	const struct short_text state = profile_view_state_frame(view, row);
	CLEANUP(bytes_done) struct bytes text = {};

	put_name(&text, row->thread);
	for (size_t i = row->n_frames; i-- > 0;)
		put_name(&text, view->profile->rows.frames[row->frames[i]].function);
	if (*state.text)
		put_name(&text, state.text);
	bytes_put(&text, "", 1);
	return text.failed ? NULL : (char *)TAKE(text.data);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

static void print_lines(struct line *lines, size_t count, FILE *out)
{
	uint64_t ns = 0;

	qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++) {
		ns = add_times_up(ns, lines[i].ns);
		if (i + 1 < count && compare_lines(&lines[i], &lines[i + 1]) == 0)
			continue;
		if (ns >= NS_PER_US / 2)
			fprintf(out, "%s %" PRIu64 "\n", lines[i].text,
				add_times_up(ns, NS_PER_US / 2) / NS_PER_US);
		ns = 0;
	}
}

int write_folded(const struct profile_view *view, FILE *out)
{
	const struct profile_rows *rows = &view->profile->rows;
	CLEANUP(free) struct line *lines = calloc(rows->count + 1, sizeof(*lines));
	size_t count = 0;
	bool is_whole;

	for (; lines && count < rows->count && (lines[count].text = fold(view, rows->list[count]));
	     count++)
		lines[count].ns = rows->list[count]->ns;
	is_whole = lines && count == rows->count;
	if (is_whole)
		print_lines(lines, count, out);
	while (count > 0)
		free(lines[--count].text);
	return is_whole ? 0 : -ENOMEM;
}
