/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes what record.h describes. All of it is inlined, since each event pays for it. */

#include "channel/record.h"
#include "fxt/layout.h"
#include "fxt/utf8.h"
#include "tracer/tracer.h"

#define MAX_RECORD_LENGTH (MAX_RECORD_SIZE / WORD_SIZE)
/* Enough for any argument, but for its text. */
#define ARGUMENT_LENGTH (2 + (MAX_ARGUMENT_NAME_SIZE + 1) / WORD_SIZE)

struct draft {
	uint64_t header; /* the kind, the category and the tid */
	uint64_t time, id;
	struct tracer_text name;
	const struct tracer_argument *arguments; /* may be NULL */
};

static ALWAYS_INLINE uint64_t draft_header(unsigned kind, size_t category, uint32_t tid)
{
	return (uint64_t)tid << TID_SHIFT | category << CATEGORY_SHIFT | kind << KIND_SHIFT;
}

static inline uint8_t draft_category(const struct draft *draft)
{
	return draft->header >> CATEGORY_SHIFT;
}

/* Most text is short, and two moves that overlap cost less than a call. */
static ALWAYS_INLINE size_t put_text(uint64_t **at, const char *text, size_t size, size_t limit)
{
	char *out = (char *)*at;

	if (RARELY(size > limit))
		size = utf8_trim(text, limit);
	if (RARELY(size > 32)) {
		memcpy(out, text, size);
	} else if (size > 16) {
		memcpy(out, text, 16);
		memcpy(out + size - 16, text + size - 16, 16);
	} else if (size >= 8) {
		memcpy(out, text, 8);
		memcpy(out + size - 8, text + size - 8, 8);
	} else if (size >= 4) {
		memcpy(out, text, 4);
		memcpy(out + size - 4, text + size - 4, 4);
	} else if (size > 0) {
		out[0] = text[0];
		out[size / 2] = text[size / 2];
		out[size - 1] = text[size - 1];
	}
	*at += words_for(size);
	return size;
}

/* There must be room for MAX_RECORD_SIZE. Returns the length in words. */
static ALWAYS_INLINE size_t put_record(uint64_t *start, const struct draft *draft)
{
	const struct tracer_argument *argument = draft->arguments;
	uint64_t *at = start + 2, header = draft->header, count = 0;

	start[1] = draft->time;
	if (kind_has_id(header >> KIND_SHIFT & 0xf))
		*at++ = draft->id;
	header |= put_text(&at, draft->name.text, draft->name.size, MAX_NAME_SIZE) << NAME_SHIFT;
	for (; argument && argument->shape && count < TRACER_MAX_ARGUMENTS; argument++) {
		uint64_t *first = at++, shape = argument->shape, word = (uint8_t)shape;

		count++;
		word |= put_text(&at, argument->name, (uint8_t)(shape >> ARGUMENT_NAME_SHIFT),
				 MAX_ARGUMENT_NAME_SIZE)
			<< ARGUMENT_NAME_SHIFT;
		if ((uint8_t)shape == TRACER_STRING) {
			size_t room = MAX_RECORD_LENGTH - (at - start) -
				      (TRACER_MAX_ARGUMENTS - count) * ARGUMENT_LENGTH;

			word |= put_text(&at, (const char *)(uintptr_t)argument->value,
					 shape >> ARGUMENT_TEXT_SHIFT, room * WORD_SIZE)
				<< ARGUMENT_TEXT_SHIFT;
		} else {
			*at++ = argument->value;
		}
		*first = word;
	}
	start[0] = header | count << ARGUMENTS_SHIFT | (at - start);
	return at - start;
}

/* Writes the two words that say where events began to be dropped, and returns their length. */
static inline size_t put_drop(uint64_t *start, unsigned kind, const struct draft *dropped)
{
	start[0] = draft_header(kind, draft_category(dropped), dropped->header >> TID_SHIFT) | 2;
	start[1] = dropped->time;
	return 2;
}
