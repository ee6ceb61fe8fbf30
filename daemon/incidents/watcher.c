/* SPDX-License-Identifier: MIT */

#include "daemon/incidents/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

/* What has not ended gets this long to, since its whole length and its root are known only then. */
#define TIME_TO_END (2 * NS_PER_SEC)

struct armed_trigger {
	struct trigger trigger;
	uint64_t quiet_until;
	struct daily_count today;
};

struct watcher {
	struct armed_trigger armed[MAX_TRIGGERS];
	size_t count;
	uint64_t least_wait;

	pthread_mutex_t lock;
	struct incident_list found;
};

void incident_free(struct incident *incident)
{
	if (!incident)
		return;
	wait_record_done(&incident->wait);
	stall_done(&incident->stall);
	free(incident);
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	const struct watcher *watcher = userdata;

	for (size_t i = 0; i < watcher->count && actor->info && !view->selected; i++)
		view->selected = selector_matches(&watcher->armed[i].trigger.selector, actor->info);
	return 0;
}

/* What goes on is told again and again, and counts once. */
static bool has_just_exceeded(uint64_t limit, uint64_t told, uint64_t length, bool goes_on)
{
	return limit > 0 && told <= limit + TIME_TO_END &&
	       length > limit + (goes_on ? TIME_TO_END : 0);
}

static bool fires(struct armed_trigger *armed, const struct thread_info *thread, uint64_t time)
{
	const struct trigger *trigger = &armed->trigger;
	struct daily_count *today = &armed->today;

	if (time >= today->day_end)
		today->fired = 0;
	if (time < armed->quiet_until || today->fired >= trigger->daily_cap ||
	    !selector_matches(&trigger->selector, thread))
		return false;
	if (today->fired++ == 0)
		today->day_end = time + NS_PER_DAY;
	if (today->fired == trigger->daily_cap)
		log_warning(0, "Trigger %s has reached its DailyCap=, and rests for %s.",
			    trigger->name, format_duration(today->day_end - time).text);
	/* Stalls come in no order, so without a cooldown an earlier one must still fire. */
	armed->quiet_until = trigger->cooldown ? time + trigger->cooldown : 0;
	return true;
}

/* Takes over the model's wait or stall. */
static int add_incident(struct watcher *watcher, const struct armed_trigger *armed,
			struct incident *model)
{
	struct incident *incident = malloc(sizeof(*incident));

	if (!incident) {
		wait_record_done(&model->wait);
		stall_done(&model->stall);
		return -ENOMEM;
	}
	*incident = *model;
	memcpy(incident->trigger, armed->trigger.name, sizeof(incident->trigger));
	incident->before = armed->trigger.before;
	incident->after = armed->trigger.after;
	incident->count = armed->today;
	pthread_mutex_lock(&watcher->lock);
	STAILQ_INSERT_TAIL(&watcher->found, incident, link);
	pthread_mutex_unlock(&watcher->lock);
	return 0;
}

static int take_wait(struct watcher *watcher, const struct wait *wait, bool goes_on)
{
	int r = 0;

	for (struct armed_trigger *armed = watcher->armed;
	     armed < watcher->armed + watcher->count && r >= 0; armed++) {
		struct incident incident = {.start = wait->start, .length = wait->length};

		if (!has_just_exceeded(armed->trigger.wait_over, wait->told, wait->length,
				       goes_on) ||
		    !fires(armed, wait->actor->info, wait->start + wait->length))
			continue;
		wait_record_init(&incident.wait, wait);
		incident.wait.partial |= goes_on;
		incident.wall_start = incident.wait.wall_start;
		r = add_incident(watcher, armed, &incident);
	}
	return r;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct watcher *watcher = userdata;

	return likely(wait->length <= watcher->least_wait) ? 0 : take_wait(watcher, wait, false);
}

static int on_wait_so_far(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct watcher *watcher = userdata;

	return wait->length <= watcher->least_wait ? 0 : take_wait(watcher, wait, true);
}

static bool has_fired_as_wait(const struct trigger *trigger, const struct stall *stall)
{
	return stall->kind == STALL_WAITING && stall->count == 1 && trigger->wait_over > 0 &&
	       stall->held > trigger->wait_over;
}

int watcher_take_stall(struct watcher *watcher, const struct stall *stall)
{
	int r = 0;

	for (struct armed_trigger *armed = watcher->armed;
	     armed < watcher->armed + watcher->count && r >= 0; armed++)
		if (!stall->is_doubtful && !has_fired_as_wait(&armed->trigger, stall) &&
		    has_just_exceeded(armed->trigger.stall_over, stall->told, stall->held,
				      stall->goes_on) &&
		    fires(armed, stall->thread, stall_end(stall)))
			r = add_incident(watcher, armed,
					 &(struct incident){.start = stall->start,
							    .wall_start = stall->wall_start,
							    .length = stall->length,
							    .stall = stall_copy(stall)});
	return r;
}

void watcher_take_incidents(struct watcher *watcher, struct incident_list *list)
{
	pthread_mutex_lock(&watcher->lock);
	STAILQ_CONCAT(list, &watcher->found);
	pthread_mutex_unlock(&watcher->lock);
}

static void disarm(struct watcher *watcher)
{
	for (size_t i = 0; i < watcher->count; i++)
		selector_done(&watcher->armed[i].trigger.selector);
}

int watcher_attach(struct watcher *watcher, const struct triggers *triggers, const char *directory,
		   struct analysis *analysis)
{
	const struct observer observer = {.on_actor = on_actor,
					  .on_wait = on_wait,
					  .on_wait_so_far = on_wait_so_far,
					  .wants_culprits = true,
					  .userdata = watcher};
	struct armed_trigger armed[MAX_TRIGGERS] = {};
	int r = 0;

	disarm(watcher);
	watcher->least_wait = UINT64_MAX;
	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->list[i];
		size_t old = 0;

		while (old < watcher->count &&
		       strcmp(watcher->armed[old].trigger.name, trigger->name) != 0)
			old++;
		if (old < watcher->count)
			armed[i] = watcher->armed[old];
		else
			armed[i].today = daily_count_load(directory, trigger->name);
		armed[i].trigger = *trigger;
		armed[i].trigger.selector = (struct selector){};
		r = r ?: selector_copy(&armed[i].trigger.selector, &trigger->selector);
		watcher->least_wait = MIN(watcher->least_wait, trigger->wait_over ?: UINT64_MAX);
	}
	memcpy(watcher->armed, armed, sizeof(armed));
	watcher->count = triggers->count;
	return r ?: analysis_add_observer(analysis, &observer);
}

int watcher_new(struct watcher **ret)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));

	if (!watcher)
		return -ENOMEM;
	pthread_mutex_init(&watcher->lock, NULL);
	STAILQ_INIT(&watcher->found);
	*ret = watcher;
	return 0;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	disarm(watcher);
	for (struct incident *incident = STAILQ_FIRST(&watcher->found), *next; incident;
	     incident = next) {
		next = STAILQ_NEXT(incident, link);
		incident_free(incident);
	}
	pthread_mutex_destroy(&watcher->lock);
	free(watcher);
}
