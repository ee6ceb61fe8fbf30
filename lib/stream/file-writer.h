/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Makes a stream into files that each stand alone, in any format. A file opens with how things
 * stand, and every slice, interrupt, span and gap in it is ended before it ends. The writer follows
 * the stream even while no file is open.
 */

#include "base/io.h"
#include "model/state.h"

struct file_target {
	write_fn write;
	void *userdata;
	const char *name;   /* for a format that names itself after its file; may be NULL */
	bool plain_archive; /* since the output is compressed anyway, or its name ends in .tar */
	bool several_hosts; /* one after another, each from its EVENT_FILE_BEGIN */
};

/* What is known just before an event. */
struct event_context {
	const struct sched_state *state;
	struct thread_slot *threads[2]; /* for event.tids, or NULL. Their tags are the format's. */
};

/* A format's put() returns this for an event that the format has no place for. */
#define EVENT_LEFT_OUT 1

/* A format only spells events, from an EVENT_FILE_BEGIN to an EVENT_FILE_END. */
struct file_format {
	const char *name;
	const char *extensions[4];
	bool holds_several_hosts, needs_switches;

	size_t size; /* of self, which starts out as zeros */
	int (*init)(void *self, const struct file_target *target); /* the target lasts */
	int (*put)(void *self, const struct event *event, const struct event_context *context);
	int (*finish)(void *self); /* after the last file; may be NULL */
	void (*done)(void *self);  /* also if init() has failed */

	/* Only for a format whose files can be read while they grow; otherwise NULL. */
	int (*flush)(void *self);
	uint64_t (*file_size)(const void *self);
};

struct file_writer;

/* The caller frees *ret with file_writer_free(), which accepts NULL and writes nothing. */
int file_writer_new(const struct file_format *format, const struct file_target *target,
		    struct file_writer **ret);
void file_writer_free(struct file_writer *writer);
DEFINE_CLEANUP(struct file_writer *, file_writer_free)

/* While no file is open. It goes on following the stream. A failure changes nothing. */
int file_writer_set_format(struct file_writer *writer, const struct file_format *format);

/*
 * An event_sink_fn whose userdata is the writer. EVENT_FILE_BEGIN opens a file, and EVENT_FILE_END
 * closes it. If the output fails, the file is abandoned, but every event has still been followed.
 */
int file_writer_write(void *userdata, const struct event *events, size_t count);

/* For a live stream, which has neither of those events, and may be cut anywhere. */
int file_writer_open(struct file_writer *writer, uint64_t time, json_object *header);
int file_writer_close(struct file_writer *writer, uint64_t time, bool complete);

/* After the last event. A file that is still open is closed there, as not complete. */
int file_writer_finish(struct file_writer *writer);

int file_writer_flush(struct file_writer *writer);

/* Drops the open file, if any, without closing it. */
void file_writer_abandon(struct file_writer *writer);

/* Forgets the stream, before another that does not continue it. */
void file_writer_reset(struct file_writer *writer);

/* The open file's size so far, flushed or not. */
uint64_t file_writer_size(const struct file_writer *writer);

/* The time from the latest file's beginning to the last event. */
uint64_t file_writer_duration(const struct file_writer *writer);

/* The events that the format has left out. */
const struct event_counts *file_writer_left_out(const struct file_writer *writer);
