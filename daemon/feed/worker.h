/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread with a queue, so that the event loop never waits for a disk, zstd or a client. */

#include <systemd/sd-event.h>

#include "model/event.h"

struct worker;

/* Runs on the worker's thread, after all that was queued before it. */
typedef int (*work_fn)(void *context, uint64_t time);
/* Runs on the event loop afterwards. It may free the worker if no other call is outstanding. */
typedef void (*work_done_fn)(void *userdata, int result);

/* The sink deals with its own failures. The caller frees *ret with worker_free(). */
int worker_new(sd_event *loop, const char *name, event_sink_fn sink, void *context,
	       struct worker **ret);
/* Waits for all that is queued, and runs the callbacks that are due. Accepts NULL. */
void worker_free(struct worker *worker);

/* Queues a copy. A few events are left to wait for more, or for the next call. */
int worker_push(struct worker *worker, const struct event *events, size_t count);
/* work and done may be NULL. */
int worker_call(struct worker *worker, work_fn work, uint64_t time, work_done_fn done,
		void *userdata);
/* worker_call() for work that takes the userdata, and not the worker's context. */
int worker_run(struct worker *worker, work_fn work, uint64_t time, work_done_fn done,
	       void *userdata);

/* Where the daemon gets too little CPU, this thread then gives way to the rings and the files. */
int worker_give_way(struct worker *worker);

/* It waits for a stack's user frames only while fewer bytes than this are queued. */
void worker_wait_while_below(struct worker *worker, size_t backlog);

/* The bytes that are queued. */
size_t worker_backlog(struct worker *worker);
