/* SPDX-License-Identifier: MIT */

/* What can be read from one track's segments. */

#include "analysis/stalls/timeline.h"

uint64_t track_index_at(const struct track *track, uint64_t time)
{
	uint64_t low = track->count - 1, high = track->count;

	/* Most times that are asked for are recent. */
	for (uint64_t step = 1; low > track->first && track_segment(track, low)->start > time;
	     step *= 2) {
		high = low;
		low -= MIN(step, low - track->first);
	}
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(track_segment(track, middle)->start > time ? &high : &low) = middle;
	}
	return low;
}

uint64_t track_woken_at(const struct track *track, uint64_t *ret_length)
{
	uint64_t index = track->count;

	while (index > track->first && track_segment(track, index - 1)->state == TIME_WAIT)
		index--;
	if (index-- == track->first || !segment_is_sleep(track_segment(track, index)))
		return 0;
	*ret_length = track_segment_end(track, index) - track_segment(track, index)->start;
	return track_segment_end(track, index);
}

bool track_runs_on(const struct track *track)
{
	const struct segment *last = track_last(track);

	return !track->has_ended &&
	       (!last || (last->state == TIME_RUN ? track->is_open : !segment_is_sleep(last)));
}
