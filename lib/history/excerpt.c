/* SPDX-License-Identifier: MIT */

#include "history/excerpt.h"

#include <errno.h>

#include "model/header.h"

/* Waits for the first clock, since a file's name holds the wall time. Earlier events are kept. */
static int begin(struct excerpt *excerpt, const struct event *clock)
{
	CLEANUP(json_object_put)
	json_object *header =
		header_for_excerpt(excerpt->original_header, excerpt->labels, clock->wall_time);
	int r = header ? excerpt->begin(excerpt->userdata, header, clock) : -ENOMEM;

	excerpt->began = r >= 0;
	excerpt->start = excerpt->end = clock->time;
	return r ?: file_writer_open(excerpt->writer, clock->time, header);
}

int excerpt_write(void *userdata, const struct event *events, size_t count)
{
	struct excerpt *excerpt = userdata;
	int r = excerpt->writer
			? 0
			: file_writer_new(fxt_codec.format,
					  &(struct file_target){excerpt->write, excerpt->userdata},
					  &excerpt->writer);

	event_counts_add(&excerpt->counts, events, count);
	for (; r >= 0 && count > 0 && !excerpt->began; events++, count--) {
		if (events->kind != EVENT_FILE_BEGIN)
			r = file_writer_write(excerpt->writer, events, 1);
		else if (!excerpt->original_header)
			excerpt->original_header = json_object_get(events->header);
		if (r >= 0 && events->kind == EVENT_CLOCK)
			r = begin(excerpt, events);
	}
	if (r < 0 || count == 0)
		return r;
	/* Only another host's files begin a second stream. */
	for (size_t i = 0; i < count; i++)
		if (unlikely(events[i].kind == EVENT_FILE_BEGIN))
			return ERROR_SEVERAL_HOSTS;
	excerpt->end = events[count - 1].time;
	/* It is complete in itself, even if the files that it is from were not. */
	return file_writer_write(excerpt->writer, events,
				 count - (events[count - 1].kind == EVENT_FILE_END));
}

int excerpt_finish(struct excerpt *excerpt)
{
	return excerpt->began ? file_writer_close(excerpt->writer, excerpt->end, true)
			      : ERROR_NOT_KEPT;
}

void excerpt_done(struct excerpt *excerpt)
{
	file_writer_free(TAKE(excerpt->writer));
	json_object_put(TAKE(excerpt->original_header));
}
