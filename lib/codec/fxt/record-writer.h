/* SPDX-License-Identifier: MIT */
#pragma once

/* Spells single events as FXT records. The encoder decides which, and supplies the koids. */

#include "base/io.h"
#include "codec/fxt/vocabulary.h"
#include "codec/stack-bytes.h"
#include "protobuf/samples.h"

struct record_writer {
	struct fxt_writer *fxt;
	struct fxt_string words[N_WORDS];
	struct fxt_string states[N_THREAD_STATES];
	struct fxt_string wakers[N_WAKER_KINDS];
	struct fxt_string sleep_kinds[N_SLEEP_KINDS];
	bool marker_thread_named;
	struct cpu_threads *cpu_threads; /* once there has been an interrupt or throttling */
	uint64_t snapshot_wall_time;     /* the last that Perfetto was given */

	uint64_t switch_time; /* of the last */
	struct stack_coder stacks;
	struct perfetto_samples samples;
};

int record_writer_open(struct record_writer *writer, write_fn write, void *userdata);
/* Does not flush. Safe on a writer that is not open. */
void record_writer_close(struct record_writer *writer);

int write_switch(struct record_writer *writer, const struct event *event, uint32_t prev_koid,
		 uint32_t next_koid);
int write_wakeup(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t waker_koid);
int write_migration(struct record_writer *writer, const struct event *event, uint32_t koid,
		    uint32_t process_koid);
int write_thread(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t process_koid, const char *process_name);
int write_interrupt(struct record_writer *writer, const struct event *event);
int write_budget(struct record_writer *writer, const struct event *event, uint32_t koid,
		 uint32_t process_koid);
int write_throttle(struct record_writer *writer, const struct event *event);
/* For steal time or a frequency. */
int write_cpu_reading(struct record_writer *writer, const struct event *event);
int write_stack(struct record_writer *writer, const struct event *event, uint32_t koid,
		uint32_t process_koid);
int write_app(struct record_writer *writer, const struct event *event, uint32_t koid,
	      uint32_t process_koid);
/* For a gap, its end or a loss. */
int write_marker(struct record_writer *writer, const struct event *event);
/* A JSON document with the event's time and one other key. It takes over the value. */
int write_document(struct record_writer *writer, const struct event *event, const char *key,
		   json_object *value);

/* Gives Perfetto the wall clock. */
int write_clock_snapshot(struct record_writer *writer, const struct event *event);
