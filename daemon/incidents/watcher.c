/* SPDX-License-Identifier: MIT */

#include "daemon/incidents/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

/* The day of a cap begins with its first incident. */
struct armed_trigger {
	struct trigger trigger;
	uint64_t quiet_until, day_end, fired_today;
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
	if (incident)
		wait_record_done(&incident->wait);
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

static bool fires(struct armed_trigger *armed, const struct wait *wait)
{
	const struct trigger *trigger = &armed->trigger;
	uint64_t end = wait->start + wait->length;

	if (end >= armed->day_end)
		armed->fired_today = 0;
	if (wait->length <= trigger->wait_over || end < armed->quiet_until ||
	    armed->fired_today >= trigger->daily_cap ||
	    !selector_matches(&trigger->selector, wait->actor->info))
		return false;
	if (armed->fired_today++ == 0)
		armed->day_end = end + NS_PER_DAY;
	if (armed->fired_today == trigger->daily_cap)
		log_warning(0, "Trigger %s has reached its DailyCap=, and rests for %s.",
			    trigger->name, format_duration(armed->day_end - end).text);
	armed->quiet_until = end + trigger->cooldown;
	return true;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct watcher *watcher = userdata;

	for (size_t i = 0; unlikely(wait->length > watcher->least_wait) && i < watcher->count;
	     i++) {
		const struct trigger *trigger = &watcher->armed[i].trigger;
		struct incident *incident;

		if (!fires(&watcher->armed[i], wait))
			continue;
		incident = malloc(sizeof(*incident));
		if (!incident)
			return -ENOMEM;
		*incident = (struct incident){.before = trigger->before, .after = trigger->after};
		memcpy(incident->trigger, trigger->name, sizeof(trigger->name));
		wait_record_init(&incident->wait, wait);
		pthread_mutex_lock(&watcher->lock);
		STAILQ_INSERT_TAIL(&watcher->found, incident, link);
		pthread_mutex_unlock(&watcher->lock);
	}
	return 0;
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

int watcher_attach(struct watcher *watcher, const struct triggers *triggers,
		   struct analysis *analysis)
{
	const struct observer observer = {.on_actor = on_actor,
					  .on_wait = on_wait,
					  .wants_culprits = true,
					  .userdata = watcher};
	struct armed_trigger armed[MAX_TRIGGERS] = {};
	int r = 0;

	disarm(watcher);
	watcher->least_wait = UINT64_MAX;
	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->list[i];

		for (size_t old = 0; old < watcher->count; old++)
			if (strcmp(watcher->armed[old].trigger.name, trigger->name) == 0)
				armed[i] = watcher->armed[old];
		armed[i].trigger = *trigger;
		armed[i].trigger.selector = (struct selector){};
		r = r ?: selector_copy(&armed[i].trigger.selector, &trigger->selector);
		watcher->least_wait = MIN(watcher->least_wait, trigger->wait_over);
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
