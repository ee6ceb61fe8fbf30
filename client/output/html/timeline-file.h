/* SPDX-License-Identifier: MIT */
#pragma once

/* What the HTML report draws of one host's events: its timeline, and how busy each CPU was. */

#include "analysis/selector.h"
#include "model/event.h"

/* With more in one page, a browser would struggle. */
#define MAX_TIMELINE_EVENTS 3000000

struct timeline_facts {
	uint64_t start, end; /* boot times; both 0 without events */
	uint64_t wall_start; /* 0 if unknown */
	struct event_counts counts;
	bool has_stacks;
	bool is_too_large; /* then it has only these facts, and the heat */
};

struct timeline_file;

/*
 * Borrows the selector. It is too large past max_events. Failures are logged. The caller frees *ret
 * with timeline_file_free(), which accepts NULL.
 */
int timeline_file_new(const struct selector *selector, uint64_t max_events,
		      struct timeline_file **ret);
void timeline_file_free(struct timeline_file *file);
DEFINE_CLEANUP(struct timeline_file *, timeline_file_free)

/* An event_sink_fn whose userdata is the file, for one joined stream. */
int timeline_file_write(void *userdata, const struct event *events, size_t count);
int timeline_file_finish(struct timeline_file *file);

/* These are for after that. */
const struct timeline_facts *timeline_file_facts(const struct timeline_file *file);
/* The caller puts it. */
json_object *timeline_file_heat(struct timeline_file *file);
/* As gzip in base64. Nothing if it is too large. */
int timeline_file_print(struct timeline_file *file, FILE *out);
