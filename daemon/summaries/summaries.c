/* SPDX-License-Identifier: MIT */

#include "daemon/summaries/summaries.h"

#include <pthread.h>
#include <string.h>

#include "base/log.h"
#include "daemon/summaries/catch-up.h"
#include "daemon/summaries/summarizer.h"

#define TIDY_INTERVAL NS_PER_MINUTE
#define COARSEN_INTERVAL (10 * NS_PER_MINUTE)
/* The rotating files give way first when the disk fills, since they free far more. */
#define KEEP_FREE_DISCOUNT 16

DEFINE_CLEANUP(struct summaries *, summaries_free)

/* What the disk's thread needs of the settings. */
struct placement {
	char directory[PATH_MAX];
	uint64_t max_age, stretch;
	uint64_t started; /* the wall time at which the first summary began */
};

struct job {
	struct summaries *summaries;
	struct placement *placement;
	struct summary *summary;
};

struct flush {
	struct summaries *summaries;
	work_done_fn done;
	void *userdata;
};

struct summaries {
	struct live_analysis *live;
	struct continuous *continuous;
	const struct settings *settings;
	struct summarizer summarizer;
	struct placement wanted;
	struct worker *worker;
	sd_event_source *timer;
	_Atomic bool is_stopping;

	/* These belong to the worker's thread. */
	struct placement placement;
	struct keeper keeper;
	bool has_caught_up;
	uint64_t next_coarsening;

	pthread_mutex_t lock;
	struct summaries_status status;
};

void summaries_explain(const char *directory, int error, char *text, size_t size)
{
	snprintf(text, size, "Cannot keep summaries in %s/" SUMMARY_DIRECTORY ": %s.", directory,
		 error == ERROR_OVER_MAX_DISK ? "one is larger than SummaryDisk="
					      : error_text(error));
}

static void publish(struct summaries *summaries, int error)
{
	const struct trace_directory *directory = summaries->keeper.directory;
	char text[PATH_MAX + 256];

	if (error < 0 && error != summaries->status.error) {
		summaries_explain(summaries->placement.directory, error, text, sizeof(text));
		log_warning(error, "%s", text);
	}
	pthread_mutex_lock(&summaries->lock);
	summaries->status.usage =
		directory ? trace_directory_usage(directory) : (struct disk_usage){};
	summaries->status.error = error;
	pthread_mutex_unlock(&summaries->lock);
}

static bool has_directory(const struct placement *placement)
{
	char path[PATH_MAX + sizeof(SUMMARY_DIRECTORY)];

	snprintf(path, sizeof(path), "%s/" SUMMARY_DIRECTORY, placement->directory);
	return access(path, F_OK) == 0;
}

/* Returns 1 if the keeper is open. The store has the say on room, and makes the directory above. */
static int open_keeper(struct summaries *summaries, bool will_store)
{
	const struct placement *placement = &summaries->placement;
	struct disk_usage usage = continuous_status(summaries->continuous).usage;
	const struct disk_limits limits = {usage.summary_disk,
					   usage.keep_free - usage.keep_free / KEEP_FREE_DISCOUNT,
					   usage.summary_disk ? placement->max_age : 0};

	if (usage.max_disk == 0 || access(placement->directory, F_OK) < 0 ||
	    (!(will_store && usage.summary_disk) && !has_directory(placement))) {
		keeper_close(&summaries->keeper);
		return 0;
	}
	return keeper_open(&summaries->keeper, placement->directory, &limits) ?: 1;
}

static int store_and_tidy(struct summaries *summaries, struct summary *summary)
{
	struct keeper *keeper = &summaries->keeper;
	int r = open_keeper(summaries, summary || !summaries->has_caught_up);

	if (r <= 0)
		return r;
	trace_directory_tidy(keeper->directory);
	if (trace_directory_usage(keeper->directory).max_disk == 0)
		return 0;
	r = summaries->has_caught_up
		    ? 0
		    : catch_up(keeper, summaries->placement.directory, summaries->placement.started,
			       summaries->placement.stretch);
	summaries->has_caught_up = true;
	r = summary ? keeper_store(keeper, summary) : r;
	if (r < 0 || (boot_time() < summaries->next_coarsening && !keeper_is_crowded(keeper)))
		return r;
	summaries->next_coarsening = boot_time() + COARSEN_INTERVAL;
	return keeper_coarsen(keeper, wall_time());
}

static int run_job(void *userdata, uint64_t time)
{
	CLEANUP(free) struct job *job = userdata;
	struct summaries *summaries = job->summaries;
	int r;

	if (job->placement)
		summaries->placement = *job->placement;
	r = store_and_tidy(summaries, job->summary);
	publish(summaries, r < 0 || job->summary ? r : summaries->status.error);
	summary_free(job->summary);
	free(job->placement);
	return 0;
}

/* Takes over what the job points to. Any thread may call it. */
static void queue_job(struct job model)
{
	struct job *job = malloc(sizeof(*job));

	if (job)
		*job = model;
	if (job && worker_run(model.summaries->worker, run_job, 0, NULL, job) >= 0)
		return;
	log_no_memory();
	summary_free(model.summary);
	free(model.placement);
	free(job);
}

static void on_summary(void *userdata, struct summary *summary)
{
	queue_job((struct job){userdata, NULL, summary});
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct summaries *summaries = userdata;

	if (!summaries->summarizer.user.is_added)
		queue_job((struct job){summaries});
	return sd_event_source_set_time_relative(source, TIDY_INTERVAL / NS_PER_US);
}

/* It runs at the very moment at which the files begin or end, so that both hold the same time. */
static void follow_recording(void *userdata)
{
	struct summaries *summaries = userdata;
	const struct store_options *store = &summaries->settings->store;
	struct summarizer *summarizer = &summaries->summarizer;
	struct placement *placement = malloc(sizeof(*placement));
	unsigned categories = feed_categories(summaries->live->feed, store->categories.kernel);
	bool is_wanted =
		continuous_is_on(summaries->continuous) && store->limits.summary_max_age > 0;

	if (!placement) {
		log_no_memory();
		return;
	}
	*placement = (struct placement){.max_age = store->limits.summary_max_age,
					CLAMP(store->rotate_every, NS_PER_SEC, NS_PER_MINUTE)};
	memcpy(placement->directory, store->directory, sizeof(placement->directory));

	feed_hold(summaries->live->feed);
	if (!is_wanted || summarizer->categories != categories ||
	    summarizer->stretch != placement->stretch ||
	    strcmp(summaries->wanted.directory, placement->directory) != 0)
		live_analysis_set_user(summaries->live, &summarizer->user, false);
	placement->started = summaries->wanted.started
				     ?: is_wanted ? wall_time_at(feed_sync(summaries->live->feed))
						  : 0;
	summaries->wanted = *placement;
	queue_job((struct job){summaries, placement});
	if (is_wanted && !summarizer->user.is_added) {
		summarizer->stretch = summaries->wanted.stretch;
		summarizer->categories = categories;
		live_analysis_set_user(summaries->live, &summarizer->user, true);
	}
	feed_release(summaries->live->feed);
}

void summaries_follow(struct summaries *summaries)
{
	feed_sync(summaries->live->feed);
	follow_recording(summaries);
}

static void on_cut(void *userdata, int result)
{
	CLEANUP(free) struct flush *flush = userdata;
	int r = worker_call(flush->summaries->worker, NULL, 0, flush->done, flush->userdata);

	if (r < 0)
		flush->done(flush->userdata, r);
}

static int cut(void *userdata, uint64_t time)
{
	struct summarizer *summarizer = &((struct flush *)userdata)->summaries->summarizer;

	summarizer->user.on_time(summarizer, time, false);
	return summarizer_cut(summarizer, time);
}

int summaries_flush(struct summaries *summaries, work_done_fn done, void *userdata)
{
	struct worker *analyser = summaries->live->consumer.worker;
	struct flush *flush;
	int r;

	if (!summaries->summarizer.user.is_added || !analyser)
		return worker_call(summaries->worker, NULL, 0, done, userdata);
	flush = malloc(sizeof(*flush));
	if (!flush)
		return -ENOMEM;
	*flush = (struct flush){summaries, done, userdata};
	r = worker_run(analyser, cut, feed_sync(summaries->live->feed), on_cut, flush);
	if (r < 0)
		free(flush);
	return r;
}

struct summaries_status summaries_status(struct summaries *summaries)
{
	struct summaries_status status;

	pthread_mutex_lock(&summaries->lock);
	status = summaries->status;
	pthread_mutex_unlock(&summaries->lock);
	status.open_since = summaries->summarizer.open_since;
	return status;
}

int summaries_new(struct live_analysis *live, struct continuous *continuous,
		  const struct settings *settings, struct summaries **ret)
{
	CLEANUP(summaries_free) struct summaries *summaries = calloc(1, sizeof(*summaries));
	int r;

	if (!summaries)
		return -ENOMEM;
	summaries->live = live;
	summaries->continuous = continuous;
	summaries->settings = settings;
	summaries->summarizer =
		(struct summarizer){&live->analyser, .on_summary = on_summary, summaries};
	summarizer_init(&summaries->summarizer);
	summaries->keeper.is_stopping = &summaries->is_stopping;
	pthread_mutex_init(&summaries->lock, NULL);
	r = worker_new(live->loop, "tracerd-summary", NULL, summaries, &summaries->worker);
	r = r ?: worker_give_way(summaries->worker);
	if (r >= 0)
		r = sd_event_add_time_relative(live->loop, &summaries->timer, CLOCK_MONOTONIC,
					       TIDY_INTERVAL / NS_PER_US, 0, on_timer, summaries);
	if (r >= 0)
		r = sd_event_source_set_enabled(summaries->timer, SD_EVENT_ON);
	if (r < 0)
		return r;
	continuous_watch(continuous, follow_recording, summaries);
	*ret = TAKE(summaries);
	return 0;
}

void summaries_free(struct summaries *summaries)
{
	if (!summaries)
		return;
	summaries->is_stopping = true;
	continuous_stop(summaries->continuous);
	continuous_watch(summaries->continuous, NULL, NULL);
	worker_free(summaries->worker);
	keeper_close(&summaries->keeper);
	sd_event_source_disable_unref(summaries->timer);
	pthread_mutex_destroy(&summaries->lock);
	free(summaries);
}
