/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a writer, and how a record is built in it. */

#include <endian.h>
#include <errno.h>

#include "fxt/intern.h"
#include "fxt/utf8.h"

#define FLUSH_WORDS 8192
#define MAX_INTERNED_SIZE 1024
/* What one record can bring about: a thread, and two strings for itself and for each argument. */
#define DEFINITION_WORDS (3 + (1 + MAX_INTERNED_SIZE / WORD_SIZE) * 2 * (1 + FXT_MAX_ARGUMENTS))
/* Only text is checked against the record's limit as it is added; the rest may overrun by this. */
#define SPARE_WORDS (8 + 2 * FXT_MAX_ARGUMENTS)
#define N_RECENT_VALUES 1024

struct fxt_writer {
	fxt_write_fn write;
	void *userdata;
	int error; /* of the output */
	int fd;    /* -1 unless it writes to a file */
	char *memory;
	size_t memory_size, memory_capacity;

	uint64_t ticks_per_second;
	struct intern_table strings, threads;
	uint32_t n_pinned;
	uint32_t recent_values[N_RECENT_VALUES]; /* their hashes */

	uint64_t n_records, flushed;
	size_t used;
	uint64_t words[FLUSH_WORDS + DEFINITION_WORDS + MAX_RECORD_WORDS + SPARE_WORDS];
};

/*
 * A record is built in place, past the used words, and counts only once committed. Whatever takes
 * a draft is inlined, so that it stays in registers.
 */
struct draft {
	struct fxt_writer *writer;
	uint64_t *start;
	size_t length;
	int error;
};

/* fxt_write_provider_info(), for a name that need not end in NUL. */
int writer_introduce(struct fxt_writer *writer, uint32_t id, const struct fxt_string *name);
/* Flushes, and passes this on as it is. */
int writer_bypass(struct fxt_writer *writer, const void *data, size_t size);

/*
 * These define an entry of a table, ahead of a draft of that length, which they move on. index is
 * 0 for a new entry. They return its index, or 0 if it has to go inline.
 */
uint16_t writer_define_string(struct fxt_writer *writer, size_t draft_length, uint16_t index,
			      const char *text, uint32_t size);
uint8_t writer_define_thread(struct fxt_writer *writer, size_t draft_length, uint8_t index,
			     uint64_t process, uint64_t thread);

static inline uint64_t field(uint64_t value, unsigned shift)
{
	return value << shift;
}

static ALWAYS_INLINE struct draft begin(struct fxt_writer *writer)
{
	/* After a failure the buffer counts as full, and what is drafted goes nowhere. */
	int error = RARELY(writer->used >= FLUSH_WORDS) ? fxt_writer_flush(writer) : 0;

	writer->n_records++;
	return (struct draft){writer, writer->words + writer->used, 1, error};
}

static ALWAYS_INLINE int commit(struct draft *draft, uint64_t header)
{
	if (RARELY(draft->error < 0))
		return draft->error;
	if (RARELY(draft->length > MAX_RECORD_WORDS))
		return -EMSGSIZE;
	*draft->start = htole64(header | field(draft->length, 4));
	draft->writer->used += draft->length;
	return 0;
}

static ALWAYS_INLINE void refuse(struct draft *draft, int error)
{
	draft->error = draft->error ?: error;
}

static ALWAYS_INLINE void put_word(struct draft *draft, uint64_t word)
{
	draft->start[draft->length++] = htole64(word);
}

static ALWAYS_INLINE void put_bytes(struct draft *draft, const void *data, size_t size)
{
	if (size == 0)
		return;
	if (size > FXT_MAX_STRING_SIZE || draft->length + words_for(size) > MAX_RECORD_WORDS) {
		refuse(draft, -EMSGSIZE);
		return;
	}
	draft->start[draft->length + words_for(size) - 1] = 0;
	memcpy(draft->start + draft->length, data, size);
	draft->length += words_for(size);
}

/* Returns the string's reference, as do the next two. */
static ALWAYS_INLINE uint16_t put_inline(struct draft *draft, const struct fxt_string *string)
{
	put_bytes(draft, string->text, string->size);
	if (draft->error == 0 && !utf8_is_valid(string->text, string->size))
		draft->error = -EILSEQ;
	return string->size ? INLINE_STRING | string->size : 0;
}

/* Many values are never seen again, and would only push the names out of the table. */
static ALWAYS_INLINE bool recurs(struct fxt_writer *writer, uint32_t hash)
{
	uint32_t *recent = &writer->recent_values[hash % N_RECENT_VALUES], before = *recent;

	*recent = hash;
	return before == hash;
}

static ALWAYS_INLINE uint16_t put_string(struct draft *draft, const struct fxt_string *string,
					 bool is_value)
{
	struct fxt_writer *writer = draft->writer;
	struct intern_key key;
	uint16_t index;

	if (string->pin)
		return string->pin;
	if (RARELY(string->size == 0 || string->size > MAX_INTERNED_SIZE))
		return put_inline(draft, string);
	key = intern_text_key(&writer->strings, string->text, string->size);
	index = intern_find(&writer->strings, key, string->text);
	if (RARELY(index == 0 || !writer->strings.entries[index].defined)) {
		if (index == 0 && is_value && !recurs(writer, key.hash))
			return put_inline(draft, string);
		index = writer_define_string(writer, draft->length, index, string->text,
					     string->size);
		draft->start = writer->words + writer->used;
		if (index == 0)
			return put_inline(draft, string);
	}
	writer->strings.entries[index].used_in = writer->n_records;
	return index;
}

static ALWAYS_INLINE uint16_t put_name(struct draft *draft, const struct fxt_string *string)
{
	return put_string(draft, string, false);
}

/* Returns the thread's reference. */
static ALWAYS_INLINE uint8_t put_thread(struct draft *draft, uint64_t process, uint64_t thread)
{
	struct fxt_writer *writer = draft->writer;
	uint8_t index = intern_find(&writer->threads,
				    intern_key(&writer->threads, process, thread, KEY_BYTES), NULL);

	if (RARELY(index == 0 || !writer->threads.entries[index].defined)) {
		index = writer_define_thread(writer, draft->length, index, process, thread);
		draft->start = writer->words + writer->used;
	}
	if (RARELY(index == 0)) {
		put_word(draft, process);
		put_word(draft, thread);
	}
	return index;
}

/* Tests, the commonest types first, predict far better than a jump through a table. */
static ALWAYS_INLINE void put_argument(struct draft *draft, const struct fxt_argument *argument)
{
	const uint32_t in_header = 1U << FXT_ARGUMENT_INT32 | 1U << FXT_ARGUMENT_UINT32;
	const uint32_t in_word = 1U << FXT_ARGUMENT_INT64 | 1U << FXT_ARGUMENT_UINT64 |
				 1U << FXT_ARGUMENT_DOUBLE | 1U << FXT_ARGUMENT_POINTER |
				 1U << FXT_ARGUMENT_KOID;
	const uint32_t type = argument->type <= FXT_ARGUMENT_BLOB ? 1U << argument->type : 0;
	size_t place = draft->length++;
	uint64_t header = argument->type | field(put_name(draft, &argument->name), 16);

	if (type & in_header) {
		uint64_t bias = (uint64_t)(argument->type == FXT_ARGUMENT_INT32) << 31;

		header |= field(argument->number, 32);
		if (RARELY(argument->number + bias > UINT32_MAX))
			refuse(draft, -ERANGE);
	} else if (type & in_word) {
		put_word(draft, argument->number);
	} else if (type & 1U << FXT_ARGUMENT_STRING) {
		header |= field(put_string(draft, &argument->string, true), 32);
	} else if (type & 1U << FXT_ARGUMENT_BOOL) {
		header |= field(argument->number != 0, 32);
	} else if (type & 1U << FXT_ARGUMENT_BLOB) {
		header |= field(argument->bytes.size, 32);
		put_bytes(draft, argument->bytes.data, argument->bytes.size);
	} else if (type == 0) {
		refuse(draft, -EINVAL);
	}
	draft->start[place] = htole64(header | field(draft->length - place, 4));
}

static ALWAYS_INLINE void put_arguments(struct draft *draft, const struct fxt_argument *arguments,
					size_t count)
{
	if (RARELY(count > FXT_MAX_ARGUMENTS))
		refuse(draft, -EINVAL);
	else
		for (size_t i = 0; i < count; i++)
			put_argument(draft, &arguments[i]);
}
