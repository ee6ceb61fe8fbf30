/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/round.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "client/input/manifest.h"
#include "client/output/progress.h"

#define PROGRESS_INTERVAL (250 * NS_PER_MS)
#define SAVE_INTERVAL NS_PER_SEC

struct crew {
	struct fleet *fleet;
	struct round *round;
	struct remote_options remote;

	pthread_mutex_t lock; /* for the rest, the round's times and the manifest */
	pthread_cond_t has_news, has_saved;
	size_t working, next, done, failed;
	uint64_t changes, saved_changes;
	bool is_awaited; /* the next save */
	int error;
};

struct turn {
	struct crew *crew;
	size_t index;
};

int fleet_catch_interrupts(struct fleet *fleet)
{
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGTERM);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	fleet->remote.interrupts = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return fleet->remote.interrupts < 0 ? log_error(errno, "Cannot catch signals: %m") : 0;
}

static bool is_interrupted(const struct fleet *fleet, uint64_t within)
{
	return poll(&(struct pollfd){fleet->remote.interrupts, POLLIN}, 1,
		    (int)howmany(within, NS_PER_MS)) > 0;
}

/* Until this, every thread sees the interrupt. */
static int take_interrupt(const struct fleet *fleet)
{
	struct signalfd_siginfo signals[4];

	return read(fleet->remote.interrupts, signals, sizeof(signals)) > 0 ? -ECANCELED : 0;
}

int fleet_wait_until(const struct fleet *fleet, uint64_t time, const char *doing)
{
	uint64_t end = time - wall_time_at(0);

	for (uint64_t now; time > wall_time_at(0) && (now = boot_time()) < end;) {
		progress_show("%s: %s to go. Ctrl-C cancels.", doing,
			      format_duration(roundup(end - now, NS_PER_SEC)).text);
		if (is_interrupted(fleet, MIN(end - now, PROGRESS_INTERVAL)))
			break;
	}
	progress_hide();
	return take_interrupt(fleet);
}

static bool is_wanted(const struct fleet *fleet, bool (*wants)(const json_object *), size_t index)
{
	const json_object *host = json_object_array_get_idx(manifest_hosts(fleet->manifest), index);

	return wants(host) && (json_object_object_length(fleet->names) == 0 ||
			       json_object_object_get_ex(fleet->names, host_name(host), NULL));
}

size_t fleet_count(const struct fleet *fleet, bool (*wants)(const json_object *host))
{
	size_t count = 0;

	for (size_t i = 0; i < json_length(manifest_hosts(fleet->manifest)); i++)
		count += is_wanted(fleet, wants, i);
	return count;
}

static void put_entry(const struct turn *turn, json_object *host)
{
	json_object_array_put_idx(manifest_hosts(turn->crew->fleet->manifest), turn->index, host);
	turn->crew->changes++;
}

/* Those that come while the manifest is being written share the next writing. */
static int commit(struct visit *visit)
{
	const struct turn *turn = visit->owner;
	json_object *host = json_copy(visit->host);
	struct crew *crew = turn->crew;
	int r;

	if (!host)
		return -ENOMEM;
	pthread_mutex_lock(&crew->lock);
	put_entry(turn, host);
	crew->is_awaited = true;
	pthread_cond_signal(&crew->has_news);
	for (uint64_t change = crew->changes; crew->saved_changes < change;)
		pthread_cond_wait(&crew->has_saved, &crew->lock);
	r = crew->error;
	pthread_mutex_unlock(&crew->lock);
	return r;
}

/* Called with the lock, which it lets go of meanwhile. */
static void take_turn(struct turn *turn, json_object *entry)
{
	struct crew *crew = turn->crew;
	struct round *round = crew->round;
	struct visit visit = {&crew->remote, json_copy(entry), commit, turn};
	uint64_t start = boot_time(), took;
	int r;

	if (!visit.host) {
		crew->error = log_no_memory();
		return;
	}
	pthread_mutex_unlock(&crew->lock);
	r = visit_host(&visit, round->talk, round->userdata);
	took = r < 0 ? 0 : boot_time() - start;
	if (r == ERROR_SILENT && crew->remote.max_silence == round->patience)
		host_set_state(visit.host, HOST_PENDING, NULL);
	pthread_mutex_lock(&crew->lock);

	round->total_time += took;
	round->longest_time = MAX(round->longest_time, took);
	crew->failed += host_state(visit.host) == HOST_FAILED;
	crew->done++;
	put_entry(turn, visit.host);
}

static void *work(void *userdata)
{
	struct crew *crew = userdata;
	json_object *hosts;

	pthread_mutex_lock(&crew->lock);
	hosts = manifest_hosts(crew->fleet->manifest);
	while (crew->next < json_length(hosts) && crew->error == 0 &&
	       !is_interrupted(crew->fleet, 0)) {
		struct turn turn = {crew, crew->next++};

		if (is_wanted(crew->fleet, crew->round->wants, turn.index))
			take_turn(&turn, json_object_array_get_idx(hosts, turn.index));
	}
	crew->working--;
	pthread_cond_signal(&crew->has_news);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* So that even a controller that is killed leaves what a second run needs. */
static void save(struct crew *crew)
{
	if (crew->fleet->directory && crew->changes > crew->saved_changes && crew->error == 0)
		crew->error = manifest_save(crew->fleet->directory, crew->fleet->manifest);
	crew->saved_changes = crew->changes;
	crew->is_awaited = false;
	pthread_cond_broadcast(&crew->has_saved);
}

/* Called with the lock. */
static void watch(struct crew *crew, size_t total)
{
	for (uint64_t next_save = 0; crew->working > 0;) {
		struct timespec limit =
			timespec_from_ns(clock_now(CLOCK_MONOTONIC) + PROGRESS_INTERVAL);

		pthread_cond_clockwait(&crew->has_news, &crew->lock, CLOCK_MONOTONIC, &limit);
		progress_show("%s: %zu of %zu hosts, %zu failed.", crew->round->doing, crew->done,
			      total, crew->failed);
		if (crew->is_awaited || boot_time() >= next_save || crew->working == 0) {
			save(crew);
			next_save = boot_time() + SAVE_INTERVAL;
		}
	}
	progress_hide();
}

int fleet_run_round(struct fleet *fleet, struct round *round)
{
	struct crew crew = {fleet,
			    round,
			    fleet->remote,
			    PTHREAD_MUTEX_INITIALIZER,
			    PTHREAD_COND_INITIALIZER,
			    PTHREAD_COND_INITIALIZER};
	size_t total = fleet_count(fleet, round->wants), n_threads = 0;
	CLEANUP(free) pthread_t *threads = calloc(fleet->parallel, sizeof(*threads));
	int r = 0;

	if (!threads)
		return log_no_memory();
	crew.remote.max_silence = MIN(crew.remote.max_silence, round->patience ?: UINT64_MAX);
	pthread_mutex_lock(&crew.lock);
	while (n_threads < MIN(total, fleet->parallel) &&
	       (r = pthread_create(&threads[n_threads], NULL, work, &crew)) == 0)
		crew.working = ++n_threads;
	watch(&crew, total);
	pthread_mutex_unlock(&crew.lock);
	for (size_t i = 0; i < n_threads; i++)
		pthread_join(threads[i], NULL);
	if (n_threads == 0 && r != 0)
		return log_error(r, "Cannot start a thread: %m");
	return take_interrupt(fleet) ?: crew.error;
}
