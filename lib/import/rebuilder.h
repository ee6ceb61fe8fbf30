/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Makes a stream out of another program's records, which name their threads as they go. It keeps
 * those names, and leaves holes and repeats to stream/repair.h. Failures are held until the end.
 */

#include "model/event.h"

struct import_outcome;
struct rebuilder;

/* A thread as one record mentions it. */
struct task {
	uint32_t tid;
	uint32_t pid;           /* 0 if it does not say */
	struct fxt_string name; /* empty likewise */
	bool name_is_hint; /* it may be from another time, and only does for a nameless thread */
	int16_t priority;
};

/* NULL if out of memory. It names the outcome's format in the header. */
struct rebuilder *rebuilder_new(event_sink_fn sink, void *userdata,
				const struct import_outcome *outcome);
void rebuilder_free(struct rebuilder *rebuilder);

/* Begins the stream with that header, which it only borrows. NULL counts as a lack of memory. */
void rebuilder_begin(struct rebuilder *rebuilder, uint64_t time, json_object *header);
/* The functions below act at this time. It begins the stream, unless that has been done. */
void rebuilder_advance(struct rebuilder *rebuilder, uint64_t time);

/* Says who a thread is, for when it is next mentioned. It needs no time. */
void rebuilder_name(struct rebuilder *rebuilder, const struct task *task);
void rebuilder_name_process(struct rebuilder *rebuilder, uint32_t pid, struct fxt_string name);
/* Gives a thread its name and its process, where it has none yet. */
void rebuilder_introduce(struct rebuilder *rebuilder, const struct task *task);
/* With the priority that it has been named with. */
struct task rebuilder_task(const struct rebuilder *rebuilder, uint32_t tid);
/* Names a new thread after its parent. */
void rebuilder_inherit_name(struct rebuilder *rebuilder, uint32_t tid, uint32_t parent);

void rebuilder_switch(struct rebuilder *rebuilder, uint16_t cpu, const struct task *prev,
		      enum thread_state state, enum sleep_kind sleep, const struct task *next);
/* With no switch. The thread that was there may have left at any time. */
void rebuilder_put_on_cpu(struct rebuilder *rebuilder, uint16_t cpu, const struct task *task);
/* waker may be NULL unless it is a thread. */
void rebuilder_wakeup(struct rebuilder *rebuilder, uint16_t cpu, const struct task *task,
		      enum waker_kind kind, const struct task *waker, bool new_thread);
void rebuilder_migration(struct rebuilder *rebuilder, const struct task *task, uint16_t from,
			 uint16_t to);
/* Takes over the data, which is NULL if memory ran out. An end closes the innermost span. */
void rebuilder_app(struct rebuilder *rebuilder, const struct task *task, enum app_kind kind,
		   struct app_data *data);
/* For an event that mentions no thread. */
void rebuilder_add(struct rebuilder *rebuilder, struct event event);

bool rebuilder_began(const struct rebuilder *rebuilder);
/* Whether the sink wants no more, or anything has failed. */
bool rebuilder_has_stopped(const struct rebuilder *rebuilder);
/* Ends the stream, and returns the sink's result. */
int rebuilder_finish(struct rebuilder *rebuilder, bool complete);
int rebuilder_own_error(const struct rebuilder *rebuilder);
