/* SPDX-License-Identifier: MIT */

#include "client/commands/diff/moment.h"

#include <fnmatch.h>
#include <string.h>

#include "base/log.h"

struct search {
	const char *text;
	uint64_t wall_offset, found;
};

static void offer_mark(struct search *search, uint64_t wall_time, const char *text)
{
	if (strcmp(search->text, text) == 0 || fnmatch(search->text, text, FNM_NOESCAPE) == 0)
		search->found = MAX(search->found, wall_time);
}

static int search_events(void *userdata, const struct event *events, size_t count)
{
	struct search *search = userdata;

	for (const struct event *event = events; count-- > 0; event++)
		if (event->kind == EVENT_CLOCK)
			search->wall_offset = event->wall_time - event->time;
		else if (event_is_mark(event) && search->wall_offset)
			offer_mark(search, event->time + search->wall_offset,
				   event->app.data->name.text);
	return 0;
}

static int search_summary(void *userdata, struct summary **summary)
{
	struct search *search = userdata;

	for (size_t i = 0; i < (*summary)->n_marks; i++)
		offer_mark(search, (*summary)->marks[i].wall_time, (*summary)->marks[i].text);
	return search->found ? SINK_SATISFIED : 0;
}

int find_mark(const struct source_request *whole, const char *text, uint64_t *ret)
{
	CLEANUP(source_free) struct source *source = NULL;
	struct search search = {text};
	int r = source_open(whole, &source) ?: source_read(source, search_events, &search);

	if (r >= 0 && !search.found)
		r = source_read_summaries(source,
					  &(struct summary_reading){.newest_first = true,
								    .on_summary = search_summary,
								    .userdata = &search});
	if (r < 0)
		return r;
	*ret = search.found;
	return search.found ? 0
			    : log_error(ENOENT,
					"No mark is '%s'. 'tracectl report --every 1h' shows the "
					"marks of a window.",
					text);
}
