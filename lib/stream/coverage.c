/* SPDX-License-Identifier: MIT */

#include "stream/coverage.h"

#include <string.h>

#include "base/clock.h"

/* Two readings of the wall clock's offset differ by less than this, unless it was stepped. */
#define TOLERANCE (2 * NS_PER_MS)

static void add_hole(struct coverage *coverage, size_t place, struct hole hole)
{
	size_t listed = MIN(coverage->n_holes, MAX_LISTED_HOLES - 1);

	coverage->n_holes++;
	if (place > listed)
		return;
	memmove(&coverage->holes[place + 1], &coverage->holes[place],
		(listed - place) * sizeof(hole));
	coverage->holes[place] = hole;
}

void coverage_add_hole(struct coverage *coverage, struct hole hole)
{
	add_hole(coverage, coverage->n_holes, hole);
}

static void reach(struct coverage *coverage, uint64_t time)
{
	uint64_t wall_time = time + coverage->wall_offset;

	coverage->earliest = coverage->any ? MIN(coverage->earliest, wall_time) : wall_time;
	coverage->latest = MAX(coverage->latest, wall_time);
	coverage->any = true;
}

static bool is_between_files(const struct event *event)
{
	return event->reason == LOSS_UNRECORDED || event->reason == LOSS_REBOOT ||
	       event->reason == LOSS_OUTSIDE;
}

static void take(struct coverage *coverage, const struct event *event)
{
	uint64_t offset = coverage->wall_offset;

	if (event->kind == EVENT_CLOCK) {
		/* After a gap, the old offset has been good only up to its start. */
		if (coverage->any && !coverage->gap_start)
			reach(coverage, event->time);
		coverage->wall_offset = event->wall_time - event->time;
		coverage->gap_start = 0;
		reach(coverage, event->time);
	} else if (event->kind == EVENT_FILE_END && coverage->any) {
		reach(coverage, event->time);
	} else if (event->kind == EVENT_GAP && is_between_files(event)) {
		reach(coverage, event->time);
		coverage->gap_start = event->time;
	} else if (event->kind == EVENT_GAP_END && event->reason == LOSS_OUTSIDE) {
		coverage->repeats = true;
	} else if (event->kind == EVENT_GAP_END && is_between_files(event)) {
		coverage_add_hole(coverage, (struct hole){coverage->gap_start + offset,
							  event->time + offset, event->reason});
	}
}

void coverage_add(struct coverage *coverage, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (unlikely(event_kinds[events[i].kind].counter == COUNTS_NOTHING))
			take(coverage, &events[i]);
}

void coverage_finish(struct coverage *coverage, uint64_t since, uint64_t until)
{
	if (!coverage->any)
		return;
	/* A range from 0 asks for whatever there is. */
	if (since > 0 && coverage->earliest > since + TOLERANCE)
		add_hole(coverage, 0, (struct hole){since, coverage->earliest, LOSS_UNRECORDED});
	if (coverage->latest + TOLERANCE < until)
		coverage_add_hole(coverage,
				  (struct hole){coverage->latest, until, LOSS_UNRECORDED});
}
