/* SPDX-License-Identifier: MIT */
#pragma once

/* A packed file is a run of blocks, each with a header and columns. See docs/packed-format.md. */

#include "base/bytes.h"
#include "base/io.h"
#include "base/units.h"

#define BLOCK_MAGIC "\x89tpk"
#define PACKED_VERSION 1

#define MAX_BLOCK_EVENTS 32768
/* Of all its columns. The largest event, a topology of MAX_CPUS, takes under 1 MiB. */
#define MAX_BLOCK_SIZE (4 * MIB)
#define N_DELAY_COLUMNS 16

enum column {
	COLUMN_SHAPE,
	COLUMN_CPU, /* a wide value has its low byte here, and the rest in the next column */
	COLUMN_CPU_HIGH,
	COLUMN_THREAD,
	COLUMN_THREAD_HIGH,
	COLUMN_FUTEX,
	COLUMN_DELAY,
	COLUMN_DETAILS = COLUMN_DELAY + N_DELAY_COLUMNS,
	COLUMN_BITS, /* the delays' low bits, which are noise, and so are not compressed */
	N_COLUMNS,
};

enum block_flag {
	BLOCK_RESETS = 1 << 0,   /* it uses nothing that earlier blocks have defined */
	BLOCK_BEGINS = 1 << 1,   /* a reader may start here */
	BLOCK_RESTATES = 1 << 2, /* it only says how things stand, for one that has started at the
				    last such place */
};

struct block {
	unsigned flags;
	uint32_t n_events;
	uint64_t first_time, last_time;
	uint64_t wall_offset; /* 0 if it is not known */
	uint32_t payload_size, payload_checksum;
	struct cursor columns[N_COLUMNS];
};

/* Buffers that last from block to block. It starts out as zeros, and is for writing or reading. */
struct block_buffers {
	void *compressor, *decompressor;
	struct bytes payload, columns;
	uint64_t unpacked; /* the size of all the columns that it has read */
};

void block_buffers_done(struct block_buffers *buffers);

int block_write(const struct block *block, struct block_buffers *buffers, write_fn write,
		void *userdata);

/*
 * Returns the block's size in the file, or 0 at the end of the input. It fails with ERROR_CUT_OFF,
 * ERROR_CORRUPT, ERROR_NEWER_FORMAT or the input's error. The columns last until the next call.
 */
ssize_t block_read(read_fn read, void *userdata, struct block_buffers *buffers, struct block *ret);

/* Moves a file's offset forward, to the last place to start that is before this wall time. */
void block_skip_to(int fd, uint64_t wall_time);
