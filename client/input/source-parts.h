/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a source. source-open.c finds its files and its window, and source.c reads them. */

#include "client/input/history-input.h"
#include "client/input/manifest.h"
#include "client/input/member.h"
#include "client/input/source.h"

struct file {
	char *path;              /* the source's own if it is of a fleet */
	const json_object *host; /* then, its entry in the manifest */
	FILE *copy;              /* if it is a pipe */
	json_object *header;     /* with several files, to put them in order */
	uint64_t start;
	struct summary_input *summaries; /* a fleet's host may have some */
};

/* How far the files of one boot reach. The wall times are 0 if they are not known. */
struct extent {
	struct boot_id boot;
	uint64_t start, end, wall_start, wall_offset;
};

struct source {
	struct history_input *history;
	struct summary_input *summaries; /* if the FILEs are those */
	struct window window;
	json_object *manifest;
	bool has_window, has_warned, corrupt;
	struct range range;
	uint64_t skip_to; /* a wall time, or 0 */
	uint64_t clock_rate;
	struct coverage coverage;
	const char *chosen_host; /* or NULL */

	/* What the last reading has met. Without a pipeline, it only measures. */
	struct pipeline *pipeline;
	struct extent *extents;
	size_t n_extents;

	size_t n_paths;
	struct file files[];
};

static inline struct member member_of(const struct source *source, const struct file *file)
{
	return (struct member){file->host, source->n_paths > 1 ? file - source->files + 1 : 0};
}

int source_read_file(struct source *source, const struct file *file, event_sink_fn sink,
		     void *userdata);
/* Without a pipeline, it only measures the extents. */
int source_read_files(struct source *source, struct pipeline *pipeline);
