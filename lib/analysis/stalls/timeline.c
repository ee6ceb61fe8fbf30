/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/timeline.h"

#include <errno.h>

#include "analysis/stalls/retries.h"
#include "base/clock.h"
#include "base/id-table.h"

/* For the recent past: a ring grows while it covers less than the horizon, within these limits. */
#define HORIZON (10 * NS_PER_SEC)
#define MIN_SEGMENTS 8
#define ASSURED_SEGMENTS 32
#define USUAL_SEGMENTS 128
#define MAX_SEGMENTS 4096
#define SEGMENT_BUDGET (16 * MIB / sizeof(struct segment))
#define GROWTH_INTERVAL 16
#define MAX_ENDED_TRACKS 1024

/* A shorter sleep is not worth a look at its waker. */
#define MIN_FOLLOWED_SLEEP (200 * NS_PER_US)

struct entry {
	uint32_t id;
	struct track *track;
};

struct timeline {
	size_t index; /* among the observers */
	uint64_t since;
	struct id_table by_tid, by_serial;
	bool keeps_sightings;
	uint32_t last_serial;
	size_t n_segments, n_ended;
	struct track *last_waker;   /* which is the one most often asked for */
	STAILQ_HEAD(, track) ended; /* a wakeup may be seen after its waker has exited */
};

static inline struct track *look_up(const struct id_table *table, uint32_t id)
{
	const struct entry *entry = id_table_find(table, id);

	return entry ? entry->track : NULL;
}

struct track *timeline_track(const struct timeline *timeline, uint32_t serial)
{
	if (timeline->last_waker && timeline->last_waker->serial == serial)
		return timeline->last_waker;
	return look_up(&timeline->by_serial, serial);
}

struct track *timeline_track_of(const struct timeline *timeline, const struct actor *actor)
{
	return actor->views[timeline->index].thread_data;
}

struct track *timeline_find(const struct timeline *timeline, uint32_t tid, uint64_t time)
{
	const struct entry *entry;
	struct track *found = NULL;

	/* Of those that have had the tid, the first that lived past that time. */
	ID_TABLE_FOREACH(entry, &timeline->by_serial)
		if (entry->track->info->id.tid == tid && entry->track->end > time &&
		    (!found || entry->track->end < found->end))
			found = entry->track;
	return found;
}

/* For a time within its segments. A sleep's idle time is taken to be spread evenly. */
static uint64_t idle_until(const struct track *track, uint64_t time)
{
	uint64_t index = track_index_at(track, time);
	const struct segment *segment = track_segment(track, index);
	uint64_t after = index + 1 < track->count ? track_segment(track, index + 1)->idle_before
						  : track->idle;
	double part = (double)(time - segment->start) /
		      (double)(track_segment_end(track, index) - segment->start);

	return segment->idle_before + (uint64_t)((double)(after - segment->idle_before) * part);
}

uint64_t timeline_idle_since(const struct timeline *timeline, const struct track *track,
			     uint64_t since, uint64_t now)
{
	uint64_t idle = 0, start;

	/* Before its fork, its parent stands for it. */
	for (; track; now = track->start, track = timeline_track(timeline, track->forker)) {
		start = track_last(track) ? track_segment(track, track->first)->start : track->end;
		if (MAX(since, start) < MIN(now, track->end))
			idle += idle_until(track, MIN(now, track->end)) -
				idle_until(track, MAX(since, start));
		if (since >= start)
			return idle;
		/* What its ring no longer holds was probably like the rest. */
		if (track->first > 0 && start < now)
			return MIN(now - since, (uint64_t)((double)idle * (double)(now - since) /
							   (double)(now - start)));
		if (track->first > 0 || since >= track->start)
			break;
	}
	return idle + now - MIN(now, since);
}

/* A lock's holder that sleeps by choice, or for a reply, is not waiting for work. */
static uint64_t deliberate_sleep_since(const struct track *track, uint64_t since)
{
	uint64_t sum = 0;

	for (uint64_t i = track->count;
	     i-- > track->first && track_segment_end(track, i) > since;) {
		const struct segment *segment = track_segment(track, i);

		if (segment->kind == SLEEP_TIMER || segment->kind == SLEEP_REPLY)
			sum += track_segment_end(track, i) - MAX(segment->start, since);
	}
	return sum;
}

static uint64_t idle_part_of_sleep(const struct timeline *timeline, const struct segment *sleep,
				   uint64_t end, const struct track *waker)
{
	enum sleep_kind kind = sleep_kind_after(sleep->kind, sleep->via);
	uint64_t length = end - sleep->start, idle;
	bool is_lock = kind == SLEEP_MUTEX || kind == SLEEP_LOCK;

	if (sleep_holds_up_work(kind, sleep->state == TIME_UNINTERRUPTIBLE) ||
	    kind == SLEEP_SOCKET_FULL || kind == SLEEP_PIPE_FULL)
		return 0;
	if (!waker || length < MIN_FOLLOWED_SLEEP)
		return is_lock && waker ? 0 : length;
	if (!is_lock && kind != SLEEP_FUTEX && kind != SLEEP_CHILD && kind != SLEEP_REPLY)
		return length;
	idle = MIN(length, timeline_idle_since(timeline, waker, sleep->start, end));
	if (is_lock && !is_occupied(idle, length))
		idle -= MIN(idle, deliberate_sleep_since(waker, sleep->start));
	return idle;
}

/* A long past matters only for a waker that had work all through it. */
static inline bool may_grow(const struct timeline *timeline, const struct track *track)
{
	const struct segment *oldest;

	if (timeline->since != RECENT_PAST || track->capacity < ASSURED_SEGMENTS)
		return true;
	/* The oldest segment has long left the cache, so it gets a look only now and then. */
	if (track->capacity >= MAX_SEGMENTS || timeline->n_segments >= SEGMENT_BUDGET ||
	    track->first % GROWTH_INTERVAL != 0)
		return false;
	oldest = track_segment(track, track->first);
	return track->end - oldest->start < HORIZON &&
	       (track->capacity < USUAL_SEGMENTS ||
		is_occupied(track->idle - oldest->idle_before, track->end - oldest->start));
}

static int grow_ring(struct timeline *timeline, struct track *track)
{
	uint32_t capacity = MAX(2 * track->capacity, MIN_SEGMENTS);
	struct segment *ring =
		capacity > track->capacity ? reallocarray(NULL, capacity, sizeof(*ring)) : NULL;

	if (!ring)
		return -ENOMEM;
	for (uint64_t i = track->first; i < track->count; i++)
		ring[i & (capacity - 1)] = *track_segment(track, i);
	timeline->n_segments += capacity - track->capacity;
	free(track->ring);
	track->ring = ring;
	track->capacity = capacity;
	return 0;
}

/*
 * Adds this much time in that state. A segment that was cut by a checkpoint or a rename goes on.
 * The fields come apart, since copying a segment that has just been put together stalls the CPU.
 */
static ALWAYS_INLINE int extend(struct timeline *timeline, struct track *track,
				enum time_kind state, enum sleep_kind kind, uint8_t detail,
				uint64_t length, bool stays_open)
{
	const struct segment *last = track->is_open ? track_last(track) : NULL;

	if (length > 0 &&
	    !(last && last->state == state && last->kind == kind && last->detail == detail)) {
		if (unlikely(timeline->since != RECENT_PAST) && track->end <= timeline->since)
			track->first = track->count;
		if (track->count - track->first == track->capacity) {
			if (!may_grow(timeline, track))
				track->first++;
			else if (grow_ring(timeline, track) < 0)
				return -ENOMEM;
		}
		*track_segment(track, track->count++) = (struct segment){
			track->end, track->idle, .state = state, .kind = kind, .detail = detail};
		__builtin_prefetch(track_segment(track, track->count + 2), 1);
	}
	track->end += length;
	track->is_open = stays_open && (length > 0 || track->is_open);
	return 0;
}

static ALWAYS_INLINE int take_interval(struct timeline *timeline, struct track *track,
				       const struct interval *interval, struct sleep sleep)
{
	if (unlikely(track->count == 0))
		track->start = track->end = interval->start;
	return extend(timeline, track, interval->kind, sleep.kind, sleep.futex, interval->length,
		      !interval->end);
}

static int on_run(void *userdata, const struct actor_view *view, const struct interval *run)
{
	struct track *track = view->thread_data;

	track->retries.run += run->length;
	return take_interval(userdata, track, run, (struct sleep){});
}

static int on_queued(void *userdata, const struct actor_view *view, const struct wait_part *part)
{
	uint64_t largest = 0;
	enum cause cause = 0;

	for (unsigned left = part->has_cause; left; left &= left - 1)
		if (part->causes[__builtin_ctz(left)] > largest)
			largest = part->causes[cause = __builtin_ctz(left)];
	return extend(userdata, view->thread_data, TIME_WAIT, SLEEP_UNKNOWN, cause, part->length,
		      true);
}

static int on_unknown(void *userdata, const struct actor_view *view, const struct interval *unknown)
{
	struct timeline *timeline = userdata;
	struct track *track = view->thread_data;
	const struct event *wakeup = interval_wakeup(unknown);
	int r;

	if (wakeup && wakeup->wakeup.new_thread) {
		const struct track *forker = look_up(&timeline->by_tid, wakeup->wakeup.waker);

		/* Serial numbers only fall along a line of parents, so it has an end. */
		track->forker = forker && forker->serial < track->serial ? forker->serial : 0;
		track->first = track->count = 0;
	}
	r = take_interval(timeline, track, unknown, (struct sleep){});
	track->idle += unknown->length;
	retries_end(&track->retries);
	return r;
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *interval)
{
	struct timeline *timeline = userdata;
	struct track *track = view->thread_data;
	const struct event *wakeup = interval_wakeup(interval);
	struct track *waker = !wakeup           ? NULL
			      : interval->waker ? timeline_track_of(timeline, interval->waker)
						: look_up(&timeline->by_tid, wakeup->wakeup.waker);
	int r = take_interval(timeline, track, interval, interval->sleep);
	struct segment *sleep = track_last(track);

	if (unlikely(r < 0 || !sleep || !segment_is_sleep(sleep)))
		return r;
	timeline->last_waker = waker;
	sleep->via = wakeup ? wakeup->wakeup.via : SLEEP_UNKNOWN;
	track->has_unlinked_children |= sleep->via == SLEEP_CHILD;
	/* Whichever thread reports it, these end when the device is done. */
	if (waker && sleep->kind != SLEEP_DISK && sleep->kind != SLEEP_MEMORY &&
	    sleep->kind != SLEEP_STOPPED && sleep->kind != SLEEP_TIMER)
		sleep->waker = waker->serial;
	track->idle = sleep->idle_before + idle_part_of_sleep(timeline, sleep, track->end, waker);
	track->retries.since = 0;
	if (wakeup)
		retries_follow(timeline, track, waker);
	return 0;
}

/* NULL without memory. */
static struct sightings *sightings_of(struct track *track)
{
	return track->sightings = track->sightings ?: calloc(1, sizeof(*track->sightings));
}

static uint64_t needed_since(const struct timeline *timeline, uint64_t now)
{
	return timeline->since == RECENT_PAST ? now - MIN(now, HORIZON) : timeline->since;
}

static int on_stack(void *userdata, const struct actor_view *view, const struct event *event)
{
	const struct timeline *timeline = userdata;
	struct sighting sighting = {event->time, event->stack.detail * NS_PER_US,
				    event->stack.frames};
	enum stack_moment moment = event->stack.moment;
	struct sightings *sightings;

	if (moment == STACK_WAKING)
		sighting.sleeper = event->stack.detail;
	if (moment == STACK_ASLEEP)
		sighting.end = track_woken_at(view->thread_data, &sighting.ns);
	if (!timeline->keeps_sightings || sighting.end == 0)
		return 0;
	sightings = sightings_of(view->thread_data);
	return sightings ? sighting_add(moment == STACK_RUNNING  ? &sightings->samples
					: moment == STACK_ASLEEP ? &sightings->sleeps
								 : &sightings->releases,
					sighting, needed_since(timeline, event->time))
			 : -ENOMEM;
}

static int on_steal(void *userdata, const struct actor_view *view, uint64_t now, uint64_t ns)
{
	const struct timeline *timeline = userdata;
	struct sightings *sightings;

	if (!timeline->keeps_sightings)
		return 0;
	sightings = sightings_of(view->thread_data);
	return sightings ? sighting_add(&sightings->steals, (struct sighting){now, ns},
					needed_since(timeline, now))
			 : -ENOMEM;
}

void timeline_keep_sightings(struct timeline *timeline)
{
	timeline->keeps_sightings = true;
}

static void track_free(struct timeline *timeline, struct track *track)
{
	timeline->last_waker = NULL;
	timeline->n_segments -= track->capacity;
	thread_info_unref(track->info);
	sightings_free(track->sightings);
	free(track->ring);
	free(track);
}

static void forget_oldest_ended(struct timeline *timeline)
{
	struct track *track = STAILQ_FIRST(&timeline->ended);
	struct entry *entry = id_table_find(&timeline->by_tid, track->info->id.tid);

	STAILQ_REMOVE_HEAD(&timeline->ended, link);
	timeline->n_ended--;
	if (entry && entry->track == track)
		id_table_remove(&timeline->by_tid, entry);
	id_table_remove(&timeline->by_serial, id_table_find(&timeline->by_serial, track->serial));
	track_free(timeline, track);
}

static bool may_forget(const struct timeline *timeline, const struct track *track, uint64_t now)
{
	if (timeline->since != RECENT_PAST)
		return track->end < timeline->since;
	return timeline->n_ended >= MAX_ENDED_TRACKS || track->end + HORIZON < now;
}

static int on_thread_end(void *userdata, const struct actor_view *view, bool exited)
{
	struct timeline *timeline = userdata;
	struct track *track = view->thread_data;

	while (timeline->n_ended > 0 &&
	       may_forget(timeline, STAILQ_FIRST(&timeline->ended), track->end))
		forget_oldest_ended(timeline);
	track->has_ended = true;
	STAILQ_INSERT_TAIL(&timeline->ended, track, link);
	timeline->n_ended++;
	return 0;
}

/* The next host's threads have the same tids. */
static int on_stream_begin(void *userdata, const struct overview *overview)
{
	struct timeline *timeline = userdata;

	while (timeline->n_ended > 0)
		forget_oldest_ended(timeline);
	return 0;
}

static struct track *add_track(struct timeline *timeline, uint32_t tid)
{
	struct entry *by_tid = id_table_ensure(&timeline->by_tid, tid), *by_serial;
	struct track *track = by_tid ? calloc(1, sizeof(*track)) : NULL;

	if (!track)
		return NULL;
	do
		track->serial = ++timeline->last_serial;
	while (track->serial == 0 || timeline_track(timeline, track->serial));
	by_serial = id_table_ensure(&timeline->by_serial, track->serial);
	if (!by_serial) {
		free(track);
		return NULL;
	}
	return by_tid->track = by_serial->track = track;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct track *track;

	if (!actor->info)
		return 0;
	track = previous ? previous->thread_data : add_track(userdata, actor->info->id.tid);
	if (!track)
		return -ENOMEM;
	thread_info_unref(track->info);
	track->info = thread_info_ref(actor->info);
	*view = (struct actor_view){true, track};
	return 0;
}

void timeline_link_last_children(const struct timeline *timeline, struct track *parent)
{
	const struct track *awaited = NULL;

	parent->has_unlinked_children = false;
	for (uint64_t i = parent->count; i-- > parent->first;) {
		struct segment *sleep = track_segment(parent, i);
		const struct track *child = timeline_track(timeline, sleep->waker);

		if (!child || sleep->via != SLEEP_CHILD || child->forker != parent->serial)
			continue;
		if (awaited && sleep->start >= awaited->start) {
			sleep->waker = awaited->serial;
			sleep->is_relinked = true;
		} else {
			awaited = child;
		}
	}
}

int timeline_new(struct analysis *analysis, uint64_t since, struct timeline **ret)
{
	CLEANUP(timeline_free) struct timeline *timeline = calloc(1, sizeof(*timeline));
	const struct observer observer = {
		.on_stream_begin = on_stream_begin,
		.on_actor = on_actor,
		.on_thread_end = on_thread_end,
		.on_run = on_run,
		.on_sleep = on_sleep,
		.on_unknown = on_unknown,
		.on_queued = on_queued,
		.on_stack = on_stack,
		.on_steal = on_steal,
		.hot_size = offsetof(struct track, retries.timeout),
		.userdata = timeline,
	};
	int index = timeline ? analysis_add_observer(analysis, &observer) : -ENOMEM;

	if (index < 0)
		return index;
	*timeline = (struct timeline){index, since, ID_TABLE(struct entry), ID_TABLE(struct entry)};
	STAILQ_INIT(&timeline->ended);
	*ret = TAKE(timeline);
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	const struct entry *entry;

	if (!timeline)
		return;
	ID_TABLE_FOREACH(entry, &timeline->by_serial)
		track_free(timeline, entry->track);
	id_table_clear(&timeline->by_serial);
	id_table_clear(&timeline->by_tid);
	free(timeline);
}
