/* SPDX-License-Identifier: MIT */

#include "history/excerpt.h"

#include <errno.h>

#include "model/header.h"

/* Not before the first clock pair, since names hold the wall time. The encoder keeps what came. */
static int begin(struct excerpt *excerpt, const struct event *clock)
{
	CLEANUP(json_object_put)
	json_object *header =
		header_for_excerpt(excerpt->original_header, excerpt->labels, clock->wall_time);
	int r = header ? excerpt->begin(excerpt->userdata, header, clock) : -ENOMEM;

	excerpt->began = r >= 0;
	excerpt->start = clock->time;
	return r
		       ?: encoder_open(excerpt->encoder, clock->time, header, excerpt->write,
				       excerpt->userdata);
}

int excerpt_write(void *userdata, const struct event *events, size_t count)
{
	struct excerpt *excerpt = userdata;
	int r = excerpt->encoder ? 0 : encoder_new(&excerpt->encoder);
	size_t done = 0;

	if (count == 0)
		return r;
	for (; r >= 0 && done < count && !excerpt->began; done++) {
		if (events[done].kind == EVENT_FILE_BEGIN && !excerpt->original_header)
			excerpt->original_header = json_object_get(events[done].header);
		r = encoder_write(excerpt->encoder, &events[done], 1);
		if (r >= 0 && events[done].kind == EVENT_CLOCK)
			r = begin(excerpt, &events[done]);
	}
	event_counts_add(&excerpt->counts, events, count);
	excerpt->end = events[count - 1].time;
	return r ?: encoder_write(excerpt->encoder, events + done, count - done);
}

int excerpt_finish(struct excerpt *excerpt)
{
	return excerpt->began ? encoder_close(excerpt->encoder, excerpt->end, true) : -ENODATA;
}

void excerpt_done(struct excerpt *excerpt)
{
	encoder_free(TAKE(excerpt->encoder));
	json_object_put(TAKE(excerpt->original_header));
}
