/* SPDX-License-Identifier: MIT */

#include "daemon/feed/consumer.h"

#include "events/batch.h"

int consumer_begin(struct consumer *consumer, const struct sched_state *state, uint64_t time)
{
	CLEANUP(event_batch_done) struct event_batch batch = {};
	int r = sched_state_replay(state, time, true, event_batch_append, &batch);

	if (!(consumer->categories & CATEGORY_IRQ))
		event_batch_drop(&batch, EVENT_INTERRUPT);
	consumer->state_size = batch.count * sizeof(struct event);
	return r < 0 ? r : worker_push(consumer->worker, batch.events, batch.count);
}

int consumer_set_categories(struct consumer *consumer, unsigned categories,
			    const struct sched_state *state, uint64_t time)
{
	bool stops = (consumer->categories & ~categories & CATEGORY_IRQ) && !consumer->behind;
	int r = 0;

	consumer->categories = categories;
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
		.type = EVENT_GAP_END,
		.cpu = ALL_CPUS,
		.reason = LOSS_QUEUE,
		/* The reports of what the kernel lost meanwhile were skipped too. */
		.gap_end.lost = event_counts_recorded(skipped) + skipped->lost,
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
					  .type = EVENT_GAP,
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
