/* SPDX-License-Identifier: MIT */

#include "client/fleet/round.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "client/fleet/manifest.h"
#include "client/progress.h"

#define PROGRESS_INTERVAL (250 * NS_PER_MS)
#define SAVE_INTERVAL NS_PER_SEC

struct crew {
	struct fleet *fleet;
	struct round *round;
	pthread_mutex_t lock; /* for the rest, the round's times and the manifest */
	size_t next, done, failed, saved;
	int error;
};

int fleet_catch_interrupts(struct fleet *fleet)
{
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup */
		sigaddset(&mask, SIGHUP);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	fleet->ssh.interrupts = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return fleet->ssh.interrupts < 0 ? log_error(errno, "Cannot catch signals: %m") : 0;
}

static bool is_interrupted(const struct fleet *fleet, uint64_t within)
{
	return poll(&(struct pollfd){fleet->ssh.interrupts, POLLIN}, 1,
		    (int)howmany(within, NS_PER_MS)) > 0;
}

/* Until this, every thread sees the interrupt. */
static int take_interrupt(const struct fleet *fleet)
{
	struct signalfd_siginfo signals[4];

	return read(fleet->ssh.interrupts, signals, sizeof(signals)) > 0 ? -ECANCELED : 0;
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

/* Called with the lock, which it lets go of meanwhile. */
static void visit_one(struct crew *crew, json_object *hosts, size_t index)
{
	json_object *host = json_copy(json_object_array_get_idx(hosts, index));
	struct round *round = crew->round;
	uint64_t start = boot_time(), took;
	int r;

	if (!host) {
		crew->error = log_no_memory();
		return;
	}
	pthread_mutex_unlock(&crew->lock);
	r = visit_host(&crew->fleet->ssh, host, round->talk, round->userdata);
	took = r < 0 ? 0 : boot_time() - start;
	pthread_mutex_lock(&crew->lock);

	json_object_array_put_idx(hosts, index, host);
	round->total_time += took;
	round->longest_time = MAX(round->longest_time, took);
	crew->failed += r < 0;
	crew->done++;
}

static void *work(void *userdata)
{
	struct crew *crew = userdata;
	json_object *hosts;

	pthread_mutex_lock(&crew->lock);
	hosts = manifest_hosts(crew->fleet->manifest);
	while (crew->next < json_length(hosts) && crew->error == 0 &&
	       !is_interrupted(crew->fleet, 0)) {
		size_t index = crew->next++;

		if (is_wanted(crew->fleet, crew->round->wants, index))
			visit_one(crew, hosts, index);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* So that even a controller that is killed leaves what a second run needs. */
static void save_progress(struct crew *crew)
{
	if (crew->fleet->directory && crew->done > crew->saved && crew->error == 0)
		crew->error = manifest_save(crew->fleet->directory, crew->fleet->manifest);
	crew->saved = crew->done;
}

static void watch(struct crew *crew, const pthread_t *threads, size_t n_threads, size_t total)
{
	uint64_t next_save = 0;

	while (n_threads > 0) {
		struct timespec limit =
			timespec_from_ns(clock_now(CLOCK_MONOTONIC) + PROGRESS_INTERVAL);

		if (pthread_clockjoin_np(threads[n_threads - 1], NULL, CLOCK_MONOTONIC, &limit) ==
		    0)
			n_threads--;
		pthread_mutex_lock(&crew->lock);
		progress_show("%s: %zu of %zu hosts, %zu failed.", crew->round->doing, crew->done,
			      total, crew->failed);
		if (boot_time() >= next_save || n_threads == 0) {
			save_progress(crew);
			next_save = boot_time() + SAVE_INTERVAL;
		}
		pthread_mutex_unlock(&crew->lock);
	}
	progress_hide();
}

int fleet_run_round(struct fleet *fleet, struct round *round)
{
	struct crew crew = {fleet, round, PTHREAD_MUTEX_INITIALIZER};
	size_t total = fleet_count(fleet, round->wants), n_threads = 0;
	CLEANUP(free) pthread_t *threads = calloc(fleet->parallel, sizeof(*threads));
	int r = 0;

	if (!threads)
		return log_no_memory();
	while (n_threads < MIN(total, fleet->parallel) &&
	       (r = pthread_create(&threads[n_threads], NULL, work, &crew)) == 0)
		n_threads++;
	if (n_threads == 0 && r != 0)
		return log_error(r, "Cannot start a thread: %m");
	watch(&crew, threads, n_threads, total);
	return take_interrupt(fleet) ?: crew.error;
}
