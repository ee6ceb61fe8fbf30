/* SPDX-License-Identifier: MIT */

#include "daemon/feed/worker.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/process.h"
#include "daemon/stacks/callers.h"

/* Below the smallest queue that a consumer may ask for. */
#define WAKE_BYTES ((size_t)24 * 1024)

struct job {
	STAILQ_ENTRY(job) link;
	work_fn work;
	work_done_fn done;
	void *context, *userdata;
	uint64_t time;
	int result;
	size_t count, size; /* the second is with what they point to */
	struct event events[];
};

STAILQ_HEAD(job_list, job);

struct worker {
	event_sink_fn sink;
	void *context;
	pthread_t thread;
	bool has_thread;
	int finished_fd;
	sd_event_source *finished_source;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct job_list queued, finished;
	size_t backlog;
	atomic_size_t patience; /* the backlog at which it stops waiting for callers */
	bool quitting;
};

DEFINE_CLEANUP(struct worker *, worker_free)

static size_t job_size(size_t count)
{
	return sizeof(struct job) + count * sizeof(struct event);
}

/* The schedule matters more than any stack. */
static bool may_wait(void *userdata)
{
	struct worker *worker = userdata;
	bool may;

	pthread_mutex_lock(&worker->lock);
	may = worker->backlog < worker->patience && !worker->quitting;
	pthread_mutex_unlock(&worker->lock);
	return may;
}

static void perform(struct worker *worker, struct job *job)
{
	for (size_t i = 0; i < job->count; i++)
		if (job->events[i].kind == EVENT_STACK && job->events[i].stack.awaits_callers)
			callers_complete(&job->events[i], may_wait, worker);
	if (job->count > 0)
		worker->sink(worker->context, job->events, job->count);
	events_unref(job->events, job->count);
	if (job->work)
		job->result = job->work(job->context, job->time);
}

static void *run(void *userdata)
{
	struct worker *worker = userdata;

	pthread_mutex_lock(&worker->lock);
	while (!STAILQ_EMPTY(&worker->queued) || !worker->quitting) {
		struct job *job = STAILQ_FIRST(&worker->queued);

		if (!job) {
			pthread_cond_wait(&worker->wake, &worker->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&worker->queued, link);
		pthread_mutex_unlock(&worker->lock);
		perform(worker, job);
		pthread_mutex_lock(&worker->lock);

		worker->backlog -= job->size;
		if (job->done) {
			STAILQ_INSERT_TAIL(&worker->finished, job, link);
			eventfd_write(worker->finished_fd, 1);
		} else {
			free(job);
		}
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static void report_finished(struct worker *worker)
{
	struct job *job, *next;

	pthread_mutex_lock(&worker->lock);
	job = STAILQ_FIRST(&worker->finished);
	STAILQ_INIT(&worker->finished);
	pthread_mutex_unlock(&worker->lock);

	for (; job; job = next) {
		next = STAILQ_NEXT(job, link);
		job->done(job->userdata, job->result);
		free(job);
	}
}

static int on_finished(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	eventfd_t count;

	eventfd_read(fd, &count);
	report_finished(userdata);
	return 0;
}

int worker_new(sd_event *loop, const char *name, event_sink_fn sink, void *context,
	       struct worker **ret)
{
	CLEANUP(worker_free) struct worker *worker = calloc(1, sizeof(*worker));
	int r;

	if (!worker)
		return -ENOMEM;
	worker->sink = sink;
	worker->context = context;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	STAILQ_INIT(&worker->queued);
	STAILQ_INIT(&worker->finished);

	worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->finished_fd < 0)
		return -errno;
	r = sd_event_add_io(loop, &worker->finished_source, worker->finished_fd, EPOLLIN,
			    on_finished, worker);
	if (r < 0)
		return r;
	r = pthread_create(&worker->thread, NULL, run, worker);
	if (r != 0)
		return -r;
	worker->has_thread = true;
	pthread_setname_np(worker->thread, name);
	*ret = TAKE(worker);
	return 0;
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	if (worker->has_thread) {
		pthread_mutex_lock(&worker->lock);
		worker->quitting = true;
		pthread_mutex_unlock(&worker->lock);
		pthread_cond_signal(&worker->wake);
		pthread_join(worker->thread, NULL);
		report_finished(worker);
	}
	sd_event_source_disable_unref(worker->finished_source);
	close_fd(worker->finished_fd);
	pthread_cond_destroy(&worker->wake);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

static void enqueue(struct worker *worker, struct job *job)
{
	bool wake = job->count == 0;

	pthread_mutex_lock(&worker->lock);
	worker->backlog += job->size;
	wake = wake || worker->backlog >= WAKE_BYTES;
	STAILQ_INSERT_TAIL(&worker->queued, job, link);
	pthread_mutex_unlock(&worker->lock);
	if (wake)
		pthread_cond_signal(&worker->wake);
}

int worker_push(struct worker *worker, const struct event *events, size_t count)
{
	struct job *job = malloc(job_size(count));

	if (!job)
		return -ENOMEM;
	*job = (struct job){.count = count};
	if (count > 0)
		memcpy(job->events, events, count * sizeof(*events));
	job->size = job_size(count) + events_ref(job->events, count);
	enqueue(worker, job);
	return 0;
}

static int enqueue_work(struct worker *worker, work_fn work, void *context, uint64_t time,
			work_done_fn done, void *userdata)
{
	struct job *job = malloc(job_size(0));

	if (!job)
		return -ENOMEM;
	*job = (struct job){.work = work,
			    .time = time,
			    .done = done,
			    .context = context,
			    .userdata = userdata,
			    .size = job_size(0)};
	enqueue(worker, job);
	return 0;
}

int worker_call(struct worker *worker, work_fn work, uint64_t time, work_done_fn done,
		void *userdata)
{
	return enqueue_work(worker, work, worker->context, time, done, userdata);
}

int worker_run(struct worker *worker, work_fn work, uint64_t time, work_done_fn done,
	       void *userdata)
{
	return enqueue_work(worker, work, userdata, time, done, userdata);
}

void worker_wait_while_below(struct worker *worker, size_t backlog)
{
	worker->patience = backlog;
}

size_t worker_backlog(struct worker *worker)
{
	size_t backlog;

	pthread_mutex_lock(&worker->lock);
	backlog = worker->backlog;
	pthread_mutex_unlock(&worker->lock);
	return backlog;
}

static int give_way(void *context, uint64_t time)
{
	halve_priority();
	return 0;
}

int worker_give_way(struct worker *worker)
{
	return worker_call(worker, give_way, 0, NULL, NULL);
}
