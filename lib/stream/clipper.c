/* SPDX-License-Identifier: MIT */

#include "stream/clipper.h"

#include "base/first-error.h"
#include "model/batch.h"
#include "model/header.h"
#include "model/state.h"

struct clipper {
	struct range range;
	bool met_boot; /* that of the range */
	json_object
		*endless_host; /* the header of the host on which a range with no end has begun */
	event_sink_fn sink;
	void *userdata;
	struct event_batch out;
	int error;

	json_object *header; /* while in a file */
	uint64_t file_start, time;
	struct boot_id boot;
	uint64_t given_until; /* how far it has passed on that boot's events */
	/* The range in the file's own time. It is empty before the file's first clock. */
	uint64_t enter_at, leave_at;
	bool inside;

	/* A gap says what it lost only when it ends, so the end of a stretch waits for that. */
	uint64_t left_at;
	size_t n_open_gaps;
	uint16_t open_gaps[MAX_CPUS + 1]; /* their CPUs */

	struct sched_state state;
};

static void emit(struct clipper *clipper, const struct event *event)
{
	record_error(clipper, event_batch_add(&clipper->out, event));
}

static uint64_t boot_time_for(uint64_t wall_time, const struct event *clock)
{
	if (wall_time == NO_END)
		return NO_END;
	if (wall_time >= clock->wall_time)
		return clock->time + (wall_time - clock->wall_time);
	return clock->time - MIN(clock->wall_time - wall_time, clock->time);
}

static void emit_cut(struct clipper *clipper)
{
	emit(clipper, &(struct event){.time = clipper->left_at,
				      .kind = EVENT_FILE_END,
				      .clipped = true,
				      .complete = true});
}

static void stop_awaiting_gap_counts(struct clipper *clipper)
{
	if (clipper->n_open_gaps == 0)
		return;
	clipper->n_open_gaps = 0;
	emit_cut(clipper);
}

/*
 * Looks past the window for what its open gaps lost. An end without a count may only close a file,
 * with the gap going on in the next, so it is believed once a later event has come.
 */
static void take_gap_counts(struct clipper *clipper, const struct event *event)
{
	bool counts = event->kind == EVENT_GAP_END && event_is_occurrence(event);

	for (size_t i = clipper->n_open_gaps; i-- > 0;) {
		uint16_t cpu = clipper->open_gaps[i];
		struct event early = *event;

		if (event->time == clipper->time || sched_state_cpu(&clipper->state, cpu)->in_gap) {
			if (!counts || event->cpu != cpu)
				continue;
			early.time = clipper->left_at;
			emit(clipper, &early);
		}
		clipper->open_gaps[i] = clipper->open_gaps[--clipper->n_open_gaps];
	}
	if (clipper->n_open_gaps == 0)
		emit_cut(clipper);
}

static void enter(struct clipper *clipper, uint64_t time)
{
	stop_awaiting_gap_counts(clipper);
	clipper->inside = true;
	if (clipper->range.until == NO_END && !clipper->endless_host)
		clipper->endless_host = json_object_get(clipper->header);
	emit(clipper,
	     &(struct event){.time = time,
			     .kind = EVENT_FILE_BEGIN,
			     .clipped = time > MAX(clipper->file_start, clipper->given_until),
			     .header = clipper->header});
	record_error(clipper,
		     sched_state_replay(&clipper->state, time, event_batch_append, &clipper->out));
}

static void leave(struct clipper *clipper, uint64_t time)
{
	clipper->inside = false;
	clipper->left_at = clipper->given_until = time;
	for (uint16_t i = 0; i <= MAX_CPUS; i++) {
		uint16_t cpu = i < MAX_CPUS ? i : ALL_CPUS;

		if (sched_state_cpu(&clipper->state, cpu)->in_gap)
			clipper->open_gaps[clipper->n_open_gaps++] = cpu;
	}
	if (clipper->n_open_gaps == 0)
		emit_cut(clipper);
}

/* Enters the range only after the events that state how things stand at its start have come. */
static inline void cross_edges(struct clipper *clipper, const struct event *event)
{
	uint64_t from = MAX(MAX(clipper->time, clipper->enter_at), clipper->given_until);

	if (!clipper->inside && from < clipper->leave_at &&
	    (from < event->time || (from == event->time && event_is_occurrence(event))))
		enter(clipper, from);
	if (clipper->inside && event->time >= clipper->leave_at)
		leave(clipper, MAX(clipper->time, clipper->leave_at));
	if (unlikely(clipper->n_open_gaps > 0))
		take_gap_counts(clipper, event);
	clipper->time = event->time;
}

static void follow_clock(struct clipper *clipper, const struct event *clock)
{
	clipper->enter_at = boot_time_for(clipper->endless_host ? 0 : clipper->range.since, clock);
	clipper->leave_at = boot_time_for(clipper->range.until, clock);
	if (clipper->inside &&
	    (clock->time < clipper->enter_at || clock->time >= clipper->leave_at))
		leave(clipper, clock->time);
}

static void end_file(struct clipper *clipper, const struct event *end)
{
	if (!clipper->header)
		return;
	cross_edges(clipper, end);
	if (clipper->inside) {
		emit(clipper, end);
		clipper->given_until = end->time;
	}
	clipper->inside = false;
	clipper->enter_at = clipper->leave_at = 0;
	json_object_put(TAKE(clipper->header));
	sched_state_reset(&clipper->state);
}

static void begin_file(struct clipper *clipper, const struct event *begin)
{
	struct boot_id boot = header_boot_id(begin->header);
	bool in_range_boot;

	end_file(clipper, &(struct event){.time = clipper->time, .kind = EVENT_FILE_END});
	if (!boot_id_equal(&boot, &clipper->boot))
		clipper->given_until = 0;
	if (clipper->endless_host && !headers_share_host(clipper->endless_host, begin->header))
		json_object_put(TAKE(clipper->endless_host));
	clipper->boot = boot;
	clipper->header = json_object_get(begin->header);
	clipper->file_start = clipper->time = begin->time;
	if (!clipper->range.in_boot_time)
		return;
	in_range_boot = boot_id_equal(&boot, &clipper->range.boot) ||
			(!*clipper->range.boot.text && !clipper->met_boot);
	if (in_range_boot)
		clipper->range.boot = boot;
	clipper->met_boot |= in_range_boot;
	clipper->enter_at = in_range_boot ? clipper->range.since : 0;
	clipper->leave_at = clipper->met_boot ? clipper->range.until : 0;
}

static void take(struct clipper *clipper, const struct event *event)
{
	if (unlikely(event->kind == EVENT_FILE_BEGIN)) {
		begin_file(clipper, event);
		return;
	}
	if (unlikely(event->kind == EVENT_FILE_END)) {
		end_file(clipper, event);
		return;
	}

	cross_edges(clipper, event);
	if (unlikely(event->kind == EVENT_CLOCK) && !clipper->range.in_boot_time)
		follow_clock(clipper, event);
	if (clipper->inside)
		emit(clipper, event);
	record_error(clipper, sched_state_apply(&clipper->state, event));
}

/* Within a range that has no end, it will not have to say again how things stand in this file. */
static bool stays_inside(const struct clipper *clipper, const struct event *events, size_t count)
{
	bool stays = clipper->inside && clipper->range.until == NO_END;

	for (size_t i = 0; i < count && stays; i++)
		stays = events[i].kind != EVENT_FILE_BEGIN && events[i].kind != EVENT_FILE_END;
	return stays;
}

int clipper_write(void *userdata, const struct event *events, size_t count)
{
	struct clipper *clipper = userdata;

	if (count > 0 && stays_inside(clipper, events, count)) {
		clipper->time = events[count - 1].time;
		return clipper->error ?: clipper->sink(clipper->userdata, events, count);
	}
	for (size_t i = 0; i < count; i++) {
		if (i + THREAD_PREFETCH_DISTANCE < count)
			sched_state_prefetch(&clipper->state,
					     events[i + THREAD_PREFETCH_DISTANCE].tids[0],
					     events[i + THREAD_PREFETCH_DISTANCE].tids[1]);
		take(clipper, &events[i]);
	}
	return clipper->error ?: event_batch_pass(&clipper->out, clipper->sink, clipper->userdata);
}

int clipper_end_file(struct clipper *clipper, uint64_t time)
{
	const struct event end = {
		.time = MAX(time, clipper->time), .kind = EVENT_FILE_END, .complete = time != 0};

	return clipper_write(clipper, &end, 1);
}

int clipper_finish(struct clipper *clipper)
{
	end_file(clipper, &(struct event){.time = clipper->time, .kind = EVENT_FILE_END});
	stop_awaiting_gap_counts(clipper);
	return clipper_write(clipper, NULL, 0);
}

bool clipper_awaits_gap_counts(const struct clipper *clipper)
{
	return clipper->n_open_gaps > 0;
}

bool clipper_is_past(const struct clipper *clipper, uint64_t margin)
{
	return clipper->state.wall_offset && clipper->n_open_gaps == 0 &&
	       clipper->time > clipper->leave_at && clipper->time - clipper->leave_at > margin;
}

int clipper_new(const struct range *range, event_sink_fn sink, void *userdata, struct clipper **ret)
{
	struct clipper *clipper = calloc(1, sizeof(*clipper));

	if (!clipper)
		return -ENOMEM;
	clipper->range = *range;
	clipper->sink = sink;
	clipper->userdata = userdata;
	sched_state_init(&clipper->state);
	*ret = clipper;
	return 0;
}

void clipper_free(struct clipper *clipper)
{
	if (!clipper)
		return;
	event_batch_done(&clipper->out);
	json_object_put(clipper->header);
	json_object_put(clipper->endless_host);
	sched_state_reset(&clipper->state);
	free(clipper);
}
