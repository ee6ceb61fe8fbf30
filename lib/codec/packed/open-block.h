/* SPDX-License-Identifier: MIT */
#pragma once

/* The block that the encoder is filling, and how values go into its columns. */

#include <endian.h>
#include <string.h>

#include "codec/packed/details.h"

#define MAX_DETAILS_SIZE (64 * KIB)
/* A wakeup can store two threads, or two CPUs. */
#define COLUMN_SIZE ((size_t)2 * MAX_BLOCK_EVENTS)
#define BYTES_PER_EVENT 8 /* more than most take */

struct shape_entry {
	uint32_t key, number;
};

/* It starts out as zeros but for the table, is restarted before use, and ends with
 * open_block_done(). */
struct open_block {
	struct block block;
	unsigned last_class;
	uint8_t *ends[COLUMN_DETAILS];
	struct bytes details; /* it also remembers any other lack of memory */
	uint64_t bits;
	unsigned n_bits;
	uint8_t *bits_end;

	struct id_table shapes; /* these last until a block resets */
	struct block_buffers buffers;
	uint8_t columns[COLUMN_DETAILS][COLUMN_SIZE];
	uint8_t bits_column[(MAX_BLOCK_EVENTS + 2) * sizeof(uint32_t)];
};

/* Empties it. */
void open_block_restart(struct open_block *out);
/* Writes nothing if it is empty. */
int open_block_write(struct open_block *out, write_fn write, void *userdata);
void open_block_done(struct open_block *out);

/* About what it holds, before compression. */
static inline uint64_t open_block_size(const struct open_block *out)
{
	return (uint64_t)out->block.n_events * BYTES_PER_EVENT + out->details.size;
}

static inline bool open_block_has_room(const struct open_block *out, unsigned n_events)
{
	return out->block.n_events + n_events <= MAX_BLOCK_EVENTS &&
	       out->details.size < MAX_DETAILS_SIZE;
}

static inline void put_byte(struct open_block *out, enum column column, uint32_t value)
{
	*out->ends[column]++ = MIN(value, ESCAPE);
	if (unlikely(value >= ESCAPE))
		bytes_put_number(&out->details, value - ESCAPE);
}

static inline void put_wide(struct open_block *out, enum column column, uint32_t value)
{
	*out->ends[column]++ = (uint8_t)value;
	put_byte(out, column + 1, value >> 8);
}

static inline void put_delay(struct open_block *out, unsigned column, uint64_t delay)
{
	unsigned shift = 63 - DELAY_BITS - __builtin_clzll(delay | 1U << DELAY_BITS);
	uint64_t word;

	if (unlikely(delay >= MAX_SHORT_DELAY)) {
		*out->ends[column]++ = ESCAPE;
		bytes_put_number(&out->details, delay);
		return;
	}
	*out->ends[column]++ = (shift << DELAY_BITS) + (delay >> shift);
	out->bits |= (delay & ((UINT64_C(1) << shift) - 1)) << out->n_bits;
	out->n_bits += shift;
	word = htole64(out->bits);
	memcpy(out->bits_end, &word, sizeof(word));
	out->bits_end += out->n_bits / 8;
	out->bits >>= out->n_bits & ~7U;
	out->n_bits %= 8;
}

void put_new_shape(struct open_block *out, uint32_t key, struct shape shape);

/* Every event begins with its shape and its time. */
static ALWAYS_INLINE void put_shape(struct open_block *out, uint64_t time, struct shape shape)
{
	uint32_t key =
		(shape.kind + 1U) | (uint32_t)shape.flags << 5 |
		(uint32_t)(shape.interrupt | shape.second | shape.state << 3 | shape.sleep << 7)
			<< 16;
	const struct shape_entry *entry = id_table_find(&out->shapes, key);
	struct block *block = &out->block;

	if (likely(entry))
		put_byte(out, COLUMN_SHAPE, entry->number);
	else
		put_new_shape(out, key, shape);
	if (unlikely(block->n_events++ == 0))
		block->first_time = block->last_time = time;
	put_delay(out, delay_column(out->last_class, class_of(&shape)), time - block->last_time);
	out->last_class = class_of(&shape);
	block->last_time = time;
}
