/* SPDX-License-Identifier: MIT */

#include "analysis/profile/profile.h"

#include <search.h>

#include "analysis/stalls/timeline.h"
#include "base/clock.h"
#include "base/first-error.h"

/* Samples stand for at most this many times their period. Any more was not being sampled. */
#define MAX_STRETCH 3

/* The threads of one name in one cgroup share their samples, since short-lived ones get few. */
struct group {
	const char *name, *cgroup;
	uint64_t run, preempted;
	struct profile_rows samples;                /* weighted by their periods */
	uint64_t sampled;                           /* the sum of those */
	uint64_t asleep[N_REASONS], woken, unknown; /* without a stack */
	struct group *next;
};

/* A view's cgroup_data is its group, or NULL while the thread no longer matches. */
struct profiled {
	const struct track *track;
	bool was_preempted;
	/* The last sleep, and the wait after it, until its stack has had the chance to come. */
	struct group *group;
	uint64_t asleep, woken;
	enum sleep_reason reason;
	bool is_idle;
};

struct profiler {
	struct profile profile;
	const struct selector *selector;
	unsigned states;
	int error;
	struct timeline *timeline;
	void *tree;
	struct group *groups;
};

static void add_row(struct profiler *profiler, unsigned wanted, struct profile_row row)
{
	if (profiler->states & wanted)
		record_error(profiler, profile_rows_add(&profiler->profile.rows, &row));
}

/* stack is NULL if none has come. */
static void settle_sleep(struct profiler *profiler, struct profiled *thread, struct stack *stack)
{
	bool counts = profiler->states & (thread->is_idle ? PROFILE_IDLE : PROFILE_BLOCKED);
	struct group *group = thread->group;

	if (!group)
		return;
	if (!counts && thread->is_idle)
		profiler->profile.idle_left_out =
			add_times_up(profiler->profile.idle_left_out, thread->asleep);
	if (stack) {
		add_row(profiler, thread->is_idle ? PROFILE_IDLE : PROFILE_BLOCKED,
			(struct profile_row){group->name, TIME_SLEEP, thread->reason, false, stack,
					     thread->asleep, 1});
		add_row(profiler, PROFILE_WAITING,
			(struct profile_row){group->name, TIME_WAIT, 0, false, stack, thread->woken,
					     !counts});
	} else {
		group->asleep[thread->reason] =
			add_times_up(group->asleep[thread->reason], counts ? thread->asleep : 0);
		group->woken += thread->woken;
	}
	thread->asleep = thread->woken = 0;
	thread->group = NULL;
}

/* Returns whether the time counts. */
static bool hold_for_stack(struct profiler *profiler, const struct actor_view *view)
{
	struct profiled *thread = view->thread_data;

	if (thread->group != view->cgroup_data)
		settle_sleep(profiler, thread, NULL);
	thread->group = view->cgroup_data;
	return thread->group;
}

static int on_run(void *userdata, const struct actor_view *view, const struct interval *run)
{
	struct profiled *thread = view->thread_data;
	struct group *group = view->cgroup_data;

	settle_sleep(userdata, thread, NULL);
	if (group)
		group->run += run->length;
	thread->was_preempted = true;
	return 0;
}

static bool is_idle_sleep(const struct track *track, const struct interval *interval)
{
	const struct segment *sleep = track_last(track);

	/* Nothing says who holds a lock until it is released. */
	if (!interval_wakeup(interval) &&
	    (interval->sleep.kind == SLEEP_MUTEX || interval->sleep.kind == SLEEP_LOCK))
		return false;
	return !sleep || track->idle - sleep->idle_before > (track->end - sleep->start) / 2;
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *sleep)
{
	struct profiled *thread = view->thread_data;

	thread->was_preempted = false;
	if (hold_for_stack(userdata, view))
		thread->asleep += sleep->length;
	thread->reason = interval_reason(sleep);
	thread->is_idle = is_idle_sleep(thread->track, sleep);
	return 0;
}

static int on_queued(void *userdata, const struct actor_view *view, const struct wait_part *part)
{
	struct profiled *thread = view->thread_data;
	struct group *group = view->cgroup_data;

	if (group && thread->was_preempted)
		group->preempted += part->length;
	else if (hold_for_stack(userdata, view))
		thread->woken += part->length;
	return 0;
}

static int on_unknown(void *userdata, const struct actor_view *view, const struct interval *unknown)
{
	struct profiled *thread = view->thread_data;
	struct group *group = view->cgroup_data;

	settle_sleep(userdata, thread, NULL);
	thread->was_preempted = false;
	if (group)
		group->unknown = add_times_up(group->unknown, unknown->length);
	return 0;
}

static int on_stack(void *userdata, const struct actor_view *view, const struct event *event)
{
	struct profiled *thread = view->thread_data;
	struct group *group = view->cgroup_data;
	struct stack *stack = event->stack.frames;
	uint64_t period = event->stack.detail * NS_PER_US;
	struct profiler *profiler = userdata;

	if (!group)
		return 0;
	profiler->profile.n_seen++;
	if (event->stack.moment == STACK_ASLEEP && stack->n_frames > 0)
		settle_sleep(profiler, thread, stack);
	if (event->stack.moment != STACK_RUNNING)
		return profiler->error;
	group->sampled += period;
	return profile_rows_add(&group->samples,
				&(struct profile_row){"", .stack = stack->n_frames ? stack : NULL,
						      period, stack->n_frames > 0});
}

static int on_thread_end(void *userdata, const struct actor_view *view, bool exited)
{
	settle_sleep(userdata, view->thread_data, NULL);
	free(view->thread_data);
	return 0;
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *first = a, *second = b;

	return strcmp(first->name, second->name) ?: strcmp(first->cgroup, second->cgroup);
}

/* NULL without memory. */
static struct group *group_for(struct profiler *profiler, const struct thread_info *info)
{
	const struct group key = {info->name, cgroup_path_of(info)};
	struct group **found = tfind(&key, &profiler->tree, compare_groups), *group;
	char *cgroup;

	if (found)
		return *found;
	group = calloc(1, sizeof(*group) + strlen(key.name) + strlen(key.cgroup) + 2);
	if (!group)
		return NULL;
	group->name = (char *)(group + 1);
	group->cgroup = cgroup = stpcpy((char *)(group + 1), key.name) + 1;
	stpcpy(cgroup, key.cgroup);
	if (!tsearch(group, &profiler->tree, compare_groups)) {
		free(group);
		return NULL;
	}
	group->next = profiler->groups;
	return profiler->groups = group;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct profiled *thread = previous ? previous->thread_data : NULL;
	struct profiler *profiler = userdata;
	bool matches = actor->info && selector_matches(profiler->selector, actor->info);
	struct group *group = matches ? group_for(profiler, actor->info) : NULL;

	if (!matches && !thread)
		return 0;
	thread = matches && !group ? NULL : thread ?: calloc(1, sizeof(*thread));
	if (!thread)
		return -ENOMEM;
	thread->track = timeline_track_of(profiler->timeline, actor);
	profiler->profile.has_matched = true;
	*view = (struct actor_view){true, thread, group};
	return 0;
}

static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
	return whole > 0 ? (uint64_t)((unsigned __int128)value * part / whole) : 0;
}

/* Divides that time among the group's samples, to the nanosecond. */
static void share_out(struct profiler *profiler, const struct group *group, enum time_kind state,
		      uint64_t ns)
{
	unsigned wanted = state == TIME_RUN ? PROFILE_RUNNING : PROFILE_WAITING;
	uint64_t covered = scale(ns, MIN(group->run, group->sampled * MAX_STRETCH), group->run);
	bool counts = state == TIME_RUN || !(profiler->states & PROFILE_RUNNING);
	uint64_t weight = 0, given = 0;

	for (size_t i = 0; i < group->samples.count; i++) {
		const struct profile_row *sample = group->samples.list[i];
		uint64_t share = scale(covered, weight += sample->ns, group->sampled) - given;

		add_row(profiler, wanted,
			(struct profile_row){group->name, state, 0, sample->stack, sample->stack,
					     share, counts * sample->n_stacks});
		given += share;
	}
	add_row(profiler, wanted, (struct profile_row){group->name, state, .ns = ns - given});
}

static void group_free(void *entry)
{
	profile_rows_done(&((struct group *)entry)->samples);
	free(entry);
}

static int on_stream_end(void *userdata, const struct overview *overview)
{
	struct profiler *profiler = userdata;

	for (const struct group *group = profiler->groups; group; group = group->next) {
		share_out(profiler, group, TIME_RUN, group->run);
		/* A thread is preempted wherever it runs. */
		share_out(profiler, group, TIME_WAIT, group->preempted);
		add_row(profiler, PROFILE_WAITING,
			(struct profile_row){group->name, TIME_WAIT, .ns = group->woken});
		add_row(profiler, PROFILE_UNKNOWN,
			(struct profile_row){group->name, TIME_UNKNOWN, .ns = group->unknown});
		for (size_t reason = 0; reason < N_REASONS; reason++)
			add_row(profiler, PROFILE_BLOCKED | PROFILE_IDLE,
				(struct profile_row){group->name, TIME_SLEEP, reason,
						     .ns = group->asleep[reason]});
	}
	tdestroy(TAKE(profiler->tree), group_free);
	profiler->groups = NULL;
	return profiler->error;
}

int profiler_new(struct analysis *analysis, const struct selector *selector, unsigned states,
		 struct profiler **ret)
{
	CLEANUP(profiler_free) struct profiler *profiler = calloc(1, sizeof(*profiler));
	const struct observer observer = {
		.on_stream_end = on_stream_end,
		.on_actor = on_actor,
		.on_thread_end = on_thread_end,
		.on_run = on_run,
		.on_sleep = on_sleep,
		.on_unknown = on_unknown,
		.on_queued = on_queued,
		.on_stack = on_stack,
		.userdata = profiler,
	};
	int r;

	if (!profiler)
		return -ENOMEM;
	profiler->selector = selector;
	profiler->states = states;
	/* The timeline comes first, so that it holds each sleep when this hears of it. */
	r = timeline_new(analysis, RECENT_PAST, &profiler->timeline)
		    ?: analysis_add_observer(analysis, &observer);
	if (r < 0) {
		analysis_stop(analysis);
		return r;
	}
	*ret = TAKE(profiler);
	return 0;
}

void profiler_free(struct profiler *profiler)
{
	if (!profiler)
		return;
	tdestroy(profiler->tree, group_free);
	profile_rows_done(&profiler->profile.rows);
	timeline_free(profiler->timeline);
	free(profiler);
}

const struct profile *profiler_finish(struct profiler *profiler)
{
	return profile_rows_finish(&profiler->profile.rows) < 0 ? NULL : &profiler->profile;
}
