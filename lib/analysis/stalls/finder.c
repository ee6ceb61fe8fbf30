/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/finding.h"

/* A new thread has no usual work yet that a long run could keep it from. */
#define START_UP NS_PER_SEC

static void suspect_burst(struct finder *finder, struct watch *watch, uint64_t end, uint64_t run,
			  bool saw_end)
{
	const struct burst *burst = &watch->burst;
	const struct track *caller = timeline_track(finder->timeline, burst->caller);
	struct thread_info *caller_info = caller ? caller->info : NULL;
	bool is_starting = burst->start < watch->actor->info->id.start_time + START_UP;
	struct suspect *suspect = watch->actor->kernel || is_starting
					  ? NULL
					  : add_suspect(finder, watch, STALL_BUSY, burst->start);
	struct stall *stall;

	if (!suspect)
		return;
	stall = &suspect->draft.stall;
	stall->length = end - burst->start;
	stall->held = run;
	stall->told = burst->told;
	stall->count = 1;
	stall->partial = !burst->saw_start;
	suspect->draft.is_unfinished = !saw_end;
	stall->stolen = MIN(burst->stolen, run);
	if (burst->has_samples)
		stall->code = code_votes_winner(watch->samples, run - stall->stolen);
	stack_ref(stall->code.stack);
	stall->caller = caller_info ? thread_info_ref(caller_info) : NULL;
}

/* A thread that is still on its CPU has run for 'untold' longer than the analysis has said. */
static inline void end_burst(struct finder *finder, struct watch *watch, uint64_t end,
			     uint64_t untold, bool saw_end)
{
	uint64_t run = MAX(watch->burst.run + (int64_t)untold, 0);

	if (unlikely(run >= finder->options.min_judged))
		suspect_burst(finder, watch, end, run, saw_end);
	if (run > 0 && saw_end)
		habits_add_burst(&watch->habits, run);
	watch->burst = (struct burst){end, .run = -(int64_t)untold, .saw_start = saw_end};
}

/* A poll that an eventfd or a child has ended was no less a wait for work. */
static inline struct sleep place_of(const struct segment *sleep)
{
	enum sleep_kind kind = sleep_kind_after(sleep->kind, sleep->via);
	bool is_network = kind == SLEEP_REPLY || kind == SLEEP_SOCKET;

	/* That was SIGCHLD, and no reply. */
	if (kind == SLEEP_REPLY && sleep->via == SLEEP_CHILD)
		kind = SLEEP_SOCKET;
	return (struct sleep){sleep->kind == SLEEP_POLL && !is_network ? SLEEP_POLL : kind,
			      sleep->detail};
}

static struct evidence evidence_for(const struct finder *finder, const struct watch *watch,
				    const struct segment *sleep, bool saw_end)
{
	const struct track *track = watch->track,
			   *waker = timeline_track(finder->timeline, sleep->waker);
	uint64_t start = track->retries.since ?: sleep->start;
	enum sleep_kind kind = place_of(sleep).kind;
	/* The timeline has looked at the waker of any other kind already. */
	bool is_occupied_waker =
		kind == SLEEP_PIPE || kind == SLEEP_UNKNOWN
			? waker && is_occupied(timeline_idle_since(finder->timeline, waker, start,
								   track->end),
					       track->end - start)
			: waker &&
				  is_occupied(track->idle - sleep->idle_before, track->end - start);

	return (struct evidence){
		.sleep = place_of(sleep),
		.length = track->end - start,
		.uninterruptible = sleep->state == TIME_UNINTERRUPTIBLE,
		.saw_start = sleep->start > track->start,
		.saw_end = saw_end,
		.by_thread = waker,
		.waker_occupied = is_occupied_waker,
		.waker_rests = waker && sleep->via != SLEEP_CHILD &&
			       waker->idle > (MAX(start, waker->start) - waker->start) / 2,
		.is_retry = track->retries.since != 0,
		.in_span = watch->span_depth > 0,
	};
}

/* Whether a checkpoint has already taken the first part of this sleep for a stall. */
static bool continues_draft(const struct watch *watch, const struct segment *sleep)
{
	const struct draft *draft = watch->drafts[STALL_BLOCKED];

	return draft && draft->is_unfinished && stall_end(&draft->stall) > sleep->start;
}

/* For the track's last segment. */
static void examine_sleep(struct finder *finder, struct watch *watch, struct place *place,
			  bool saw_end)
{
	struct track *track = watch->track;
	const struct segment *sleep = track_last(track);
	const struct evidence evidence = evidence_for(finder, watch, sleep, saw_end);
	uint64_t start = track->end - evidence.length;
	struct suspect *suspect;
	struct draft *draft;

	if (is_plainly_blocked(&evidence, &watch->habits) || continues_draft(watch, sleep)) {
		draft = draft_for(finder, watch, STALL_BLOCKED, start, track->end);
		if (place && evidence.is_retry)
			place->is_contended = true;
	} else if (evidence.length >= finder->options.min_judged &&
		   is_worth_judging(&evidence, &watch->habits) &&
		   (suspect = add_suspect(finder, watch, STALL_BLOCKED, start))) {
		suspect->evidence = evidence;
		draft = &suspect->draft;
		draft->stall.told = watch->asleep_told_until - MIN(watch->asleep_told_until, start);
		draft->stall.count_told = draft->stall.told > 0;
	} else {
		return;
	}
	if (!draft)
		return;
	draft_add_sleep(draft, start, track->end, evidence.sleep.kind);
	draft->stall.partial |= !evidence.saw_start;
	draft->is_unfinished = !saw_end;
	if (saw_end)
		record_error(finder, roots_add(&draft->roots, finder->timeline, track, start));
}

/* A thread that answers others is getting through its work, however long it runs. */
static void note_progress(struct finder *finder, const struct track *waker, uint64_t time)
{
	struct watch *watch =
		waker && track_last(waker) && track_runs_on(waker) ? waker->userdata : NULL;

	if (watch && time >= waker->end)
		end_burst(finder, watch, time, time - waker->end, true);
}

static inline struct place *add_to_habits(struct watch *watch, const struct segment *sleep)
{
	const struct track *track = watch->track;
	struct place *place =
		habits_add_sleep(&watch->habits, place_of(sleep), track->end - sleep->start,
				 track->idle - sleep->idle_before);

	if (unlikely(track->retries.since))
		habits_retract_idle(&watch->habits, place, sleep->start - track->retries.since);
	return place;
}

/* A thread that sleeps on the disk or on a mutex is still in the middle of its work. */
static inline bool ends_burst(const struct segment *sleep)
{
	enum sleep_kind kind = sleep_kind_after(sleep->kind, sleep->via);

	return kind != SLEEP_MUTEX &&
	       !sleep_holds_up_work(kind, sleep->state == TIME_UNINTERRUPTIBLE);
}

/* Returns its place, or NULL if it cannot have been a wait for work. */
static inline struct place *take_ended_sleep(struct finder *finder, struct watch *watch,
					     const struct segment *sleep)
{
	enum sleep_kind kind = sleep_kind_after(sleep->kind, sleep->via);
	uint64_t now = watch->track->end;

	if (reason_for_kind[kind] == REASON_NETWORK || reason_for_kind[kind] == REASON_PIPE)
		note_progress(finder, timeline_track(finder->timeline, sleep->waker), now);
	if (sleep_holds_up_work(kind, sleep->state == TIME_UNINTERRUPTIBLE))
		return NULL;
	if (ends_burst(sleep)) {
		end_burst(finder, watch, sleep->start, 0, true);
		watch->burst.start = now;
		watch->burst.caller = kind == SLEEP_SOCKET ? sleep->waker : 0;
	}
	return add_to_habits(watch, sleep);
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *interval)
{
	struct finder *finder = userdata;
	struct watch *watch = view->thread_data;
	const struct track *track = watch->track;
	const struct segment *sleep = track_last(track);
	bool saw_end = interval_wakeup(interval);
	struct place *place;

	if (unlikely(!sleep || !segment_is_sleep(sleep)) || watch->actor->kernel)
		return 0;
	if (unlikely(finder->n_suspects > 0))
		judge_due(finder, track->end);
	place = saw_end ? take_ended_sleep(finder, watch, sleep) : NULL;
	if ((track->end - sleep->start >= MIN_STALL || track->retries.since) &&
	    may_be_stall(place_of(sleep).kind, sleep->state == TIME_UNINTERRUPTIBLE))
		examine_sleep(finder, watch, place, saw_end);
	return finder->error;
}

static int on_run(void *userdata, const struct actor_view *view, const struct interval *run)
{
	struct watch *watch = view->thread_data;

	watch->burst.start = watch->burst.start ?: run->start;
	watch->burst.run += (int64_t)run->length;
	watch->habits.run += run->length;
	return 0;
}

static int on_unknown(void *userdata, const struct actor_view *view, const struct interval *unknown)
{
	struct finder *finder = userdata;
	struct watch *watch = view->thread_data;
	struct suspect *suspect;

	if (unknown->length == 0)
		return 0;
	/* What was noted of a run that has now turned out to be unknown no longer holds. */
	if (watch->burst.run > 0)
		end_burst(finder, watch, unknown->start, 0, false);
	watch->burst = (struct burst){};
	TAILQ_FOREACH(suspect, &watch->suspects, link_in_watch)
		suspect->is_cut = true;
	for (size_t kind = 0; kind < ELEMENTS(watch->drafts); kind++)
		close_draft(finder, watch, watch->drafts[kind]);
	return finder->error;
}

static int take_sample(struct watch *watch, const struct event *sample)
{
	watch->samples = watch->samples ?: calloc(1, sizeof(*watch->samples));
	if (!watch->samples)
		return -ENOMEM;
	if (!watch->burst.has_samples)
		code_votes_done(watch->samples);
	watch->burst.has_samples = true;
	return code_votes_add(watch->samples, sample->stack.frames,
			      sample->stack.detail * NS_PER_US, true);
}

static int on_stack(void *userdata, const struct actor_view *view, const struct event *event)
{
	struct watch *watch = view->thread_data;
	struct draft *draft = watch->drafts[STALL_BLOCKED];
	struct suspect *suspect = TAILQ_FIRST(&watch->suspects);
	uint64_t length, end;

	if (event->stack.moment != STACK_ASLEEP)
		return event->stack.moment == STACK_RUNNING ? take_sample(watch, event) : 0;
	end = track_woken_at(watch->track, &length);
	return (draft ? draft_add_stack(draft, event->stack.frames, end) : 0)
		       ?: suspect ? draft_add_stack(&suspect->draft, event->stack.frames, end)
				  : 0;
}

static int on_steal(void *userdata, const struct actor_view *view, uint64_t now, uint64_t ns)
{
	struct watch *watch = view->thread_data;

	watch->burst.stolen += MIN(ns, now - MIN(now, watch->burst.start));
	return 0;
}

static int take_wait(struct finder *finder, struct watch *watch, const struct wait *wait,
		     bool goes_on)
{
	struct draft *draft =
		draft_for(finder, watch, STALL_WAITING, wait->start, wait->start + wait->length);

	if (!draft)
		return finder->error;
	draft_add_wait(draft, wait);
	draft->is_unfinished = goes_on;
	if (draft->stall.held >= finder->culprits_from)
		draft_sample_culprits(draft, wait);
	return finder->error;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	return likely(wait->length < MIN_STALL)
		       ? 0
		       : take_wait(userdata, view->thread_data, wait, false);
}

static int on_wait_so_far(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	return wait->length < MIN_STALL ? 0 : take_wait(userdata, view->thread_data, wait, true);
}

static int on_app(void *userdata, const struct actor *actor, const struct event *event)
{
	const struct finder *finder = userdata;
	struct watch *watch;

	if (!actor) {
		LIST_FOREACH(watch, &finder->watches, link)
			watch->span_depth = 0;
		return 0;
	}
	watch = actor->views[finder->index].thread_data;
	if (event->app.kind == APP_BEGIN)
		watch->span_depth++;
	else if (event->app.kind == APP_END && watch->span_depth > 0)
		watch->span_depth--;
	return 0;
}

static void examine_present_burst(struct finder *finder, struct watch *watch)
{
	const struct track *track = watch->track;
	const struct segment *last = track_last(track);

	if (!last || watch->burst.run < (int64_t)finder->options.min_judged)
		return;
	if (segment_is_sleep(last) && ends_burst(last))
		end_burst(finder, watch, last->start, 0, true);
	else
		suspect_burst(finder, watch, segment_is_sleep(last) ? last->start : track->end,
			      watch->burst.run, false);
}

static int on_thread_end(void *userdata, const struct actor_view *view, bool exited)
{
	struct finder *finder = userdata;
	struct watch *watch = view->thread_data;

	/* A run that ends in an exit was the thread's job. */
	if (!exited)
		examine_present_burst(finder, watch);
	for (struct suspect *suspect = TAILQ_FIRST(&watch->suspects), *next; suspect;
	     suspect = next) {
		next = TAILQ_NEXT(suspect, link_in_watch);
		judge_suspect(finder, suspect);
	}
	for (size_t kind = 0; kind < ELEMENTS(watch->drafts); kind++) {
		close_draft(finder, watch, watch->drafts[kind]);
		free(watch->drafts[kind]);
	}
	if (watch->samples)
		code_votes_done(watch->samples);
	free(watch->samples);
	watch->track->userdata = NULL;
	LIST_REMOVE(watch, link);
	free(watch);
	return finder->error;
}

void finder_want_culprits_from(struct finder *finder, uint64_t held)
{
	finder->culprits_from = held;
}

int finder_checkpoint(struct finder *finder)
{
	struct watch *watch;

	judge_until(finder, UINT64_MAX);
	LIST_FOREACH(watch, &finder->watches, link) {
		examine_present_burst(finder, watch);
		for (size_t kind = 0; kind < ELEMENTS(watch->drafts); kind++) {
			struct draft *draft = watch->drafts[kind];

			if (draft && draft->actor && draft_is_over(draft, watch->track->end))
				close_draft(finder, watch, draft);
			else if (draft && draft->actor)
				tell_of_draft(finder, watch, draft, true);
			if (draft && !draft->actor)
				free(TAKE(watch->drafts[kind]));
		}
	}
	judge_until(finder, UINT64_MAX);
	return finder->error;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct finder *finder = userdata;
	struct watch *watch = previous ? previous->thread_data : NULL;

	if (!actor->info)
		return 0;
	if (!watch) {
		watch = calloc(1, sizeof(*watch));
		if (!watch)
			return -ENOMEM;
		watch->track = timeline_track_of(finder->timeline, actor);
		watch->track->userdata = watch;
		TAILQ_INIT(&watch->suspects);
		LIST_INSERT_HEAD(&finder->watches, watch, link);
	}
	watch->actor = (struct actor *)actor;
	*view = (struct actor_view){true, watch};
	return 0;
}

int finder_new(struct analysis *analysis, const struct finder_options *options, struct finder **ret)
{
	CLEANUP(finder_free) struct finder *finder = calloc(1, sizeof(*finder));
	const struct observer observer = {
		.on_actor = on_actor,
		.on_thread_end = on_thread_end,
		.on_run = on_run,
		.on_sleep = on_sleep,
		.on_unknown = on_unknown,
		.on_wait = on_wait,
		.on_wait_so_far = on_wait_so_far,
		.on_stack = options->names_code ? on_stack : NULL,
		.on_steal = on_steal,
		.on_app = on_app,
		.hot_size = offsetof(struct watch, habits.places[1]),
		.userdata = finder,
	};
	int r;

	if (!finder)
		return -ENOMEM;
	*finder = (struct finder){*options, options->min_judged / 2,
				  .overview = analysis_overview(analysis)};
	TAILQ_INIT(&finder->suspects);
	/* The timeline comes first, so that it holds each interval when this hears of it. */
	r = timeline_new(analysis, RECENT_PAST, &finder->timeline)
		    ?: analysis_add_observer(analysis, &observer);
	if (r < 0) {
		analysis_stop(analysis); /* which must not call the timeline once that is freed */
		return r;
	}
	finder->index = r;
	if (options->names_code)
		timeline_keep_sightings(finder->timeline);
	*ret = TAKE(finder);
	return 0;
}

void finder_free(struct finder *finder)
{
	if (!finder)
		return;
	/* These are left only if the analysis failed before it knew the thread. */
	for (struct watch *watch = LIST_FIRST(&finder->watches), *next; watch; watch = next) {
		next = LIST_NEXT(watch, link);
		free(watch);
	}
	timeline_free(finder->timeline);
	free(finder);
}
