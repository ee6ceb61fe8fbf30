/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads one trace, plain or compressed, from a file descriptor into a sink. */

#include "base/compressor.h"
#include "model/event.h"

/* A sink returns this when it wants no more. */
#define SINK_SATISFIED 1

struct trace_outcome {
	enum compression compression;
	uint64_t bytes;
	bool any;      /* whether the sink got any event */
	bool complete; /* whether it is whole, and was not cut short while it was recorded */
	int error;     /* as from decoder_read() */
	/* Where the damage begins in the unpacked data, and in a compressed file if that is known.
	 */
	uint64_t offset, packed_offset;
};

/* Returns the sink's error, or 0. What is wrong with the input goes into *ret. */
int trace_file_read(int fd, event_sink_fn sink, void *userdata, struct trace_outcome *ret);
/* The same for unpacked data. It leaves what only the file can tell as it is. */
int trace_stream_read(read_fn read, void *input, event_sink_fn sink, void *userdata,
		      struct trace_outcome *ret);

/* Whether the error is in the content, so that other files may still be worth reading. */
bool trace_is_damaged(const struct trace_outcome *outcome);
