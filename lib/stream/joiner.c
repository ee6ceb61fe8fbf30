/* SPDX-License-Identifier: MIT */

#include "stream/joiner.h"

#include <string.h>

#include "model/header.h"
#include "stream/repair.h"

enum phase {
	BEFORE_FILES,
	IN_FILE,
	AT_SEAM,        /* a file is saying again what is known */
	AWAITING_CLOCK, /* which tells how long a reboot took */
};

struct joiner {
	event_sink_fn sink;
	void *userdata;

	enum phase phase;
	json_object *header; /* of the latest file */
	uint64_t shift;      /* added to this file's times, modulo 2^64 */
	uint64_t time;       /* of the last event, with the shift */
	uint64_t seam_time;  /* where the latest file went on from the one before */
	bool ended, ended_outside;
	/* Only the first header is passed on. Its categories, and those that this file lacks. */
	unsigned categories, missing_categories;
	struct topology *next_topology; /* while awaiting the clock */

	/*
	 * Events that may only be closing a file. The next file cancels those that it opens again,
	 * and the first n_cancelled have been.
	 */
	struct event_batch held;
	size_t n_cancelled;

	struct repair out; /* without what is held */
};

static void release_held(struct joiner *joiner)
{
	for (size_t i = joiner->n_cancelled; i < joiner->held.count; i++)
		repair_add(&joiner->out, joiner->held.events[i]);
	joiner->held.count = joiner->n_cancelled = 0;
}

/* For a gap on that CPU or on all, which ends slices by itself. */
static void release_held_but_slices(struct joiner *joiner, uint16_t cpu)
{
	for (size_t i = joiner->n_cancelled; i < joiner->held.count; i++) {
		const struct event *event = &joiner->held.events[i];

		if (event->kind != EVENT_SWITCH || (cpu != ALL_CPUS && event->cpu != cpu))
			repair_add(&joiner->out, *event);
	}
	joiner->held.count = joiner->n_cancelled = 0;
}

static bool may_close_file(const struct event *event)
{
	if (event->kind == EVENT_SWITCH)
		return event->synthetic && event->change.next == 0 &&
		       event->change.prev_state == THREAD_STATE_UNKNOWN;
	return event->kind == EVENT_GAP_END && !event_is_occurrence(event);
}

static bool undoes(const struct event *opening, const struct event *closing)
{
	if (closing->kind == EVENT_GAP_END)
		return opening->kind == EVENT_GAP && opening->reason == closing->reason;
	return opening->kind == EVENT_SWITCH && opening->synthetic && opening->change.prev == 0 &&
	       opening->change.next == closing->change.prev;
}

/* An opening event cancels the last closing event held for its CPU, if the two match. */
static bool cancel_held(struct joiner *joiner, const struct event *opening)
{
	struct event *first = joiner->held.events + joiner->n_cancelled;

	for (size_t i = joiner->held.count - joiner->n_cancelled; i-- > 0;) {
		if (first[i].cpu != opening->cpu)
			continue;
		if (!undoes(opening, &first[i]))
			return false;
		memmove(first + 1, first, i * sizeof(*first));
		joiner->n_cancelled++;
		return true;
	}
	return false;
}

/* A file begins again the spans that the one before has left open. */
static bool reopens_span(const struct joiner *joiner, const struct event *event)
{
	const struct span_stack *stack;

	if (event->kind != EVENT_APP || !event->synthetic || event->app.kind != APP_BEGIN ||
	    event->time != joiner->seam_time)
		return false;
	stack = id_table_find(&joiner->out.state.spans, event->app.tid);
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (same_text(&stack->spans[i]->name, &event->app.data->name) &&
		    same_text(&stack->spans[i]->category, &event->app.data->category))
			return true;
	return false;
}

/* Returns whether the event only says how things stand as its file opens. Any news is passed on. */
static bool take_at_seam(struct joiner *joiner, const struct event *event)
{
	const struct sched_state *state = &joiner->out.state;
	const struct thread_slot *thread;
	bool is_news = true;

	switch (event->kind) {
	case EVENT_TOPOLOGY:
		is_news = !topology_same_cpus(state->topology, event->topology);
		break;
	case EVENT_CLOCK:
		is_news = event->wall_time - event->time != state->wall_offset;
		break;
	case EVENT_THREAD:
	case EVENT_CATEGORIES:
		break;
	case EVENT_WAKEUP:
		thread = sched_state_thread(state, event->wakeup.tid);
		return event->synthetic && thread && sched_state_is_waiting(state, thread);
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
		return event->synthetic;
	case EVENT_SWITCH:
	case EVENT_GAP:
		return cancel_held(joiner, event);
	case EVENT_MIGRATION:
	case EVENT_INTERRUPT:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_APP:
	case EVENT_THREAD_GONE:
	case EVENT_GAP_END:
	case EVENT_LOSS:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		return false;
	}
	if (is_news)
		repair_add(&joiner->out, *event);
	return true;
}

static void pass_on(struct joiner *joiner, const struct event *event)
{
	bool same_time = event->time == joiner->time;

	joiner->time = event->time;
	if (reopens_span(joiner, event))
		return;
	if (joiner->phase == AT_SEAM && same_time && take_at_seam(joiner, event))
		return;
	if (event->kind == EVENT_GAP && same_time)
		release_held_but_slices(joiner, event->cpu);
	else if (joiner->phase == AT_SEAM || !same_time || !may_close_file(event))
		release_held(joiner);
	joiner->phase = IN_FILE;
	if (may_close_file(event))
		record_error(&joiner->out, event_batch_add(&joiner->held, event));
	else
		repair_add(&joiner->out, *event);
}

static void pass_on_shifted(struct joiner *joiner, struct event event)
{
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;

	event.time += joiner->shift;
	if (event.kind == EVENT_LOSS)
		event.loss.since += joiner->shift;
	if (event.kind == EVENT_CATEGORIES)
		event.missing_categories |= joiner->missing_categories;
	if (event.kind == EVENT_THREAD && event.thread->id.start_time) {
		struct thread_identity id = event.thread->id;

		id.start_time += joiner->shift;
		id.process_start_time += joiner->shift;
		info = thread_info_new(&id, event.thread->name,
				       thread_info_process_name(event.thread));
		if (!info) {
			record_error(&joiner->out, -ENOMEM);
			return;
		}
		event.thread = info;
	}
	pass_on(joiner, &event);
}

static void bridge(struct joiner *joiner, uint64_t time, enum loss_reason reason)
{
	struct event gap = {
		.time = joiner->time, .kind = EVENT_GAP, .cpu = ALL_CPUS, .reason = reason};

	release_held_but_slices(joiner, ALL_CPUS);
	repair_add(&joiner->out, gap);
	gap.kind = EVENT_GAP_END;
	gap.time = joiner->time = time;
	repair_add(&joiner->out, gap);
	joiner->phase = IN_FILE;
}

static void bridge_reboot(struct joiner *joiner, const struct event *first)
{
	CLEANUP(topology_unref) struct topology *topology = TAKE(joiner->next_topology);
	uint64_t time = joiner->time, wall_time = time + joiner->out.state.wall_offset;

	if (first->kind == EVENT_CLOCK && joiner->out.state.wall_offset &&
	    first->wall_time > wall_time)
		time += first->wall_time - wall_time;
	joiner->shift = time - first->time;
	bridge(joiner, time, LOSS_REBOOT);
	if (topology)
		repair_add(
			&joiner->out,
			(struct event){.time = time, .kind = EVENT_TOPOLOGY, .topology = topology});
}

/* The next file describes whatever it mentions, so memory need not follow the threads' history. */
static void forget_exited_threads(struct joiner *joiner)
{
	CLEANUP(event_batch_done) struct event_batch gone = {};
	const struct thread_slot *thread;

	ID_TABLE_FOREACH(thread, &joiner->out.state.threads)
		if (thread->activity == ACTIVITY_DEAD)
			event_batch_add(&gone, &(struct event){joiner->time, EVENT_THREAD_GONE,
							       .gone_tid = thread->tid});
	repair_write(&joiner->out, gone.events, gone.count);
}

static void follow_categories(struct joiner *joiner)
{
	joiner->missing_categories = joiner->categories & ~header_categories(joiner->header);
	if (joiner->missing_categories != joiner->out.state.missing_categories)
		repair_add(&joiner->out,
			   (struct event){joiner->time, EVENT_CATEGORIES,
					  .missing_categories = joiner->missing_categories});
}

static void end_stream(struct joiner *joiner)
{
	if (joiner->phase == BEFORE_FILES)
		return;
	release_held_but_slices(joiner, ALL_CPUS);
	repair_add(&joiner->out, (struct event){.time = joiner->time,
						.kind = EVENT_FILE_END,
						.complete = joiner->ended});
	sched_state_reset(&joiner->out.state);
	joiner->phase = BEFORE_FILES;
}

static void begin_file(struct joiner *joiner, const struct event *begin)
{
	struct boot_id boot = header_boot_id(begin->header),
		       last_boot = header_boot_id(joiner->header);
	bool same_boot = boot_id_equal(&boot, &last_boot);
	bool outside = joiner->ended_outside || begin->clipped;
	uint64_t time = begin->time + joiner->shift;

	if (!headers_share_host(begin->header, joiner->header))
		end_stream(joiner);
	if (joiner->phase == BEFORE_FILES) {
		joiner->shift = 0;
		joiner->time = joiner->out.time = begin->time;
		joiner->categories = header_categories(begin->header);
		repair_add(&joiner->out, *begin);
		joiner->phase = IN_FILE;
	} else if (!same_boot) {
		joiner->phase = AWAITING_CLOCK;
	} else if (time == joiner->time && joiner->ended && !outside) {
		forget_exited_threads(joiner);
		joiner->phase = AT_SEAM;
		joiner->seam_time = time;
	} else {
		/* Files that overlap are laid end to end, since time must not go back. */
		joiner->shift += joiner->time - MIN(time, joiner->time);
		bridge(joiner, MAX(time, joiner->time), outside ? LOSS_OUTSIDE : LOSS_UNRECORDED);
	}
	json_object_put(joiner->header);
	joiner->header = json_object_get(begin->header);
	joiner->ended = joiner->ended_outside = false;
	follow_categories(joiner);
}

static void end_file(struct joiner *joiner, const struct event *end)
{
	if (joiner->phase == AT_SEAM || end->time + joiner->shift != joiner->time)
		release_held(joiner);
	joiner->time = end->time + joiner->shift;
	joiner->ended = end->complete;

	joiner->ended_outside = end->clipped;
}

static void take(struct joiner *joiner, const struct event *event)
{
	if (joiner->phase == AWAITING_CLOCK) {
		if (event->kind == EVENT_TOPOLOGY && !joiner->next_topology) {
			joiner->next_topology = topology_ref(event->topology);
			return;
		}
		bridge_reboot(joiner, event);
	}

	if (event->kind == EVENT_FILE_BEGIN)
		begin_file(joiner, event);
	else if (event->kind == EVENT_FILE_END)
		end_file(joiner, event);
	else
		pass_on_shifted(joiner, *event);
}

int joiner_write(void *userdata, const struct event *events, size_t count)
{
	struct joiner *joiner = userdata;

	for (const struct event *event = events; count-- > 0; event++) {
		bool is_plain = (event->kind == EVENT_SWITCH || event->kind == EVENT_WAKEUP) &&
				!event->synthetic && joiner->phase == IN_FILE &&
				joiner->held.count == 0 && joiner->shift == 0;
		struct event *place = likely(is_plain) ? repair_reserve(&joiner->out) : NULL;

		if (count >= THREAD_PREFETCH_DISTANCE)
			sched_state_prefetch(&joiner->out.state,
					     event[THREAD_PREFETCH_DISTANCE].tids[0],
					     event[THREAD_PREFETCH_DISTANCE].tids[1]);
		if (likely(place)) {
			*place = *event;
			joiner->time = joiner->out.time = event->time;
			repair_commit(&joiner->out, place);
		} else {
			take(joiner, event);
		}
	}
	return joiner->out.error
		       ?: event_batch_pass(&joiner->out.batch, joiner->sink, joiner->userdata);
}

int joiner_finish(struct joiner *joiner)
{
	end_stream(joiner);
	return joiner_write(joiner, NULL, 0);
}

int joiner_new(event_sink_fn sink, void *userdata, struct joiner **ret)
{
	struct joiner *joiner = calloc(1, sizeof(*joiner));

	if (!joiner)
		return -ENOMEM;
	joiner->sink = sink;
	joiner->userdata = userdata;
	repair_init(&joiner->out);
	*ret = joiner;
	return 0;
}

void joiner_free(struct joiner *joiner)
{
	if (!joiner)
		return;
	repair_reset(&joiner->out);
	event_batch_done(&joiner->held);
	json_object_put(joiner->header);
	topology_unref(joiner->next_topology);
	free(joiner);
}
