/* SPDX-License-Identifier: MIT */

/* The stream as a whole: its ends, its gaps and its CPUs. */

#include "analysis/engine.h"
#include "model/header.h"

#define PREFETCH_DISTANCE 6

static void recount(struct analysis *analysis, struct cpu *cpu)
{
	count_out(analysis, cpu);
	cpu->counted = cpu->online && !cpu->in_gap && !analysis->all_in_gap;
	count_in(analysis, cpu);
}

void set_online(struct analysis *analysis, unsigned number, bool online)
{
	analysis->overview.n_cpus = MAX(analysis->overview.n_cpus, number + 1);
	analysis->cpus[number].figures.seen |= online;
	analysis->cpus[number].online = online;
	recount(analysis, &analysis->cpus[number]);
}

static void empty_cpu(struct analysis *analysis, struct cpu *cpu)
{
	cpu->soft = cpu->hard = NULL;
	if (cpu->thread)
		lose_sight(analysis, find_thread(analysis, cpu->thread->info->id.tid));
	run_queue_done(&cpu->queue);
}

static void set_in_gap(struct analysis *analysis, bool *in_gap, bool value)
{
	if (*in_gap == value)
		return;
	*in_gap = value;
	analysis->gap_time = gap_time(analysis);
	analysis->gap_start = analysis->last_gap_end = analysis->time;
	analysis->n_gaps += value ? 1 : -1;
}

static void bring_up_to_date(struct analysis *analysis, struct thread *thread)
{
	if (thread->state == TIME_WAIT)
		tally_wait_so_far(analysis, thread);
	else
		pass_time(analysis, thread);
}

static void take_app(struct analysis *analysis, const struct event *event)
{
	struct thread *thread = find_thread(analysis, event->app.tid);

	if (event->app.kind == APP_LOSS)
		analysis->overview.app_lost += event->app.data->id;
	if (!thread || !analysis->observer.on_app)
		return;
	bring_up_to_date(analysis, thread);
	record_error(analysis,
		     analysis->observer.on_app(analysis->observer.userdata, thread->actor, event));
}

static void break_off_spans(struct analysis *analysis)
{
	struct thread *thread;

	if (!analysis->observer.on_app)
		return;
	ID_TABLE_FOREACH(thread, &analysis->threads)
		bring_up_to_date(analysis, thread);
	analysis->observer.on_app(analysis->observer.userdata, NULL,
				  &(struct event){.time = analysis->time});
}

static void take_gap_edge(struct analysis *analysis, const struct event *event)
{
	bool begins = event->kind == EVENT_GAP, all = event->cpu == ALL_CPUS;
	unsigned first = all ? 0 : event->cpu, end = all ? analysis->overview.n_cpus : first + 1;

	cut_all_waits(analysis);
	if (begins && all)
		break_off_spans(analysis);
	if (begins && event->reason == LOSS_REBOOT)
		end_all_threads(analysis);
	set_in_gap(analysis, all ? &analysis->all_in_gap : &use_cpu(analysis, first)->in_gap,
		   begins);
	for (struct cpu *cpu = &analysis->cpus[first]; cpu < &analysis->cpus[end]; cpu++) {
		if (begins)
			empty_cpu(analysis, cpu);
		if (all)
			set_in_gap(analysis, &cpu->in_gap, false);
		recount(analysis, cpu);
	}
	if (!begins)
		analysis->overview.lost += event->gap_end.lost;
}

static void take_loss(struct analysis *analysis, const struct event *event)
{
	analysis->overview.lost += event->loss.lost;
	if (loss_hides_schedule(event))
		cut_all_waits(analysis);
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

static void take_clock(struct analysis *analysis, const struct event *event)
{
	struct overview *overview = &analysis->overview;

	bool is_first = overview->wall_offset == 0;

	overview->wall_offset = event->wall_time - event->time;
	if (!overview->wall_start ||
	    (is_first && analysis->start + overview->wall_offset < overview->wall_start))
		overview->wall_start = analysis->start + overview->wall_offset;
}

static void take_header(struct analysis *analysis, json_object *header)
{
	struct overview *overview = &analysis->overview;

	json_object_put(overview->header);
	overview->header = json_object_get(header);
	overview->categories &= header_categories(header);
	overview->has_wakeups = overview->has_migrations = overview->categories & CATEGORY_SCHED;
	overview->wall_offset = 0;
	overview->n_hosts++;
	if (analysis->observer.on_stream_begin)
		record_error(analysis, analysis->observer.on_stream_begin(
					       analysis->observer.userdata, overview));
}

static void update_overview(struct analysis *analysis)
{
	struct overview *overview = &analysis->overview;

	overview->duration += analysis->time - analysis->reported_time;
	overview->gap_time += gap_time(analysis) - analysis->reported_gap_time;
	overview->load = analysis->load.figures;
	analysis->reported_time = analysis->time;
	analysis->reported_gap_time = gap_time(analysis);
}

static void begin_stream(struct analysis *analysis, uint64_t time)
{
	analysis->started = true;
	analysis->start = analysis->time = analysis->load.time = analysis->reported_time = time;
	analysis->gap_time = analysis->reported_gap_time = analysis->last_gap_end = 0;
}

static void end_stream(struct analysis *analysis)
{
	break_off_spans(analysis);
	end_all_threads(analysis);
	update_overview(analysis);
	set_in_gap(analysis, &analysis->all_in_gap, false);
	analysis->overview.last_cpus = 0;
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		analysis->overview.last_cpus += analysis->cpus[i].online;
		empty_cpu(analysis, &analysis->cpus[i]);
		set_in_gap(analysis, &analysis->cpus[i].in_gap, false);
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
		take_thread(analysis, event->thread);
		break;
	case EVENT_THREAD_GONE:
		thread = find_thread(analysis, event->gone_tid);
		if (thread)
			remove_thread(analysis, thread);
		break;
	case EVENT_APP:
		take_app(analysis, event);
		break;
	case EVENT_THROTTLE:
		take_throttle(analysis, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
		take_gap_edge(analysis, event);
		break;
	case EVENT_LOSS:
		take_loss(analysis, event);
		break;
	case EVENT_CLOCK:
		take_clock(analysis, event);
		break;
	case EVENT_TOPOLOGY:
		take_topology(analysis, event->topology);
		break;
	case EVENT_FILE_BEGIN:
		take_header(analysis, event->header);
		break;
	case EVENT_FILE_END:
		analysis->overview.categories &= ~event->lacking;
		end_stream(analysis);
		if (analysis->observer.on_stream_end)
			record_error(analysis,
				     analysis->observer.on_stream_end(analysis->observer.userdata,
								      &analysis->overview));
		break;
	default:
		break;
	}
}

int analysis_write(void *userdata, const struct event *events, size_t count)
{
	struct analysis *analysis = userdata;

	for (const struct event *event = events; count-- > 0 && analysis->error == 0; event++) {
		/* A wakeup has its two tids in the same place. */
		if (count >= PREFETCH_DISTANCE) {
			id_table_prefetch(&analysis->threads, event[PREFETCH_DISTANCE].change.prev);
			id_table_prefetch(&analysis->threads, event[PREFETCH_DISTANCE].change.next);
		}
		if (unlikely(!analysis->started))
			begin_stream(analysis, event->time);
		analysis->time = MAX(analysis->time, event->time);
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

void analysis_checkpoint(struct analysis *analysis)
{
	struct thread *thread;

	ID_TABLE_FOREACH(thread, &analysis->threads)
		bring_up_to_date(analysis, thread);
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++)
		put_on_cpu(analysis, &analysis->cpus[i], analysis->cpus[i].thread);
	update_overview(analysis);
}

void analysis_restart_figures(struct analysis *analysis)
{
	struct overview *overview = &analysis->overview;

	for (unsigned i = 0; i < overview->n_cpus; i++) {
		analysis->cpus[i].figures.busy = 0;
		tally_done(&analysis->cpus[i].figures.tally);
	}
	overview->wall_start = analysis->time + overview->wall_offset;
	overview->duration = overview->gap_time = overview->lost = overview->app_lost = 0;
	overview->load = analysis->load.figures = (struct load_figures){};
}

const struct overview *analysis_overview(const struct analysis *analysis)
{
	return &analysis->overview;
}

const struct cpu_figures *analysis_cpu(const struct analysis *analysis, unsigned cpu)
{
	return &analysis->cpus[cpu].figures;
}

int analysis_new(const struct observer *observer, struct analysis **ret)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));

	if (!analysis)
		return -ENOMEM;
	analysis->observer = *observer;
	analysis->cast.observer = &analysis->observer;
	analysis->threads = ID_TABLE(struct thread);
	analysis->overview.categories = UINT32_MAX;
	analysis->blank_wait.overview = &analysis->overview;
	*ret = analysis;
	return 0;
}

void analysis_stop(struct analysis *analysis)
{
	analysis->observer.on_wait = NULL;
	end_stream(analysis);
	for (size_t soft = 0; soft < ELEMENTS(analysis->interrupts); soft++)
		for (size_t name = 0; name < MAX_INTERRUPT_NAMES; name++)
			if (analysis->interrupts[soft][name])
				actor_unref(TAKE(analysis->interrupts[soft][name]));
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	analysis_stop(analysis);
	analysis_restart_figures(analysis);
	while (analysis->spare_waiters) {
		struct waiter *waiter = analysis->spare_waiters;

		analysis->spare_waiters = waiter->next_spare;
		free(waiter);
	}
	json_object_put(analysis->overview.header);
	free(analysis);
}
