/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/path.h"

#include <errno.h>

#define MIN_FRAMES 16

/* A thread that the path is passing through. A chain of wakers can be too long for recursion. */
struct frame {
	struct track *track;
	uint64_t index;           /* of the segment that the walk has reached */
	uint64_t until;           /* when the path returns to the thread before */
	uint64_t woke_at;         /* when it woke that thread */
	enum sleep_reason reason; /* of that thread's sleep */
};

struct walk {
	const struct timeline *timeline;
	const struct path_visitor *visitor;
	uint64_t time;
	struct frame *frames;
	size_t count, capacity;
};

const char *state_name(enum time_kind state)
{
	static const char *const names[N_TIME_KINDS] = {
		[TIME_RUN] = "running",     [TIME_WAIT] = "waiting",
		[TIME_SLEEP] = "asleep",    [TIME_UNINTERRUPTIBLE] = "asleep",
		[TIME_UNKNOWN] = "unknown",
	};

	return names[state];
}

const char *state_reason_name(enum time_kind state, uint8_t reason)
{
	return state == TIME_WAIT    ? cause_names[reason]
	       : state == TIME_SLEEP ? reason_names[reason]
				     : NULL;
}

static int push(struct walk *walk, struct frame frame)
{
	if (walk->count == walk->capacity) {
		size_t capacity = MAX(2 * walk->capacity, MIN_FRAMES);
		struct frame *frames = reallocarray(walk->frames, capacity, sizeof(*frames));

		if (!frames)
			return -ENOMEM;
		walk->frames = frames;
		walk->capacity = capacity;
	}
	if (frame.track->has_unlinked_children)
		timeline_link_last_children(walk->timeline, frame.track);
	frame.index = track_last(frame.track) ? track_index_at(frame.track, walk->time) : 0;
	frame.track->is_on_path = true;
	walk->frames[walk->count++] = frame;
	return walk->visitor->on_waker && walk->count > 1
		       ? walk->visitor->on_waker(walk->visitor->userdata, frame.track,
						 walk->count - 1)
		       : 0;
}

static int give_step(struct walk *walk, const struct frame *frame, uint64_t until,
		     enum time_kind state, uint8_t reason)
{
	const struct track *track = frame->track;
	struct step step = {track, frame - walk->frames, walk->time, until - walk->time, state,
			    reason};

	if (state == TIME_UNKNOWN && track->first > 0 && track_last(track) &&
	    until == track_segment(track, track->first)->start)
		step.known_until = frame->until;
	step.sleeper = frame > walk->frames ? frame[-1].track->info->id.tid : 0;
	walk->time = until;
	return walk->visitor->on_step(walk->visitor->userdata, &step);
}

/* The waker has left its CPU, and its wakeup is still on the way to the sleeper's. */
static int give_to_sleeper(struct walk *walk, const struct frame *frame)
{
	return frame > walk->frames
		       ? give_step(walk, frame - 1, frame->until, TIME_SLEEP, frame->reason)
		       : give_step(walk, frame, frame->until, TIME_UNKNOWN, 0);
}

/* NULL if the timeline has forgotten it, or if the path would go in a circle. */
static struct track *next_track(const struct walk *walk, uint32_t serial)
{
	struct track *track = timeline_track(walk->timeline, serial);

	return track && !track->is_on_path ? track : NULL;
}

static int take_sleep(struct walk *walk, const struct frame *frame, const struct segment *sleep)
{
	uint64_t end = track_segment_end(frame->track, frame->index),
		 until = MIN(end, frame->until);
	enum sleep_reason reason = reason_for_kind[sleep_kind_after(sleep->kind, sleep->via)];
	struct track *waker = next_track(walk, sleep->waker);

	if (end >= frame->woke_at)
		return give_to_sleeper(walk, frame);
	if (!waker)
		return give_step(walk, frame, until, TIME_SLEEP, reason);
	return push(walk,
		    (struct frame){waker, 0, until, sleep->is_relinked ? UINT64_MAX : end, reason});
}

static int take_next(struct walk *walk, struct frame *frame)
{
	const struct track *track = frame->track;
	uint64_t known = track_last(track) ? track_segment(track, track->first)->start : track->end;
	const struct segment *segment;
	struct track *forker;

	if (walk->time < track->start && (forker = next_track(walk, track->forker)))
		return push(walk, (struct frame){forker, 0, MIN(track->start, frame->until),
						 UINT64_MAX, REASON_UNKNOWN});
	if (walk->time < known)
		return give_step(walk, frame, MIN(known, frame->until), TIME_UNKNOWN, 0);
	if (walk->time >= track->end)
		return track_runs_on(track) ? give_step(walk, frame, frame->until, TIME_RUN, 0)
					    : give_to_sleeper(walk, frame);

	while (track_segment_end(track, frame->index) <= walk->time)
		frame->index++;
	segment = track_segment(track, frame->index);
	if (segment_is_sleep(segment))
		return take_sleep(walk, frame, segment);
	return give_step(walk, frame, MIN(track_segment_end(track, frame->index), frame->until),
			 segment->state, segment->detail);
}

int path_walk(const struct timeline *timeline, struct track *track, uint64_t since, uint64_t until,
	      size_t max_steps, const struct path_visitor *visitor)
{
	struct walk walk = {timeline, visitor, since};
	int r = push(&walk, (struct frame){track, 0, until, UINT64_MAX});

	for (size_t n_steps = 0; walk.count > 0; n_steps++) {
		struct frame *frame = &walk.frames[walk.count - 1];

		if (r < 0 || walk.time >= frame->until)
			walk.frames[--walk.count].track->is_on_path = false;
		else if (n_steps >= max_steps)
			r = give_step(&walk, frame, frame->until, TIME_UNKNOWN, 0);
		else
			r = take_next(&walk, frame);
	}
	free(walk.frames);
	return r;
}
