/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * An observer that keeps what each thread has been doing, and who ended each of its sleeps. Paths
 * are read from it.
 */

#include <sys/queue.h>

#include "analysis/analysis.h"
#include "analysis/stalls/sightings.h"

/* A run, a wait, a sleep or unknown time. It lasts until the next one starts. */
struct segment {
	uint64_t start;
	uint64_t idle_before; /* the track's idle time up to here */
	uint32_t waker;       /* the serial number of the track that a sleep's time goes to, or 0 */
	enum time_kind state : 7;
	bool is_relinked : 1; /* it waited for that thread, though another or a timer ended it */
	enum sleep_kind kind, via; /* of a sleep, as it began and as it ended */
	uint8_t detail;            /* a sleep's futex, or a wait's main cause */
};

struct timeout {
	uint64_t start, end;
	uint8_t futex; /* 0 for none */
};

/* Sleeps on one futex that time out and are begun again at once. See retries.h. */
struct retries {
	uint64_t first; /* the index of the first */
	uint64_t run;   /* since the last */
	uint8_t futex;  /* 0 while there are none */

	/* Of the last tries whose holder was found. */
	uint8_t held_futex;
	uint8_t timeouts_left; /* that count as waits for it, since it was seen to yield */
	uint32_t holder;
	uint64_t since; /* when they began, if they are the track's last sleep; otherwise 0 */

	struct timeout timeout; /* the latest, until it sleeps for something else */
};

/*
 * One thread's latest segments. Its idle time is that in which it had no work: it slept until
 * some came, or waited for a thread that was idle itself.
 */
struct track {
	struct segment *ring;
	uint64_t first,
		count;     /* the indexes that the ring holds, counted from the thread's first */
	uint32_t capacity; /* a power of two, or zero */
	bool is_open;      /* the last segment may go on */
	bool has_unlinked_children; /* see timeline_link_last_children() */
	bool has_ended, is_on_path;
	uint64_t end, idle; /* of the last segment, and up to there */

	uint32_t serial, forker; /* the second is 0 unless its fork was seen */
	uint64_t start;
	void *userdata; /* for whoever reads the timeline */
	struct retries retries;
	struct thread_info *info;    /* the latest */
	struct sightings *sightings; /* NULL until there is one */
	STAILQ_ENTRY(track) link;    /* once it has ended */
};

/* For timeline_new(): keeps only the recent past, in bounded memory. */
#define RECENT_PAST UINT64_MAX

struct timeline;

/*
 * Adds itself to the analysis, and keeps everything from that boot time on. The caller frees *ret
 * after the analysis has stopped, with timeline_free(), which accepts NULL.
 */
int timeline_new(struct analysis *analysis, uint64_t since, struct timeline **ret);
void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* Without this, it keeps no stacks and no steal time. */
void timeline_keep_sightings(struct timeline *timeline);

/* These give NULL for a thread that it has forgotten, or never knew. */
struct track *timeline_track(const struct timeline *timeline, uint32_t serial);
struct track *timeline_track_of(const struct timeline *timeline, const struct actor *actor);
struct track *timeline_find(const struct timeline *timeline, uint32_t tid, uint64_t time);

/* How much of the time from then until now a thread was idle. After its last segment, it was not.
 */
uint64_t timeline_idle_since(const struct timeline *timeline, const struct track *track,
			     uint64_t since, uint64_t now);

/*
 * A parent with several children, such as make, is woken by each one's exit, but waits for the
 * last. This gives its sleeps during that child's life to that child.
 */
void timeline_link_last_children(const struct timeline *timeline, struct track *parent);

static inline struct segment *track_segment(const struct track *track, uint64_t index)
{
	return &track->ring[index & (track->capacity - 1)];
}

/* NULL if it has none. */
static inline struct segment *track_last(const struct track *track)
{
	return track->count > track->first ? track_segment(track, track->count - 1) : NULL;
}

static inline uint64_t track_segment_end(const struct track *track, uint64_t index)
{
	return index + 1 < track->count ? track_segment(track, index + 1)->start : track->end;
}

static inline bool segment_is_sleep(const struct segment *segment)
{
	return segment->state == TIME_SLEEP || segment->state == TIME_UNINTERRUPTIBLE;
}

/* The last segment that starts no later than this, or else the first. The track must have one. */
uint64_t track_index_at(const struct track *track, uint64_t time);
/* For a thread that has just got a CPU: when the sleep before that ended, or 0 if it had not slept.
 */
uint64_t track_woken_at(const struct track *track, uint64_t *ret_length);
/* Whether the time after its last segment is a run, for a thread that has just woken another. */
bool track_runs_on(const struct track *track);

/* A thread counts as occupied if it was idle for at most a tenth of the time. */
static inline bool is_occupied(uint64_t idle, uint64_t length)
{
	return idle <= length / 10;
}
