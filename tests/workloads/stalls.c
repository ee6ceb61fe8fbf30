/* SPDX-License-Identifier: MIT */

/* Threads that are held up by something other than the scheduler, and some that only seem to be. */

#include <fcntl.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

#define N_WORKERS 3
#define CALM_US 1500000

enum {
	HOLD_COMPUTING,
	HOLD_SYNCING,
	HOLD_SLEEPING,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static atomic_bool done;
static long n_jobs;

static void *take_turns(void *name)
{
	set_name(name);
	while (!done) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
		nap(2000);
	}
	return NULL;
}

static void start_workers(pthread_t *threads, void *(*run)(void *))
{
	static char names[N_WORKERS][16];

	for (int i = 0; i < N_WORKERS; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%d", i);
		threads[i] = start_thread(run, names[i]);
	}
}

static void end_workers(const pthread_t *threads)
{
	pthread_mutex_lock(&mutex);
	done = true;
	pthread_cond_broadcast(&has_jobs);
	pthread_mutex_unlock(&mutex);
	for (int i = 0; i < N_WORKERS; i++)
		pthread_join(threads[i], NULL);
}

static void sync_for(long milliseconds)
{
	static const char block[4096] = {1};
	int fd = MUST(open(".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));

	for (uint64_t end = boot_time() + milliseconds * NS_PER_MS; boot_time() < end;) {
		MUST(write(fd, block, sizeof(block)));
		MUST(fsync(fd));
	}
	close(fd);
}

static void run_held_mutex(const long *arguments)
{
	pthread_t workers[N_WORKERS];
	uint64_t start;

	start_workers(workers, take_turns);
	set_name("holder");
	nap(CALM_US);
	pthread_mutex_lock(&mutex);
	start = wall_time();
	if (arguments[1] == HOLD_COMPUTING)
		spin_for(arguments[0]);
	else if (arguments[1] == HOLD_SYNCING)
		sync_for(arguments[0]);
	else
		nap(arguments[0] * 1000);
	printf("{\"pid\":%d,\"at\":%.3f,\"held_ns\":%lu}\n", getpid(), (double)start / NS_PER_SEC,
	       wall_time() - start);
	pthread_mutex_unlock(&mutex);
	nap(CALM_US);
	end_workers(workers);
}

static void *serve_jobs(void *name)
{
	set_name(name);
	pthread_mutex_lock(&mutex);
	while (!done) {
		if (n_jobs == 0) {
			pthread_cond_wait(&has_jobs, &mutex);
			continue;
		}
		n_jobs--;
		pthread_mutex_unlock(&mutex);
		spin_for(1);
		pthread_mutex_lock(&mutex);
	}
	pthread_mutex_unlock(&mutex);
	return NULL;
}

/* Jobs come in bursts, with long pauses, from a thread that sleeps or computes in between. */
static void run_idle_pool(const long *arguments)
{
	pthread_t workers[N_WORKERS];

	start_workers(workers, serve_jobs);
	for (int job = 0; job < 120; job++) {
		if (arguments[0])
			spin_for(20);
		else
			nap(job % 60 == 59 ? 600000 : 5000);
		pthread_mutex_lock(&mutex);
		n_jobs++;
		pthread_mutex_unlock(&mutex);
		pthread_cond_signal(&has_jobs);
	}
	end_workers(workers);
	printf("{\"pid\":%d}\n", getpid());
}

/* It computes for so long, and rests for so long, for two seconds. */
static void run_periodic(const long *arguments)
{
	for (uint64_t end = boot_time() + 2 * NS_PER_SEC; boot_time() < end;
	     nap(arguments[1] * 1000))
		spin_for(arguments[0]);
	printf("{\"pid\":%d}\n", getpid());
}

static void run_service(const long *arguments)
{
	pin(0, arguments[1]);
	for (uint64_t end = boot_time() + arguments[0] * NS_PER_MS; boot_time() < end; nap(2000))
		spin_for(2);
}

const struct workload stall_workloads[] = {
	{"held-mutex", "MILLISECONDS 0=COMPUTING|1=SYNCING|2=SLEEPING", 2, run_held_mutex},
	{"idle-pool", "0=SLEEPING|1=COMPUTING", 1, run_idle_pool},
	{"periodic", "RUN-MILLISECONDS REST-MILLISECONDS", 2, run_periodic},
	{"service", "MILLISECONDS CPU", 2, run_service},
	{},
};
