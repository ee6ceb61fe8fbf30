/* SPDX-License-Identifier: MIT */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fxt/layout.h"

/* For whatever takes a draft, so that it stays in registers. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define PROVIDER_ID 1
#define MAX_PROVIDER_NAME 255
#define FLUSH_WORDS 8192
/* Only text is checked against the record's limit as it is added; the rest may run this far over.
 */
#define SPARE_WORDS (8 + 2 * FXT_MAX_ARGUMENTS)

struct fxt_writer {
	fxt_write_fn write;
	void *userdata;
	uint64_t flushed;
	size_t used;
	uint16_t n_strings;
	uint64_t words[FLUSH_WORDS + MAX_RECORD_WORDS + SPARE_WORDS];
};

/* A record is built in place, past the used words, and counts only once committed. */
struct draft {
	uint64_t *start, *at;
	int error;
};

static inline uint64_t field(uint64_t value, unsigned shift)
{
	return value << shift;
}

static inline int begin(struct fxt_writer *writer, struct draft *draft)
{
	if (writer->used >= FLUSH_WORDS) {
		int r = fxt_writer_flush(writer);
		if (r < 0)
			return r;
	}
	draft->start = writer->words + writer->used;
	draft->at = draft->start + 1;
	draft->error = 0;
	return 0;
}

static inline int commit(struct fxt_writer *writer, struct draft *draft, uint64_t header)
{
	size_t words = draft->at - draft->start;

	if (draft->error < 0)
		return draft->error;
	if (words > MAX_RECORD_WORDS)
		return -EMSGSIZE;
	*draft->start = htole64(header | field(words, 4));
	writer->used += words;
	return 0;
}

static inline void put_word(struct draft *draft, uint64_t word)
{
	*draft->at++ = htole64(word);
}

static ALWAYS_INLINE void put_bytes(struct draft *draft, const void *data, size_t size)
{
	size_t words = words_for(size);

	if (size == 0)
		return;
	if (size > FXT_MAX_STRING_SIZE || draft->at - draft->start + words > MAX_RECORD_WORDS) {
		draft->error = -EMSGSIZE;
		return;
	}
	draft->at[words - 1] = 0;
	memcpy(draft->at, data, size);
	draft->at += words;
}

/* Returns the string's reference. */
static ALWAYS_INLINE uint16_t put_string(struct draft *draft, const struct fxt_string *string)
{
	if (__builtin_expect(string->index != 0, 1) || string->size == 0)
		return string->index;
	put_bytes(draft, string->text, string->size);
	return INLINE_STRING | string->size;
}

/* Tests, the commonest types first, predict far better than a jump through a table. */
static ALWAYS_INLINE void put_argument(struct draft *draft, const struct fxt_argument *argument)
{
	const uint32_t in_header = 1U << FXT_ARGUMENT_INT32 | 1U << FXT_ARGUMENT_UINT32;
	const uint32_t in_word = 1U << FXT_ARGUMENT_INT64 | 1U << FXT_ARGUMENT_UINT64 |
				 1U << FXT_ARGUMENT_DOUBLE | 1U << FXT_ARGUMENT_POINTER |
				 1U << FXT_ARGUMENT_KOID;
	const uint32_t type = argument->type <= FXT_ARGUMENT_BOOL ? 1U << argument->type : 0;
	uint64_t *start = draft->at++;
	uint64_t header = argument->type | field(put_string(draft, &argument->name), 16);

	if (type & in_header)
		header |= field(argument->number, 32);
	else if (type & in_word)
		put_word(draft, argument->number);
	else if (type & 1U << FXT_ARGUMENT_STRING)
		header |= field(put_string(draft, &argument->string), 32);
	else if (type & 1U << FXT_ARGUMENT_BOOL)
		header |= field(argument->number != 0, 32);
	else if (type == 0)
		draft->error = -EINVAL;
	*start = htole64(header | field(draft->at - start, 4));
}

static ALWAYS_INLINE void put_arguments(struct draft *draft, const struct fxt_argument *arguments,
					size_t count)
{
	if (count > FXT_MAX_ARGUMENTS) {
		draft->error = -EINVAL;
		return;
	}
	for (size_t i = 0; i < count; i++)
		put_argument(draft, &arguments[i]);
}

static uint64_t provider_header(enum metadata_type type)
{
	return RECORD_METADATA | field(type, 16) | field(PROVIDER_ID, 20);
}

static void put_preamble(struct fxt_writer *writer, const char *provider, size_t length)
{
	struct draft draft = {.start = writer->words, .at = writer->words};

	put_word(&draft, MAGIC);
	put_word(&draft, provider_header(METADATA_PROVIDER_INFO) | field(1 + words_for(length), 4) |
				 field(length, 52));
	put_bytes(&draft, provider, length);
	put_word(&draft, provider_header(METADATA_PROVIDER_SECTION) | field(1, 4));
	put_word(&draft, RECORD_INITIALIZATION | field(2, 4));
	put_word(&draft, NANOSECOND_TICKS);
	writer->used = draft.at - draft.start;
}

int fxt_writer_new(const char *provider, fxt_write_fn write, void *userdata,
		   struct fxt_writer **ret)
{
	size_t length = strlen(provider);
	struct fxt_writer *writer;

	if (length > MAX_PROVIDER_NAME)
		return -EMSGSIZE;
	writer = calloc(1, sizeof(*writer));
	if (!writer)
		return -ENOMEM;
	writer->write = write;
	writer->userdata = userdata;
	put_preamble(writer, provider, length);
	*ret = writer;
	return 0;
}

void fxt_writer_free(struct fxt_writer *writer)
{
	free(writer);
}

int fxt_writer_flush(struct fxt_writer *writer)
{
	size_t size = writer->used * WORD_SIZE;
	int r;

	if (size == 0)
		return 0;
	r = writer->write(writer->userdata, writer->words, size);
	if (r < 0)
		return r;
	writer->flushed += size;
	writer->used = 0;
	return 0;
}

uint64_t fxt_writer_size(const struct fxt_writer *writer)
{
	return writer->flushed + writer->used * WORD_SIZE;
}

int fxt_write_string(struct fxt_writer *writer, const char *text, struct fxt_string *ret)
{
	uint16_t index = writer->n_strings + 1;
	size_t size = strlen(text);
	struct draft draft;
	int r;

	if (index > MAX_STRING_INDEX)
		return -ENOBUFS;
	r = begin(writer, &draft);
	if (r < 0)
		return r;
	put_bytes(&draft, text, size);
	r = commit(writer, &draft, RECORD_STRING | field(index, 16) | field(size, 32));
	if (r < 0)
		return r;
	writer->n_strings = index;
	*ret = (struct fxt_string){.text = text, .size = size, .index = index};
	return 0;
}

int fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event,
		    const struct fxt_argument *arguments, size_t n_arguments)
{
	uint64_t header = RECORD_EVENT | field(event->kind, 16) | field(n_arguments, 20);
	struct draft draft;
	int r;

	if (event->kind > FXT_EVENT_FLOW_END)
		return -EINVAL;
	r = begin(writer, &draft);
	if (r < 0)
		return r;
	put_word(&draft, event->time);
	put_word(&draft, event->process);
	put_word(&draft, event->thread);
	header |= field(put_string(&draft, &event->category), 32);
	header |= field(put_string(&draft, &event->name), 48);
	put_arguments(&draft, arguments, n_arguments);
	if (has_trailer(event->kind))
		put_word(&draft, event->trailer);
	return commit(writer, &draft, header);
}

int fxt_write_blob(struct fxt_writer *writer, const struct fxt_blob *blob)
{
	const size_t part_limit = (size_t)16 * 1024;
	size_t done = 0;

	/* The first part is the largest, so a blob that cannot be encoded leaves nothing behind. */
	do {
		size_t size = blob->size - done < part_limit ? blob->size - done : part_limit;
		uint64_t header = RECORD_BLOB | field(size, 32) | field((uint8_t)blob->kind, 48);
		struct draft draft;
		int r;

		r = begin(writer, &draft);
		if (r < 0)
			return r;
		header |= field(put_string(&draft, &blob->name), 16);
		put_bytes(&draft, (const char *)blob->data + done, size);
		r = commit(writer, &draft, header);
		if (r < 0)
			return r;
		done += size;
	} while (done < blob->size);
	return 0;
}

int fxt_write_object(struct fxt_writer *writer, const struct fxt_object *object,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	uint64_t header =
		RECORD_KERNEL_OBJECT | field((uint8_t)object->kind, 16) | field(n_arguments, 40);
	struct draft draft;
	int r;

	r = begin(writer, &draft);
	if (r < 0)
		return r;
	put_word(&draft, object->id);
	header |= field(put_string(&draft, &object->name), 24);
	put_arguments(&draft, arguments, n_arguments);
	return commit(writer, &draft, header);
}

static inline uint64_t scheduling_header(enum scheduling_type type, uint16_t cpu,
					 size_t n_arguments)
{
	return RECORD_SCHEDULING | field(n_arguments, 16) | field(cpu, 20) | field(type, 60);
}

int fxt_write_switch(struct fxt_writer *writer, const struct fxt_switch *change,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	struct draft draft;
	int r;

	if (change->outgoing_state > FXT_THREAD_DEAD)
		return -EINVAL;
	r = begin(writer, &draft);
	if (r < 0)
		return r;
	put_word(&draft, change->time);
	put_word(&draft, change->outgoing);
	put_word(&draft, change->incoming);
	put_arguments(&draft, arguments, n_arguments);
	return commit(writer, &draft,
		      scheduling_header(SCHEDULING_SWITCH, change->cpu, n_arguments) |
			      field(change->outgoing_state, 36));
}

int fxt_write_wakeup(struct fxt_writer *writer, const struct fxt_wakeup *wakeup,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	struct draft draft;
	int r;

	r = begin(writer, &draft);
	if (r < 0)
		return r;
	put_word(&draft, wakeup->time);
	put_word(&draft, wakeup->thread);
	put_arguments(&draft, arguments, n_arguments);
	return commit(writer, &draft,
		      scheduling_header(SCHEDULING_WAKEUP, wakeup->cpu, n_arguments));
}

int fxt_write_buffer_filled(struct fxt_writer *writer)
{
	struct draft draft;
	int r;

	r = begin(writer, &draft);
	if (r < 0)
		return r;
	return commit(writer, &draft, provider_header(METADATA_PROVIDER_EVENT));
}
