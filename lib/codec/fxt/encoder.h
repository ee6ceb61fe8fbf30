/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Turns a stream of events into one self-contained FXT file after another. It follows the stream
 * even while no file is open, so that the next one can say how things stand when it starts.
 */

#include "base/io.h"
#include "model/event.h"

struct encoder;

/* The caller frees *ret with encoder_free(), which accepts NULL and writes nothing. */
int encoder_new(struct encoder **ret);
void encoder_free(struct encoder *encoder);
DEFINE_CLEANUP(struct encoder *, encoder_free)

/*
 * If the output fails, these return its error and the file counts as closed. The encoder has
 * still followed every event that it was given.
 */
int encoder_open(struct encoder *encoder, uint64_t time, json_object *header, write_fn write,
		 void *userdata);
/* An event_sink_fn whose userdata is the encoder. It ignores the bounds of other files. */
int encoder_write(void *userdata, const struct event *events, size_t count);
int encoder_flush(struct encoder *encoder);
/* Ends running slices and open gaps, and flushes. */
int encoder_close(struct encoder *encoder, uint64_t time, bool complete);

/* Drops the open file, if any, without finishing it. */
void encoder_abandon(struct encoder *encoder);
/* Forgets the stream, before another that does not continue it. No file may be open. */
void encoder_reset(struct encoder *encoder);
/* The open file's size so far, flushed or not. */
uint64_t encoder_size(const struct encoder *encoder);
