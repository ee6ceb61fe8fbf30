/* SPDX-License-Identifier: MIT */

/* The stream as a whole: its ends, its gaps and its CPUs. */

#include "analysis/engine.h"
#include "model/header.h"

/* How many events ahead a thread's slot is fetched, then its actor, then the observers' data. */
#define SLOT_DISTANCE 12
#define ACTOR_DISTANCE 8
#define DATA_DISTANCE 4
#define CACHE_LINE 64
/* With fewer threads, what they need stays in the cache by itself. */
#define MANY_THREADS 1024

#define FOREACH_OBSERVER(observer, analysis) \
	for (struct observer * (observer) = (analysis)->registry.observers; \
	     (observer) < (analysis)->registry.observers + (analysis)->registry.n_observers; \
	     (observer)++)

static uint64_t gap_time(const struct analysis *analysis)
{
	return analysis->gap_time + (analysis->n_gaps ? analysis->time - analysis->gap_start : 0);
}

static void empty_cpu(struct analysis *analysis, struct cpu *cpu)
{
	cpu->soft = cpu->hard = NULL;
	if (cpu->thread)
		cut_run_or_wait(analysis, find_thread(analysis, cpu->thread->info->id.tid));
	run_queue_done(&cpu->queue);
}

static void count_gap_time(struct analysis *analysis)
{
	FOREACH_OBSERVER(observer, analysis)
		if (observer->on_gap && gap_time(analysis) > analysis->gap_time)
			record_error(analysis,
				     observer->on_gap(observer->userdata, analysis->gap_start,
						      analysis->time - analysis->gap_start));
	analysis->gap_time = gap_time(analysis);
	analysis->gap_start = analysis->time;
}

static void set_in_gap(struct analysis *analysis, bool *in_gap, bool value)
{
	if (*in_gap == value)
		return;
	*in_gap = value;
	count_gap_time(analysis);
	analysis->last_gap_end = analysis->time;
	analysis->first_gap_start = MIN(analysis->first_gap_start, analysis->time);
	analysis->n_gaps += value ? 1 : -1;
}

/* A NULL thread tells the observers that the stream has broken off, which ends all spans. */
static void tell_of_app(struct analysis *analysis, struct thread *thread, const struct event *event)
{
	struct thread *each;

	FOREACH_OBSERVER(observer, analysis) {
		if (!observer->on_app)
			continue;
		if (thread)
			bring_up_to_date(analysis, thread);
		else
			ID_TABLE_FOREACH(each, &analysis->threads)
				bring_up_to_date(analysis, each);
		record_error(analysis, observer->on_app(observer->userdata,
							thread ? thread->actor : NULL, event));
	}
}

/*
 * While events are missing, a sleeper may wake and exit, so its state is unknown until it is seen
 * again. Only a suspend leaves it asleep.
 */
static void make_sleepers_unknown(struct analysis *analysis, const struct event *event)
{
	bool is_suspend = event->reason == LOSS_SUSPEND,
	     voids_all = event->kind == EVENT_GAP && event->cpu == ALL_CPUS;
	struct thread *thread;

	analysis->sleepers_unknown |= !is_suspend;
	analysis->has_undescribed |= voids_all;
	ID_TABLE_FOREACH(thread, &analysis->threads) {
		bool is_asleep =
			thread->state == TIME_SLEEP || thread->state == TIME_UNINTERRUPTIBLE;

		thread->undescribed |= voids_all;
		thread->state_after_gap = is_asleep && is_suspend ? thread->state : TIME_UNKNOWN;
		if (is_asleep) {
			tell_interval(analysis, thread, analysis->time, NULL);
			thread->state = TIME_UNKNOWN;
		}
	}
}

static void resume_sleepers(struct analysis *analysis)
{
	struct thread *thread;

	ID_TABLE_FOREACH(thread, &analysis->threads)
		if (thread->state == TIME_UNKNOWN) {
			tell_interval(analysis, thread, analysis->time, NULL);
			thread->state = thread->state_after_gap;
		}
}

static void take_gap_edge(struct analysis *analysis, const struct event *event)
{
	bool begins = event->kind == EVENT_GAP, all = event->cpu == ALL_CPUS;
	unsigned first = all ? 0 : event->cpu, end = all ? analysis->overview.n_cpus : first + 1;

	cut_all_waits(analysis);
	if (begins && (all || analysis->n_gaps == 0))
		make_sleepers_unknown(analysis, event);
	if (begins && all)
		tell_of_app(analysis, NULL, event);
	if (begins && event->reason == LOSS_REBOOT)
		end_all_threads(analysis);
	set_in_gap(analysis, all ? &analysis->all_in_gap : &use_cpu(analysis, first)->in_gap,
		   begins);
	for (struct cpu *cpu = &analysis->cpus[first]; cpu < &analysis->cpus[end]; cpu++) {
		if (begins)
			empty_cpu(analysis, cpu);
		if (all)
			set_in_gap(analysis, &cpu->in_gap, false);
		set_online(analysis, cpu - analysis->cpus, cpu->online);
	}
	if (!begins && all && event->reason == LOSS_SUSPEND)
		resume_sleepers(analysis);
	analysis->overview.lost += event_lost(event);
}

static void take_loss(struct analysis *analysis, const struct event *event)
{
	analysis->overview.lost += event->loss.lost;
	if (loss_hides_schedule(event)) {
		cut_all_waits(analysis);
		make_sleepers_unknown(analysis, event);
		analysis->first_gap_start = MIN(analysis->first_gap_start, analysis->time);
		analysis->last_gap_end = analysis->time;
	}
	if (event->reason == LOSS_THROTTLE)
		analysis->overview.categories &= ~CATEGORY_THROTTLING;
}

static void take_topology(struct analysis *analysis, struct topology *topology)
{
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		analysis->cpus[i].place = NULL;
		set_online(analysis, i, false);
	}
	topology_unref(analysis->topology);
	analysis->topology = topology ? topology_ref(topology) : NULL;
	for (size_t i = 0; topology && i < topology->n_cpus; i++) {
		analysis->cpus[topology->cpus[i].cpu].place = &topology->cpus[i];
		set_online(analysis, topology->cpus[i].cpu, true);
	}
}

static void take_import_limits(struct analysis *analysis, const json_object *header)
{
	struct import_limits limits;

	header_import_limits(header, &limits);
	analysis->overview.is_partial |= limits.is_partial;
	analysis->overview.lacks_flags |= limits.lacks_flags;
	analysis->unrecorded_cpus = limits.unrecorded_cpus;
	set_in_gap(analysis, &analysis->always_in_gap, limits.is_partial);
}

static void take_header(struct analysis *analysis, json_object *header)
{
	struct overview *overview = &analysis->overview;

	json_object_put(overview->header);
	overview->header = json_object_get(header);
	overview->categories &= analysis->lasting_categories &= header_categories(header);
	overview->has_wakeups = overview->has_migrations = overview->categories & CATEGORY_SCHED;
	overview->wall_offset = 0;
	overview->n_hosts++;
	take_import_limits(analysis, header);
	FOREACH_OBSERVER(observer, analysis)
		if (observer->on_stream_begin)
			record_error(analysis,
				     observer->on_stream_begin(observer->userdata, overview));
}

static void update_overview(struct analysis *analysis)
{
	struct overview *overview = &analysis->overview;

	overview->duration += analysis->time - analysis->reported_time;
	overview->gap_time += gap_time(analysis) - analysis->reported_gap_time;
	overview->load = analysis->load.figures;
	overview->last_cpus = 0;
	for (unsigned i = 0; i < overview->n_cpus; i++)
		overview->last_cpus += analysis->cpus[i].online;
	analysis->reported_time = analysis->time;
	analysis->reported_gap_time = gap_time(analysis);
}

static void begin_stream(struct analysis *analysis, uint64_t time)
{
	analysis->started = true;
	analysis->overview.start = analysis->time = analysis->load.time = analysis->reported_time =
		time;
	analysis->gap_time = analysis->reported_gap_time = analysis->last_gap_end = 0;
	analysis->first_gap_start = UINT64_MAX;
	analysis->sleepers_unknown = false;
}

static void end_stream(struct analysis *analysis)
{
	cut_all_waits(analysis);
	tell_of_app(analysis, NULL, &(struct event){analysis->time, EVENT_FILE_END});
	end_all_threads(analysis);
	update_overview(analysis);
	set_in_gap(analysis, &analysis->all_in_gap, false);
	set_in_gap(analysis, &analysis->always_in_gap, false);
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		empty_cpu(analysis, &analysis->cpus[i]);
		set_in_gap(analysis, &analysis->cpus[i].in_gap, false);
		analysis->cpus[i].last_steal = 0;
	}
	take_topology(analysis, NULL);
	analysis->started = false;
}

static void take_other(struct analysis *analysis, const struct event *event)
{
	struct thread *thread;

	switch (event->kind) {
	case EVENT_MIGRATION:
		take_migration(analysis, event);
		break;
	case EVENT_INTERRUPT:
		take_interrupt(analysis, event);
		break;
	case EVENT_THREAD:
		take_thread(analysis, event);
		break;
	case EVENT_THREAD_GONE:
		thread = find_thread(analysis, event->gone_tid);
		if (thread)
			remove_thread(analysis, thread);
		break;
	case EVENT_APP:
		thread = find_thread(analysis, event->app.tid);
		if (thread)
			tell_of_app(analysis, thread, event);
		analysis->overview.app_lost +=
			event->app.kind == APP_LOSS ? event->app.data->id : 0;
		break;
	case EVENT_THROTTLE:
		take_throttle(analysis, event);
		break;
	case EVENT_STACK:
		take_stack(analysis, event);
		break;
	case EVENT_STEAL:
		take_steal(analysis, event);
		break;
	case EVENT_FREQUENCY:
		take_frequency(analysis, event);
		break;
	case EVENT_BUDGET:
		take_budget(analysis, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
		take_gap_edge(analysis, event);
		break;
	case EVENT_LOSS:
		take_loss(analysis, event);
		break;
	case EVENT_CLOCK:
		overview_take_clock(&analysis->overview, event);
		break;
	case EVENT_TOPOLOGY:
		take_topology(analysis, event->topology);
		break;
	case EVENT_FILE_BEGIN:
		take_header(analysis, event->header);
		break;
	case EVENT_CATEGORIES:
		analysis->overview.categories &= analysis->lasting_categories &=
			~event->missing_categories;
		break;
	case EVENT_FILE_END:
		end_stream(analysis);
		FOREACH_OBSERVER(observer, analysis)
			if (observer->on_stream_end)
				record_error(analysis,
					     observer->on_stream_end(observer->userdata,
								     &analysis->overview));
		break;
	case EVENT_SWITCH: /* the caller takes these two */
	case EVENT_WAKEUP:
		break;
	}
}

static inline void prefetch(const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)data + at, 1);
	__builtin_prefetch((const char *)data + size - 1, 1);
}

/* Whoever leaves a CPU, or wakes another, has been dealt with a moment ago. */
static inline const struct thread *find_newcomer(const struct analysis *analysis,
						 const struct event *event)
{
	return find_thread(analysis, event->tids[event->kind == EVENT_SWITCH]);
}

/* On a large host, most of an event's time would go on waiting for memory, a pointer at a time. */
static inline void prefetch_threads(const struct analysis *analysis, const struct event *event)
{
	const struct registry *registry = &analysis->registry;
	const struct thread *thread = find_newcomer(analysis, event + ACTOR_DISTANCE);

	id_table_prefetch(&analysis->threads, event[SLOT_DISTANCE].tids[0]);
	id_table_prefetch(&analysis->threads, event[SLOT_DISTANCE].tids[1]);
	if (thread)
		prefetch(thread->actor,
			 sizeof(struct actor) + registry->n_observers * sizeof(struct actor_view));
	thread = find_newcomer(analysis, event + DATA_DISTANCE);
	for (size_t i = 0; thread && i < registry->n_observers; i++)
		if (registry->observers[i].hot_size > 0 && thread->actor->views[i].selected)
			prefetch(thread->actor->views[i].thread_data,
				 registry->observers[i].hot_size);
}

void analysis_advance(struct analysis *analysis, uint64_t time)
{
	if (analysis->started && time > analysis->time) {
		analysis->time = time;
		load_advance(&analysis->load, time);
	}
}

int analysis_write(void *userdata, const struct event *events, size_t count)
{
	struct analysis *analysis = userdata;

	for (const struct event *event = events; count-- > 0 && analysis->error == 0; event++) {
		if (analysis->threads.count >= MANY_THREADS && count >= SLOT_DISTANCE)
			prefetch_threads(analysis, event);
		if (unlikely(!analysis->started))
			begin_stream(analysis, event->time);
		analysis->time = event->time;
		load_advance(&analysis->load, analysis->time);

		if (event->kind == EVENT_SWITCH)
			take_switch(analysis, event);
		else if (event->kind == EVENT_WAKEUP)
			take_wakeup(analysis, event);
		else
			take_other(analysis, event);
	}
	return analysis->error;
}

void analysis_forget_vanished(struct analysis *analysis)
{
	CLEANUP(free) uint32_t *tids = NULL;
	const struct thread *thread;
	size_t count = 0;

	/* The descriptions come at the moment that the gap ends. */
	if (!analysis->has_undescribed || analysis->all_in_gap ||
	    analysis->time == analysis->last_gap_end ||
	    !(tids = calloc(analysis->threads.count + 1, sizeof(*tids))))
		return;
	analysis->has_undescribed = false;
	ID_TABLE_FOREACH(thread, &analysis->threads)
		if (thread->undescribed)
			tids[count++] = thread->tid;
	while (count-- > 0)
		remove_thread(analysis, find_thread(analysis, tids[count]));
}

void analysis_checkpoint(struct analysis *analysis)
{
	struct thread *thread;

	analysis_forget_vanished(analysis);

	ID_TABLE_FOREACH(thread, &analysis->threads)
		tell_of_progress(analysis, thread);
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		count_busy_time(analysis, &analysis->cpus[i]);
		run_queue_tell_blame(&analysis->cpus[i].queue);
	}
	count_gap_time(analysis);
	update_overview(analysis);
}

void analysis_restart_figures(struct analysis *analysis)
{
	struct overview *overview = &analysis->overview;

	for (unsigned i = 0; i < overview->n_cpus; i++)
		analysis->cpus[i].figures.busy = 0;
	overview->wall_start = analysis->time + overview->wall_offset;
	overview->categories = analysis->lasting_categories;
	overview->duration = overview->gap_time = overview->lost = overview->app_lost = 0;
	overview->load = analysis->load.figures = (struct load_figures){};
}

void analysis_add_summarized(struct analysis *analysis, const struct overview *more)
{
	struct overview *overview = &analysis->overview;

	overview_add(overview, more);
	overview->summarized += more->duration;
	analysis->load.figures = overview->load;
}

struct cgroup_node *analysis_cgroup(struct analysis *analysis, struct cgroup_info *info)
{
	return cgroup_node_for(&analysis->registry, info);
}

const struct overview *analysis_overview(const struct analysis *analysis)
{
	return &analysis->overview;
}

const struct cpu_figures *analysis_cpu(const struct analysis *analysis, unsigned cpu)
{
	return &analysis->cpus[cpu].figures;
}

int analysis_add_observer(struct analysis *analysis, const struct observer *observer)
{
	struct registry *registry = &analysis->registry;
	struct observer *list =
		reallocarray(registry->observers, registry->n_observers + 1, sizeof(*list));

	if (!list)
		return -ENOMEM;
	registry->observers = list;
	list[registry->n_observers] = *observer;
	registry->n_blaming += observer->on_blame != NULL;
	return (int)registry->n_observers++;
}

int analysis_new(struct analysis **ret)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));

	if (!analysis)
		return -ENOMEM;

	analysis->threads = ID_TABLE(struct thread);
	analysis->unreported = ID_TABLE(uint32_t);
	analysis->overview.categories = analysis->lasting_categories = UINT32_MAX;
	analysis->blank_wait.overview = &analysis->overview;
	*ret = analysis;
	return 0;
}

void analysis_stop(struct analysis *analysis)
{
	FOREACH_OBSERVER(observer, analysis)
		observer->on_wait = NULL;
	end_stream(analysis);
	for (size_t soft = 0; soft < ELEMENTS(analysis->interrupts); soft++)
		for (size_t name = 0; name < MAX_INTERRUPT_NAMES; name++)
			if (analysis->interrupts[soft][name])
				actor_unref(TAKE(analysis->interrupts[soft][name]));
	analysis->registry.n_observers = 0;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	analysis_stop(analysis);
	free(analysis->registry.observers);
	while (analysis->spare_waiters) {
		struct waiter *waiter = analysis->spare_waiters;

		analysis->spare_waiters = waiter->next_spare;
		free(waiter);
	}
	json_object_put(analysis->overview.header);
	free(analysis);
}
