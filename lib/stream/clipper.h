/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Takes the events of files and passes on those in a range of wall time, as the clock showed it
 * then. Each stretch comes out as a file of its own, which opens with how things stand. Where the
 * range made the cut, its EVENT_FILE_BEGIN or EVENT_FILE_END is marked as clipped.
 *
 * Where files of one boot overlap, the later gives only what is new.
 * Loss cannot be divided, so a gap that crosses an edge keeps its whole count.
 */

#include "model/event.h"
#include "model/header.h"

/* A range with no end goes on once it has begun on a host, whatever the clock does. */
#define NO_END UINT64_MAX

struct range {
	uint64_t since, until;
	/* With this, the times are a boot's own. Files before that boot's are left out. */
	bool in_boot_time;
	struct boot_id boot; /* empty for that of the first file */
};

struct clipper;

/* The sink may get empty batches. The caller frees *ret with clipper_free(), which accepts NULL. */
int clipper_new(const struct range *range, event_sink_fn sink, void *userdata,
		struct clipper **ret);
void clipper_free(struct clipper *clipper);
DEFINE_CLEANUP(struct clipper *, clipper_free)

/* An event_sink_fn whose userdata is the clipper. */
int clipper_write(void *userdata, const struct event *events, size_t count);
/*
 * Ends a file that has not ended by itself, at this time or at its last event if that is later. It
 * is whole up to there, unless the time is 0.
 */
int clipper_end_file(struct clipper *clipper, uint64_t time);

/* After the last file. */
int clipper_finish(struct clipper *clipper);

/* Whether the end of a stretch is waiting for the counts of its gaps, maybe from a later file. */
bool clipper_awaits_gap_counts(const struct clipper *clipper);

/* Whether the file has gone past the range by more than this, and awaits no gap's count. */
bool clipper_is_past(const struct clipper *clipper, uint64_t margin);
