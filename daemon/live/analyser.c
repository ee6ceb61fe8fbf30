/* SPDX-License-Identifier: MIT */

#include "daemon/live/analyser.h"

#include "base/log.h"

/* A summary has few of either, so these are enough to choose from. */
#define MAX_EXITED 2048
#define MAX_NEIGHBOURS 32

static int stop_on_error(struct analyser *analyser, int r)
{
	if (r >= 0)
		return 0;
	analyser->has_failed = true;
	analysis_stop(analyser->analysis);
	return log_error(r,
			 "The summaries, the triggers and the metrics of waits are off until the "
			 "next pause or restart: %m");
}

int analyser_write(void *userdata, const struct event *events, size_t count)
{
	struct analyser *analyser = userdata;
	const struct live_user *user;
	int r = 0;

	for (size_t n; count > 0 && !analyser->has_failed; events += n, count -= n) {
		n = count;
		LIST_FOREACH(user, &analyser->users, link)
			if (user->before_events)
				n = user->before_events(user->userdata, events, n);
		if (!analyser->has_failed)
			r = stop_on_error(analyser, analysis_write(analyser->analysis, events, n));
	}
	return r;
}

static int checkpoint(struct analyser *analyser)
{
	analysis_checkpoint(analyser->analysis);
	return analyser->finder ? finder_checkpoint(analyser->finder) : 0;
}

int analyser_give_figures(struct analyser *analyser, uint64_t time)
{
	const struct live_user *user;
	int r;

	if (analyser->has_failed || !analyser->report)
		return 0;
	analysis_advance(analyser->analysis, time);
	r = checkpoint(analyser) ?: report_settle(analyser->report);
	LIST_FOREACH(user, &analyser->users, link)
		if (user->on_figures)
			r = r ?: user->on_figures(user->userdata, analyser->report, time);
	report_restart(analyser->report);
	return stop_on_error(analyser, r);
}

static void tell_time(const struct analyser *analyser, uint64_t time, bool is_last)
{
	const struct live_user *user;

	LIST_FOREACH(user, &analyser->users, link)
		if (user->on_time && !analyser->has_failed)
			user->on_time(user->userdata, time, is_last);
}

int analyser_tick(void *userdata, uint64_t time)
{
	struct analyser *analyser = userdata;

	tell_time(analyser, time, false);
	if (analyser->has_failed)
		return 0;
	if (analyser->needs_checkpoints)
		return stop_on_error(analyser, checkpoint(analyser));
	analysis_forget_vanished(analyser->analysis);
	return 0;
}

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	const struct analyser *analyser = userdata;
	const struct live_user *user;
	int r = 0;

	if (analyser->report)
		report_add_stall(analyser->report, actor, stall);
	LIST_FOREACH(user, &analyser->users, link)
		if (user->on_stall)
			r = r ?: user->on_stall(user->userdata, actor, stall);
	return r;
}

int analyser_start(struct analyser *analyser)
{
	struct finder_options options = {NULL, analyser, NOTABLE_STALL};
	bool wants_figures = false, wants_summary = false;
	struct live_user *user;
	int r = analysis_new(&analyser->analysis);

	analyser->needs_checkpoints = analyser->has_failed = false;
	LIST_FOREACH(user, &analyser->users, link) {
		if (r >= 0 && user->attach)
			r = MIN(user->attach(user->userdata, analyser->analysis), 0);
		analyser->needs_checkpoints |= user->wants_checkpoints;
		wants_figures |= user->on_figures != NULL;
		wants_summary |= user->wants_summary;
		options.on_stall = user->on_stall || user->on_figures ? on_stall : options.on_stall;
		options.min_judged = MIN(options.min_judged, user->least_stall ?: NOTABLE_STALL);
	}
	if (r >= 0 && wants_figures)
		r = report_new(&(struct report_options){.without_threads = !wants_summary,
							.without_blame = !wants_summary,
							.for_summary = wants_summary,
							.max_exited = MAX_EXITED,
							.max_neighbours = MAX_NEIGHBOURS,
							.analysis = analyser->analysis},
			       &analyser->report);
	return r
		       ?: options.on_stall
			  ? finder_new(analyser->analysis, &options, &analyser->finder)
			  : 0;
}

void analyser_stop(struct analyser *analyser, uint64_t time)
{
	if (time > 0) {
		tell_time(analyser, time, true);
		analyser_give_figures(analyser, time);
	}
	report_free(TAKE(analyser->report));
	analysis_free(TAKE(analyser->analysis));
	finder_free(TAKE(analyser->finder));
}
