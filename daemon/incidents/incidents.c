/* SPDX-License-Identifier: MIT */

#include "daemon/incidents/incidents.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "daemon/incidents/saver.h"

#define BUSY_INTERVAL_USEC (500 * NS_PER_MS / NS_PER_US)
#define TIDY_INTERVAL NS_PER_MINUTE
#define MAX_WAITING 64
#define EXIT_TIMEOUT (10 * NS_PER_SEC)

DEFINE_CLEANUP(struct incidents *, incidents_free)

struct incidents {
	struct live_analysis *live;
	struct continuous *continuous;
	const struct settings *settings;
	struct watcher *watcher;
	struct live_user user;
	char *watched; /* the triggers, as text, while it watches */
	sd_event_source *timer;
	struct incident_list waiting;
	uint64_t count, latest, next_tidy;

	struct worker *saver; /* while it has the job */
	struct save_job job;
};

static void begin_next_job(struct incidents *incidents);

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	return watcher_take_stall(((struct incidents *)userdata)->watcher, stall);
}

static int attach(void *userdata, struct analysis *analysis)
{
	struct incidents *incidents = userdata;
	const struct triggers *triggers = &incidents->settings->triggers;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < triggers->count; i++)
		least = MIN(least, triggers->list[i].stall_over ?: UINT64_MAX);
	incidents->user.on_stall = least < UINT64_MAX ? on_stall : NULL;
	incidents->user.least_stall = least;
	incidents->user.wants_checkpoints = true;
	return watcher_attach(incidents->watcher, triggers, incidents->settings->store.directory,
			      analysis);
}

/* With all that the store has flushed by this time. */
static void fill_in_job(struct incidents *incidents, uint64_t time)
{
	struct store_status store = continuous_status(incidents->continuous);
	struct save_job *job = &incidents->job;

	memcpy(job->directory, incidents->settings->store.directory, sizeof(job->directory));
	job->limits = (struct disk_limits){store.usage.incident_disk, store.usage.keep_free,
					   incidents->settings->incident_max_age};
	job->present =
		(struct present){{current_boot_id(), time, wall_time_at(time)}, store.open_file};
}

static void end_job(struct incidents *incidents)
{
	incident_free(TAKE(incidents->job.incident));
	worker_free(TAKE(incidents->saver));
}

static void on_saved(void *userdata, int result)
{
	struct incidents *incidents = userdata;

	/* At exit, this runs from within worker_free(). */
	if (!incidents->saver)
		return;
	if (incidents->job.incident && result >= 0) {
		incidents->count++;
		incidents->latest = incidents->job.incident->wall_start;
	}
	end_job(incidents);
	begin_next_job(incidents);
}

static void on_flushed(void *userdata, int result)
{
	struct incidents *incidents = userdata;

	fill_in_job(incidents, incidents->job.present.moment.time);
	if (worker_call(incidents->saver, save_incident, 0, on_saved, incidents) < 0) {
		log_no_memory();
		end_job(incidents);
	}
}

static struct incident *take_due_incident(struct incidents *incidents, uint64_t now)
{
	struct incident *incident;

	STAILQ_FOREACH(incident, &incidents->waiting, link)
		if (incident->start + incident->length + incident->after <= now) {
			STAILQ_REMOVE(&incidents->waiting, incident, incident, link);
			break;
		}
	return incident;
}

static void begin_next_job(struct incidents *incidents)
{
	struct save_job *job = &incidents->job;
	uint64_t now = boot_time();
	int r;

	if (incidents->saver)
		return;
	job->incident = take_due_incident(incidents, now);
	if (!job->incident && (now < incidents->next_tidy ||
			       continuous_status(incidents->continuous).usage.incident_disk == 0))
		return;
	incidents->next_tidy = now + TIDY_INTERVAL;
	r = worker_new(incidents->live->loop, "tracerd-save", NULL, job, &incidents->saver)
		    ?: continuous_flush(incidents->continuous, &job->present.moment.time,
					on_flushed, incidents);
	if (r < 0) {
		log_error(r, "Cannot save or tidy incidents: %m");
		end_job(incidents);
	}
}

static void take_new_incidents(struct incidents *incidents)
{
	struct incident_list found = STAILQ_HEAD_INITIALIZER(found);
	struct incident *incident;
	size_t count = 0;

	STAILQ_FOREACH(incident, &incidents->waiting, link)
		count++;
	watcher_take_incidents(incidents->watcher, &found);
	while ((incident = STAILQ_FIRST(&found))) {
		STAILQ_REMOVE_HEAD(&found, link);
		if (count++ < MAX_WAITING) {
			STAILQ_INSERT_TAIL(&incidents->waiting, incident, link);
		} else {
			pass_over_incident(incident);
			incident_free(incident);
		}
	}
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct incidents *incidents = userdata;
	bool busy;

	take_new_incidents(incidents);
	begin_next_job(incidents);
	busy = incidents->watched || !STAILQ_EMPTY(&incidents->waiting);
	return sd_event_source_set_time_relative(source, busy ? BUSY_INTERVAL_USEC
							      : TIDY_INTERVAL / NS_PER_US);
}

/* NULL if there is nothing to watch for. The caller frees it. */
static char *describe_watch(const struct incidents *incidents)
{
	char *text = NULL;
	size_t size;
	FILE *out;

	if (incidents->settings->triggers.count == 0 || !continuous_is_on(incidents->continuous))
		return NULL;
	out = open_memstream(&text, &size);
	if (!out)
		return NULL;

	triggers_print(&incidents->settings->triggers, out);
	fclose(out);
	return text;
}

/* Beginning anew would cut short the waits that are under way, so it takes a change. */
void incidents_follow(struct incidents *incidents)
{
	CLEANUP(free) char *old = incidents->watched;
	const char *wanted = incidents->watched = describe_watch(incidents);
	uint64_t now = clock_now(CLOCK_MONOTONIC) / NS_PER_US, due = UINT64_MAX;

	if (!old || !wanted || strcmp(old, wanted) != 0)
		live_analysis_set_user(incidents->live, &incidents->user, wanted);
	incidents->next_tidy = 0;
	/* Never later than it was, or frequent reloads would keep it from firing. */
	sd_event_source_get_time(incidents->timer, &due);
	sd_event_source_set_time(incidents->timer, MIN(due, now + BUSY_INTERVAL_USEC));
}

uint64_t incidents_count(const struct incidents *incidents)
{
	return incidents->count;
}

uint64_t incidents_latest(const struct incidents *incidents)
{
	return incidents->latest;
}

int incidents_new(struct live_analysis *live, struct continuous *continuous,
		  const struct settings *settings, struct incidents **ret)
{
	CLEANUP(incidents_free) struct incidents *incidents = calloc(1, sizeof(*incidents));
	int r;

	if (!incidents)
		return -ENOMEM;
	*incidents = (struct incidents){live, continuous, settings, .user = {attach, incidents}};
	STAILQ_INIT(&incidents->waiting);
	r = watcher_new(&incidents->watcher);
	if (r >= 0)
		r = sd_event_add_time(incidents->live->loop, &incidents->timer, CLOCK_MONOTONIC,
				      UINT64_MAX, 0, on_timer, incidents);
	if (r >= 0)
		r = sd_event_source_set_enabled(incidents->timer, SD_EVENT_ON);
	if (r < 0)
		return r;
	*ret = TAKE(incidents);
	return 0;
}

void incidents_free(struct incidents *incidents)
{
	uint64_t deadline = boot_time() + EXIT_TIMEOUT;
	if (!incidents)
		return;
	live_analysis_set_user(incidents->live, &incidents->user, false);
	if (incidents->watcher)
		watcher_take_incidents(incidents->watcher, &incidents->waiting);
	/* This completes the files, and hands the saver a job that was waiting for them. */
	continuous_stop(incidents->continuous);
	worker_free(TAKE(incidents->saver));
	end_job(incidents);
	while ((incidents->job.incident = take_due_incident(incidents, UINT64_MAX))) {
		fill_in_job(incidents, boot_time());
		if (boot_time() < deadline)
			save_incident(&incidents->job, 0);
		else
			pass_over_incident(incidents->job.incident);
		end_job(incidents);
	}
	sd_event_source_disable_unref(incidents->timer);
	watcher_free(incidents->watcher);
	free(incidents->watched);
	free(incidents);
}
