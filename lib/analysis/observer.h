/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What the analysis tells each of its observers. Any function may be NULL, and an error ends the
 * analysis. An observer hears of the time of the threads that it has selected. Each nanosecond of
 * such a thread's life comes once, in order: to on_run, on_sleep, on_queued or on_unknown.
 */

#include "analysis/tally.h"
#include "model/event.h"

struct actor;
struct cgroup_node;
struct overview;
struct wait;

/* What one observer has made of an actor. */
struct actor_view {
	bool selected;
	void *thread_data, *cgroup_data; /* for its own use */
};

/* A run or a sleep comes in several of these if the thread changes, or at a checkpoint. */
struct interval {
	const struct actor *actor;
	uint64_t start, length;
	enum time_kind kind;
	union {
		uint16_t cpu;       /* of a run */
		struct sleep sleep; /* of a sleep, as it began */
	};
	const struct event *end; /* the switch or wakeup that ends it, or NULL */
	struct actor *waker;     /* that of the wakeup, if it is a thread and still lives */
};

/* The wakeup that ends a sleep, or NULL if it goes on or was not seen to end. */
static inline const struct event *interval_wakeup(const struct interval *sleep)
{
	const struct event *end = sleep->end;

	return end && end->kind == EVENT_WAKEUP && !end->synthetic ? end : NULL;
}

static inline enum sleep_reason interval_reason(const struct interval *sleep)
{
	const struct event *wakeup = interval_wakeup(sleep);

	return reason_for_kind[sleep_kind_after(sleep->sleep.kind,
						wakeup ? wakeup->wakeup.via : SLEEP_UNKNOWN)];
}

/* The part of a wait that was spent on one CPU's run queue since the last such part. */
struct wait_part {
	uint64_t start, length, idle_elsewhere;
	uint16_t cpu;
	unsigned has_cause; /* a bit for each of the causes that is filled in */
	uint64_t causes[N_CAUSES];
	struct cgroup_info *quota; /* whose quota throttled it, if any did; borrowed */
};

/* The time that one waiter has spent behind a thread of another cgroup. */
struct charge {
	uint32_t cgroup; /* the culprit's number */
	int64_t ns;
};

struct observer {
	/* One host's stream begins, or has ended. A live stream has neither. */
	int (*on_stream_begin)(void *userdata, const struct overview *overview);
	int (*on_stream_end)(void *userdata, const struct overview *overview);

	/* Fills in the view of a new actor. previous is the same thread's until now, or NULL. */
	int (*on_actor)(void *userdata, const struct actor *actor, struct actor_view *view,
			const struct actor_view *previous);
	void (*on_actor_gone)(void *userdata, const struct actor *actor,
			      const struct actor_view *view);
	/* The thread has exited, or the stream has ended, and all its time has been told. */
	int (*on_thread_end)(void *userdata, const struct actor_view *view, bool exited);

	int (*on_run)(void *userdata, const struct actor_view *view, const struct interval *run);
	int (*on_sleep)(void *userdata, const struct actor_view *view,
			const struct interval *sleep);
	int (*on_unknown)(void *userdata, const struct actor_view *view,
			  const struct interval *unknown);
	int (*on_queued)(void *userdata, const struct actor_view *view,
			 const struct wait_part *part);
	/* A wait has ended, and all its parts have come. */
	int (*on_wait)(void *userdata, const struct actor_view *view, const struct wait *wait);
	/* At a checkpoint, for a wait that goes on. */
	int (*on_wait_so_far)(void *userdata, const struct actor_view *view,
			      const struct wait *wait);
	int (*on_migration)(void *userdata, const struct actor_view *view, uint16_t to,
			    enum distance distance);
	/* These three come at once, and so before the run that they fall in has been told. */
	int (*on_stack)(void *userdata, const struct actor_view *view, const struct event *stack);
	/* A hypervisor has taken at least this much of the thread's present run, ending about now.
	 */
	int (*on_steal)(void *userdata, const struct actor_view *view, uint64_t now, uint64_t ns);
	int (*on_frequency)(void *userdata, const struct actor_view *view, uint64_t khz);

	/*
	 * Selected threads have waited behind the culprit, this long between them. It is negative
	 * when a wait turns out to have ended earlier. All has come by a checkpoint or the stream's
	 * end, and before the culprit is gone.
	 */
	void (*on_blame)(void *userdata, const struct actor *culprit, enum cause cause, int64_t ns);
	/* With on_blame: each of so many selected threads of a cgroup has had these charges. */
	void (*on_neighbours)(void *userdata, const struct cgroup_node *victims, int64_t n_victims,
			      const struct charge *charges, size_t count);
	/* Events of one CPU or of all are missing from start until now, or until a checkpoint. */
	int (*on_gap)(void *userdata, uint64_t start, uint64_t length);

	/*
	 * A program's event, on any thread, whose time has been told up to then. Without an actor,
	 * it says that the stream has broken off, and that every thread's time has been told.
	 */
	int (*on_app)(void *userdata, const struct actor *actor, const struct event *event);

	bool wants_culprits; /* whether those that are given a wait may call wait_culprits() */
	size_t hot_size; /* how much of a view's thread_data most events touch, to fetch it early */
	void *userdata;
};
