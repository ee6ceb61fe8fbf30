/* SPDX-License-Identifier: MIT */

#include "stream/validate.h"

#include <inttypes.h>

#include "base/id-table.h"
#include "model/open-spans.h"

struct known_thread {
	uint32_t tid;
	uint64_t start_time;
	bool running, exited;

	uint64_t preempted_in; /* the epoch, or 0 if it is not preempted */
	size_t depth;
	struct app_data **spans;
};

struct known_cpu {
	uint32_t current;
	uint16_t interrupts[2]; /* hard and soft */
	bool in_gap;
};

struct validator {
	event_sink_fn sink;
	void *userdata;
	char failure[160];

	bool has_files, in_file, all_in_gap;
	uint64_t time;
	uint64_t epoch; /* changes wherever switches may have been lost */
	struct id_table threads;
	struct known_cpu cpus[MAX_CPUS];
};

static struct known_thread *find(const struct validator *validator, uint32_t tid)
{
	return id_table_find(&validator->threads, tid);
}

static void forget_spans(struct known_thread *thread)
{
	while (thread->depth > 0)
		app_data_unref(thread->spans[--thread->depth]);
	free(TAKE(thread->spans));
}

static void forget_all(struct validator *validator)
{
	struct known_thread *thread;

	ID_TABLE_FOREACH(thread, &validator->threads)
		forget_spans(thread);
	id_table_clear(&validator->threads);
	memset(validator->cpus, 0, sizeof(validator->cpus));
	validator->all_in_gap = false;
}

/* Each of these returns the promise that the event breaks, or NULL. */

static const char *check_end_of_life(const struct known_thread *thread)
{
	return thread->running     ? "a thread ends while it runs"
	       : thread->depth > 0 ? "a span outlives its thread"
				   : NULL;
}

static const char *check_switch(struct validator *validator, const struct event *event)
{
	struct known_thread *prev = find(validator, event->change.prev),
			    *next = find(validator, event->change.next);
	struct known_cpu *cpu = &validator->cpus[event->cpu];

	if (cpu->in_gap)
		return "a switch falls within a gap";
	if (cpu->interrupts[0] != NO_INTERRUPT || cpu->interrupts[1] != NO_INTERRUPT)
		return "a switch falls within an interrupt";
	if (cpu->current != event->change.prev)
		return "prev is not what the last switch put on the CPU";
	if (next && next->running)
		return "a thread is on two CPUs";
	if (next && next->exited)
		return "a thread runs after it has exited";

	cpu->current = event->change.next;
	if (next) {
		next->running = true;
		next->preempted_in = 0;
	}
	if (!prev)
		return NULL;
	prev->running = false;

	prev->preempted_in =
		thread_state_is_runnable(event->change.prev_state) ? validator->epoch : 0;
	prev->exited = thread_state_is_final(event->change.prev_state);
	return prev->exited ? check_end_of_life(prev) : NULL;
}

static const char *check_wakeup(struct validator *validator, const struct event *event)
{
	struct known_thread *thread = find(validator, event->wakeup.tid);

	if (!thread || thread->running || thread->exited)
		return "a wakeup is of a thread that is idle, running or has exited";
	if (thread->preempted_in == validator->epoch)
		return "a wakeup is of a preempted thread";
	if ((event->wakeup.waker_kind == WAKER_THREAD) != (event->wakeup.waker != 0))
		return "a waker is not of its kind";
	thread->preempted_in = 0;
	return NULL;
}

static const char *check_migration(struct validator *validator, const struct event *event)
{
	struct known_thread *thread = find(validator, event->migration.tid);

	if (!thread || thread->exited)
		return "a migration is of a thread that is idle or has exited";
	/* It may run unseen there. */
	if (validator->cpus[event->cpu].in_gap)
		thread->preempted_in = 0;
	return NULL;
}

static const char *check_budget(const struct known_thread *thread)
{
	return !thread || thread->exited ? "a thread that is idle or has exited is out of budget"
					 : NULL;
}

static const char *check_interrupt(struct known_cpu *cpu, const struct event *event)
{
	uint16_t *open = &cpu->interrupts[event->interrupt.soft];

	if (cpu->in_gap)
		return "an interrupt falls within a gap";
	if (event->interrupt.name == NO_INTERRUPT ||
	    *open != (event->interrupt.begins ? NO_INTERRUPT : event->interrupt.name) ||
	    (event->interrupt.soft && cpu->interrupts[0] != NO_INTERRUPT))
		return "interrupts do not nest";
	*open = event->interrupt.begins ? event->interrupt.name : NO_INTERRUPT;
	return NULL;
}

static const char *check_app(struct known_thread *thread, const struct event *event)
{
	if (!thread)
		return "a program's event is on an idle task";
	if (event->app.kind == APP_END) {
		if (thread->depth == 0 || !same_text(&thread->spans[thread->depth - 1]->category,
						     &event->app.data->category))
			return "spans do not nest";
		app_data_unref(thread->spans[--thread->depth]);
	} else if (event->app.kind == APP_BEGIN) {
		if (thread->exited || thread->depth == MAX_SPAN_DEPTH)
			return "a span begins too deep, or after its thread has exited";
		thread->spans = thread->spans ?: calloc(MAX_SPAN_DEPTH, sizeof(void *));
		if (!thread->spans)
			return "out of memory";
		thread->spans[thread->depth++] = app_data_ref(event->app.data);
	}
	return NULL;
}

static const char *check_description(struct validator *validator, const struct event *event)
{
	const struct thread_identity *id = &event->thread->id;
	struct known_thread *thread =
		id->tid ? id_table_ensure(&validator->threads, id->tid) : NULL;
	const char *broken = NULL;

	if (!thread)
		return id->tid ? "out of memory" : "an idle task is described";
	if (event->exited || (thread->start_time != 0 && thread->start_time != id->start_time)) {
		broken = check_end_of_life(thread);
		thread->preempted_in = 0;
	}
	thread->start_time = id->start_time;
	thread->exited = event->exited;
	return broken;
}

static const char *check_gone(struct validator *validator, struct known_thread *thread)
{
	const char *broken = thread ? check_end_of_life(thread) : "an idle task is gone";

	if (thread) {
		forget_spans(thread);
		id_table_remove(&validator->threads, thread);
	}
	return broken;
}

static const char *check_gap_edge(struct validator *validator, const struct event *event)
{
	struct known_cpu *cpu = event->cpu == ALL_CPUS ? NULL : &validator->cpus[event->cpu];
	struct known_thread *current = cpu ? find(validator, cpu->current) : NULL;
	bool begins = event->kind == EVENT_GAP;

	if (begins == (cpu ? cpu->in_gap : validator->all_in_gap) || (cpu && validator->all_in_gap))
		return "a gap begins twice, or ends without having begun";
	validator->epoch++;
	if (current)
		current->running = false;
	if (cpu)
		*cpu = (struct known_cpu){.in_gap = begins};
	else
		forget_all(validator);
	validator->all_in_gap = !cpu && begins;
	return NULL;
}

static const char *check_place(struct validator *validator, const struct event *event)
{
	const struct event_kind_info *kind = &event_kinds[event->kind];
	bool may_be_on_all = event->kind == EVENT_GAP || event->kind == EVENT_GAP_END ||
			     event->kind == EVENT_LOSS;

	if (event->kind == EVENT_FILE_BEGIN)
		return NULL;
	if (validator->has_files && !validator->in_file)
		return "an event is outside any file";
	if (event->time < validator->time)
		return "time goes back";
	if (event->cpu >= MAX_CPUS && !(may_be_on_all && event->cpu == ALL_CPUS))
		return "there is no such CPU";
	if (validator->all_in_gap &&
	    (kind->category || kind->n_tids > 0 || event->kind == EVENT_THREAD))
		return "a gap on all CPUs holds an event";
	for (size_t i = 0; i < kind->n_tids; i++)
		if (event->tids[i] != 0 && !find(validator, event->tids[i]))
			return "a thread is mentioned before it is described";
	return NULL;
}

static const char *check_event(struct validator *validator, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		return check_switch(validator, event);
	case EVENT_WAKEUP:
		return check_wakeup(validator, event);
	case EVENT_MIGRATION:
		return check_migration(validator, event);
	case EVENT_BUDGET:
		return check_budget(find(validator, event->budget.tid));
	case EVENT_STACK:
		return event->stack.tid ? NULL : "an idle task has a stack";
	case EVENT_INTERRUPT:
		return check_interrupt(&validator->cpus[event->cpu], event);
	case EVENT_APP:
		return check_app(find(validator, event->app.tid), event);
	case EVENT_THREAD:
		return check_description(validator, event);
	case EVENT_THREAD_GONE:
		return check_gone(validator, find(validator, event->gone_tid));
	case EVENT_GAP:
	case EVENT_GAP_END:
		return check_gap_edge(validator, event);
	case EVENT_LOSS:
		validator->epoch += loss_hides_schedule(event);
		break;
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		forget_all(validator);
		validator->has_files = true;
		validator->in_file = event->kind == EVENT_FILE_BEGIN;
		break;
	case EVENT_THROTTLE:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_TOPOLOGY:
		break;
	}
	return NULL;
}

int validator_write(void *userdata, const struct event *events, size_t count)
{
	struct validator *validator = userdata;

	for (size_t i = 0; i < count && !*validator->failure; i++) {
		const struct event *event = &events[i];
		const char *broken = check_place(validator, event) ?: check_event(validator, event);

		validator->time = event->time;
		if (broken)
			snprintf(validator->failure, sizeof(validator->failure),
				 "%s: the %s at %" PRIu64 " on CPU %u", broken,
				 event_kinds[event->kind].name, event->time, event->cpu);
	}
	if (*validator->failure)
		return ERROR_CORRUPT;
	return validator->sink ? validator->sink(validator->userdata, events, count) : 0;
}

const char *validator_failure(const struct validator *validator)
{
	return *validator->failure ? validator->failure : NULL;
}

struct validator *validator_new(event_sink_fn sink, void *userdata)
{
	struct validator *validator = calloc(1, sizeof(*validator));

	if (!validator)
		return NULL;
	validator->sink = sink;
	validator->userdata = userdata;
	validator->epoch = 1;
	validator->threads = ID_TABLE(struct known_thread);
	return validator;
}

void validator_free(struct validator *validator)
{
	if (validator)
		forget_all(validator);
	free(validator);
}
