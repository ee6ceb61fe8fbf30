/* SPDX-License-Identifier: MIT */

#include "daemon/feed/consumer.h"

#include "channel/patterns.h"
#include "model/batch.h"

static bool wants_app(const struct categories *categories, const struct event *event)
{
	const struct app_data *data = event->app.data;
	char name[MAX_PATTERN_SIZE + 1];

	if (event->app.kind != APP_LOSS)
		return patterns_match(categories->programs, data->category.text) ||
		       strcmp(data->category.text, MARK_CATEGORY) == 0;
	for (const char *rest = data->name.text; patterns_next(&rest, name) > 0;)
		if (patterns_match(categories->programs, name))
			return true;
	return false;
}

int consumer_choose(const struct consumer *consumer, const struct event *events, size_t count,
		    struct event_batch *batch)
{
	const struct categories *categories = &consumer->categories;
	int r = 0;

	for (const struct event *event = events; count-- > 0 && r >= 0; event++)
		if (event->kind == EVENT_INTERRUPT
			    ? categories->kernel & CATEGORY_IRQ
			    : event->kind != EVENT_APP || wants_app(categories, event))
			r = event_batch_add(batch, event);
	return r;
}

/* Empties the batch. */
static int push_chosen(struct consumer *consumer, struct event_batch *all)
{
	CLEANUP(event_batch_done) struct event_batch chosen = {};
	int r = consumer_choose(consumer, all->events, all->count, &chosen);

	event_batch_clear(all);
	return r < 0 ? r : worker_push(consumer->worker, chosen.events, chosen.count);
}

int consumer_begin(struct consumer *consumer, const struct sched_state *state, uint64_t time)
{
	CLEANUP(event_batch_done) struct event_batch batch = {};
	int r = sched_state_replay(state, time, true, event_batch_append, &batch);

	consumer->state_size = batch.count * sizeof(struct event);
	return r < 0 ? r : push_chosen(consumer, &batch);
}

static int push_span_edges(struct consumer *consumer, const struct sched_state *state,
			   enum app_kind kind, uint64_t time)
{
	CLEANUP(event_batch_done) struct event_batch batch = {};

	return sched_state_span_edges(state, kind, time, event_batch_append, &batch)
		       ?: push_chosen(consumer, &batch);
}

int consumer_set_categories(struct consumer *consumer, const struct categories *categories,
			    const struct sched_state *state, uint64_t time)
{
	bool stops = (consumer->categories.kernel & ~categories->kernel & CATEGORY_IRQ) &&
		     !consumer->behind;
	bool renews = strcmp(consumer->categories.programs, categories->programs) != 0 &&
		      !consumer->behind;
	int r = renews ? push_span_edges(consumer, state, APP_END, time) : 0;

	consumer->categories = *categories;
	if (renews && r >= 0)
		r = push_span_edges(consumer, state, APP_BEGIN, time);
	for (uint16_t cpu = 0; stops && cpu < MAX_CPUS && r >= 0; cpu++) {
		struct event ends[2];
		size_t count = sched_state_end_interrupts(state, cpu, time, ends);

		if (count > 0)
			r = worker_push(consumer->worker, ends, count);
	}
	return r;
}

int consumer_end(struct consumer *consumer, uint64_t time)
{
	const struct event_counts *skipped = &consumer->skipped;
	const struct event end = {
		.time = time,
		.kind = EVENT_GAP_END,
		.cpu = ALL_CPUS,
		.reason = LOSS_QUEUE,
		/* The reports of what the kernel lost meanwhile were skipped too. */
		.gap_end.lost = event_counts_recorded(skipped) + skipped->lost + skipped->app_lost,
		.gap_end.lost_switches = skipped->switches + skipped->lost_switches,
	};

	if (!consumer->behind)
		return 0;
	consumer->behind = false;
	consumer->skipped = (struct event_counts){};
	return worker_push(consumer->worker, &end, 1);
}

static int catch_up_if_possible(struct consumer *consumer, const struct sched_state *state,
				uint64_t time)
{
	if (!consumer->behind || worker_backlog(consumer->worker) > consumer->max_backlog / 2)
		return 0;
	return consumer_end(consumer, time) ?: consumer_begin(consumer, state, time);
}

int consumer_offer(struct consumer *consumer, const struct event *events, size_t count,
		   const struct sched_state *state, uint64_t time)
{
	uint64_t skipped = event_counts_recorded(&consumer->skipped);

	if (!consumer->behind) {
		const struct event gap = {.time = events[0].time,
					  .kind = EVENT_GAP,
					  .cpu = ALL_CPUS,
					  .reason = LOSS_QUEUE};
		int r;

		if (worker_backlog(consumer->worker) < consumer->max_backlog + consumer->state_size)
			return worker_push(consumer->worker, events, count);
		r = worker_push(consumer->worker, &gap, 1);
		if (r < 0)
			return r;
		consumer->behind = true;
	}
	event_counts_add(&consumer->skipped, events, count);
	consumer->total_skipped += event_counts_recorded(&consumer->skipped) - skipped;
	return catch_up_if_possible(consumer, state, time);
}

int consumer_tick(struct consumer *consumer, const struct sched_state *state, uint64_t time)
{
	int r = catch_up_if_possible(consumer, state, time);

	if (r < 0 || consumer->behind)
		return r;
	return worker_call(consumer->worker, consumer->tick, time, NULL, NULL);
}
