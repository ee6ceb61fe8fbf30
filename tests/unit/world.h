/* SPDX-License-Identifier: MIT */
#pragma once

/* Made-up schedules, and ways to compare what becomes of them. */

#include "codec/codec.h"
#include "tests/unit/unit.h"

#define N_CPUS 5
#define N_THREADS 40

/* A random schedule that keeps the promises in event.h. */
struct world {
	struct event_batch stream;
	uint64_t time;
	unsigned max_step; /* between events, in nanoseconds; 0 for a default */
	uint32_t current[N_CPUS];
	enum {
		UNBORN,
		ASLEEP,
		WAITING,
		RUNNING
	} state[N_THREADS];
};

/* Adds the event a little after the last. */
void add(struct world *world, struct event event);
void give_birth(struct world *world, uint32_t tid);
void make_schedule(struct world *world, int steps);

/* The caller frees it. */
struct file_writer *writer_into(const struct codec *codec, struct buffer *out);

/* Fails unless the stream keeps every promise in event.h. */
void check_promises(const struct event_batch *stream);

/* Starts a new file after about so many events. */
void encode(const struct codec *codec, const struct event_batch *stream, unsigned file_events,
	    struct buffer *out);
/* Checks the promises on the way. Returns what is wrong with the input. */
int decode(struct buffer *in, event_sink_fn sink, void *userdata);

/* Spells out the real events, with what is known of each thread in that file at that point. */
void spell(const struct event_batch *stream, struct buffer *out);
/* Fails unless each file ends with every CPU idle. */
void check_seams(const struct event_batch *stream);
