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

int consumer_read_subjects(struct consumer *consumer)
{
	const char *list = consumer->categories.stacks;
	int r;

	selector_done(&consumer->stack_subjects);
	r = *list ? selector_add_list(&consumer->stack_subjects, list) : 0;
	/* With some criteria missing, it would get more than it has asked for. */
	if (r < 0)
		*consumer->categories.stacks = '\0';
	worker_wait_while_below(consumer->worker, consumer->max_backlog / 2);
	return r;
}

bool consumer_wants_stacks_of(const struct consumer *consumer, const struct thread_info *thread)
{
	return *consumer->categories.stacks &&
	       (!consumer->stack_subjects.criteria ||
		(thread && selector_matches(&consumer->stack_subjects, thread)));
}

/* Without user stacks, it gets what it would if nobody wanted any. */
static int choose_stack(const struct consumer *consumer, struct event event,
			const struct sched_state *state, struct event_batch *batch)
{
	const struct thread_slot *thread = sched_state_thread(state, event.stack.tid);
	bool is_wanted = consumer_wants_stacks_of(consumer, thread ? thread->info : NULL);

	event.stack.awaits_callers &= is_wanted;
	return is_wanted || !event.stack.on_request ? event_batch_add(batch, &event) : 0;
}

int consumer_choose(const struct consumer *consumer, const struct event *events, size_t count,
		    const struct sched_state *state, struct event_batch *batch)
{
	const struct categories *categories = &consumer->categories;
	int r = 0;

	for (const struct event *event = events; count-- > 0 && r >= 0; event++)
		if (unlikely(event->kind == EVENT_STACK))
			r = choose_stack(consumer, *event, state, batch);
		else if (event->kind == EVENT_APP ? wants_app(categories, event)
						  : !(event_kinds[event->kind].category &
						      ~(categories->kernel | CATEGORY_SCHED)))
			r = event_batch_add(batch, event);
	return r;
}

/* Empties the batch. */
static int push_chosen(struct consumer *consumer, const struct sched_state *state,
		       struct event_batch *all)
{
	CLEANUP(event_batch_done) struct event_batch chosen = {};
	int r = consumer_choose(consumer, all->events, all->count, state, &chosen);

	event_batch_clear(all);
	return r < 0 ? r : worker_push(consumer->worker, chosen.events, chosen.count);
}

int consumer_begin(struct consumer *consumer, const struct sched_state *state, uint64_t time)
{
	CLEANUP(event_batch_done) struct event_batch batch = {};
	int r = sched_state_replay(state, time, event_batch_append, &batch);

	consumer->state_size = batch.count * sizeof(struct event);
	return r < 0 ? r : push_chosen(consumer, state, &batch);
}

/* Begins or ends the open spans, or the interrupts, that are in the consumer's categories. */
static int push_edges(struct consumer *consumer, bool spans, bool interrupts, bool begin,
		      const struct sched_state *state, uint64_t time)
{
	CLEANUP(event_batch_done) struct event_batch batch = {};
	int r = spans ? sched_state_span_edges(state, begin, time, event_batch_append, &batch) : 0;

	for (uint16_t cpu = 0; interrupts && cpu < MAX_CPUS && r >= 0; cpu++)
		r = sched_state_interrupt_edges(state, cpu, begin, time, event_batch_append,
						&batch);
	return r < 0 || consumer->behind || batch.count == 0 ? r
							     : push_chosen(consumer, state, &batch);
}

int consumer_set_categories(struct consumer *consumer, const struct categories *categories,
			    const struct sched_state *state, uint64_t time)
{
	bool interrupts = (consumer->categories.kernel ^ categories->kernel) & CATEGORY_IRQ;
	bool spans = strcmp(consumer->categories.programs, categories->programs) != 0;
	int r = push_edges(consumer, spans, interrupts, false, state, time);

	consumer->categories = *categories;
	return consumer_read_subjects(consumer) ?: r ?: push_edges(consumer, spans, interrupts, true, state, time);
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
		.gap_end.lost_switches = skipped->of[COUNTS_SWITCHES] + skipped->lost_switches,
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
