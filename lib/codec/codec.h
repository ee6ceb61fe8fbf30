/* SPDX-License-Identifier: MIT */
#pragma once

/* A codec stores a stream without loss, and reads it back. Files are told apart by content. */

#include "base/clock.h"
#include "base/decompressor.h"
#include "stream/file-writer.h"

/* What a summary begins with. It is no trace. */
#define SUMMARY_MAGIC "\x89tsm"

/* The daemon begins a new file once the wall clock has been set by this much. */
#define MAX_STEP_IN_FILE NS_PER_SEC

#define OFFSET_UNKNOWN UINT64_MAX

struct trace_outcome {
	enum compression compression;
	const struct codec *codec; /* NULL for another program's file */
	uint64_t bytes;
	bool any;      /* whether the sink got any event */
	bool complete; /* whether it is whole, and was not cut short while it was recorded */
	int error;     /* what is wrong with the input; the sink has had all that is sound */
	/* Where the damage begins in the unpacked data, and in a compressed file if known. */
	uint64_t offset, packed_offset;
};

struct codec {
	const struct file_format *format; /* writes it */
	bool (*recognizes)(struct decompressor *input);
	/*
	 * Gives the sink the events of one file, or of several in a row, as they were stored.
	 * Events in hand are not kept waiting for more input. Returns the sink's error, or 0.
	 */
	int (*decode)(struct decompressor *input, event_sink_fn sink, void *userdata,
		      struct trace_outcome *outcome);
	/* See trace_skip_to(). It leaves any other file alone. NULL if the codec cannot skip. */
	void (*skip_to)(int fd, uint64_t wall_time);
};

extern const struct codec fxt_codec, packed_codec;

/* NULL for another program's file. */
const struct codec *codec_for(struct decompressor *input);

/* Fills in what the input can tell, once it has been read. */
void trace_outcome_finish(struct trace_outcome *outcome, const struct decompressor *input);

/* Decodes a trace of tracerd's, plain or compressed. Returns the sink's error, or 0. */
int trace_read(read_fn read, void *source, event_sink_fn sink, void *userdata,
	       struct trace_outcome *ret);

/*
 * Before reading: moves the file's offset past what is not needed to know all from that wall time
 * on, if its format allows. What is left reads as a file that begins there.
 */
void trace_skip_to(int fd, uint64_t wall_time);

/* Whether the error is in the content, so that other files may still be worth reading. */
bool trace_is_damaged(const struct trace_outcome *outcome);
