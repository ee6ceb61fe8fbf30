/* SPDX-License-Identifier: MIT */
#pragma once

/* The sink that writes a joined stream as one FXT file, with a new name and labels. */

#include "codec/codec.h"

/* The owner fills in the first four fields, zeroes the rest, and ends with excerpt_done(). */
struct excerpt {
	json_object *labels;
	/* Called before the first write, with the first file's header and the first clock pair. */
	int (*begin)(void *userdata, const json_object *header, const struct event *clock);
	write_fn write;
	void *userdata;

	struct file_writer *writer;
	json_object *original_header;
	bool began;
	uint64_t start, end;
	struct event_counts counts;
};

/* An event_sink_fn whose userdata is the excerpt. */
int excerpt_write(void *userdata, const struct event *events, size_t count);
/* ERROR_NOT_KEPT if there was nothing. */
int excerpt_finish(struct excerpt *excerpt);
void excerpt_done(struct excerpt *excerpt);

static inline void excerpt_done_at_exit(struct excerpt *excerpt)
{
	excerpt_done(excerpt);
}
