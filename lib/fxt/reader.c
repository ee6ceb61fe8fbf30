/* SPDX-License-Identifier: MIT */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fxt/layout.h"

#define BUFFER_SIZE ((size_t)128 * 1024)

struct table_string {
	char *text;
	uint32_t size;
};

struct table_thread {
	uint64_t process, thread;
};

struct fxt_reader {
	fxt_read_fn read;
	void *userdata;
	uint64_t record_offset, next_offset;
	size_t start, end; /* the unread part of the buffer */
	uint64_t ticks_per_second;
	struct table_thread threads[MAX_THREAD_INDEX + 1];
	struct table_string strings[MAX_STRING_INDEX + 1];
	char buffer[BUFFER_SIZE];
};

/* Reading past the end gives zeros and marks the cursor, which is checked once per record. */
struct cursor {
	const char *at, *end;
	bool malformed;
};

static inline uint64_t bits(uint64_t word, unsigned first, unsigned last)
{
	return (word >> first) & (UINT64_MAX >> (63 - (last - first)));
}

static inline uint64_t load_word(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

static inline const char *take_bytes(struct cursor *cursor, size_t size)
{
	size_t padded = words_for(size) * WORD_SIZE;
	const char *bytes = cursor->at;

	if (padded > (size_t)(cursor->end - cursor->at)) {
		cursor->malformed = true;
		return NULL;
	}
	cursor->at += padded;
	return bytes;
}

static inline uint64_t take_word(struct cursor *cursor)
{
	const char *at = take_bytes(cursor, WORD_SIZE);

	return at ? load_word(at) : 0;
}

static inline uint64_t take_time(const struct fxt_reader *reader, struct cursor *cursor)
{
	uint64_t ticks = take_word(cursor);

	if (reader->ticks_per_second == NANOSECOND_TICKS)
		return ticks;
	return (unsigned __int128)ticks * NANOSECOND_TICKS / reader->ticks_per_second;
}

static inline struct fxt_string take_string(const struct fxt_reader *reader, struct cursor *cursor,
					    uint16_t ref)
{
	struct fxt_string string;

	if (ref == 0)
		return (struct fxt_string){.text = ""};
	if (ref & INLINE_STRING) {
		string = (struct fxt_string){.size = ref & MAX_STRING_INDEX};
		string.text = take_bytes(cursor, string.size);
	} else {
		string = (struct fxt_string){reader->strings[ref].text, reader->strings[ref].size,
					     ref};
	}
	if (!string.text)
		cursor->malformed = true;
	return string;
}

/* Returns whether the argument's type is a known one. */
static inline bool parse_argument(const struct fxt_reader *reader, struct cursor *cursor,
				  uint64_t header, struct fxt_argument *argument)
{
	argument->type = bits(header, 0, 3);
	argument->name = take_string(reader, cursor, bits(header, 16, 31));

	switch (argument->type) {
	case FXT_ARGUMENT_NULL:
		argument->number = 0;
		return true;
	case FXT_ARGUMENT_INT32:
		argument->integer = (int32_t)bits(header, 32, 63);
		return true;
	case FXT_ARGUMENT_UINT32:
	case FXT_ARGUMENT_BOOL:
		argument->number = bits(header, 32, 63);
		return true;
	case FXT_ARGUMENT_STRING:
		argument->string = take_string(reader, cursor, bits(header, 32, 47));
		return true;
	case FXT_ARGUMENT_INT64:
	case FXT_ARGUMENT_UINT64:
	case FXT_ARGUMENT_DOUBLE:
	case FXT_ARGUMENT_POINTER:
	case FXT_ARGUMENT_KOID:
		argument->number = take_word(cursor);
		return true;
	}
	return false;
}

static void take_arguments(const struct fxt_reader *reader, struct cursor *cursor, unsigned count,
			   struct fxt_record *record)
{
	while (count-- > 0 && !cursor->malformed) {
		uint64_t header = take_word(cursor);
		size_t words = bits(header, 4, 15);
		struct cursor body = {.at = cursor->at};

		if (words == 0 || !take_bytes(cursor, (words - 1) * WORD_SIZE)) {
			cursor->malformed = true;
			return;
		}
		body.end = cursor->at;
		if (parse_argument(reader, &body, header, &record->arguments[record->n_arguments]))
			record->n_arguments++;
		cursor->malformed = body.malformed;
	}
}

static int parse_string(struct fxt_reader *reader, struct cursor *cursor, uint64_t header,
			struct fxt_record *record)
{
	uint16_t index = bits(header, 16, 30);
	uint32_t size = bits(header, 32, 46);
	const char *text = take_bytes(cursor, size);
	char *copy;

	if (!text || index == 0)
		return 0;
	copy = realloc(reader->strings[index].text, size + 1);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, text, size);
	reader->strings[index] = (struct table_string){copy, size};
	record->type = FXT_RECORD_STRING;
	record->string = (struct fxt_string){copy, size, index};
	return 0;
}

static struct table_thread take_thread(struct cursor *cursor)
{
	struct table_thread thread;

	thread.process = take_word(cursor);
	thread.thread = take_word(cursor);
	return thread;
}

static void parse_event(const struct fxt_reader *reader, struct cursor *cursor, uint64_t header,
			struct fxt_record *record)
{
	struct fxt_event *event = &record->event;
	unsigned thread_ref = bits(header, 24, 31);
	struct table_thread thread;

	event->kind = bits(header, 16, 19);
	if (event->kind > FXT_EVENT_FLOW_END)
		return;
	record->type = FXT_RECORD_EVENT;
	event->time = take_time(reader, cursor);
	thread = thread_ref ? reader->threads[thread_ref] : take_thread(cursor);
	event->process = thread.process;
	event->thread = thread.thread;
	event->category = take_string(reader, cursor, bits(header, 32, 47));
	event->name = take_string(reader, cursor, bits(header, 48, 63));
	take_arguments(reader, cursor, bits(header, 20, 23), record);
	if (event->kind == FXT_EVENT_COMPLETE)
		event->trailer = take_time(reader, cursor);
	else
		event->trailer = has_trailer(event->kind) ? take_word(cursor) : 0;
}

static void parse_blob(const struct fxt_reader *reader, struct cursor *cursor, uint64_t header,
		       struct fxt_record *record)
{
	record->type = FXT_RECORD_BLOB;
	record->blob.kind = bits(header, 48, 55);
	record->blob.name = take_string(reader, cursor, bits(header, 16, 31));
	record->blob.size = bits(header, 32, 46);
	record->blob.data = take_bytes(cursor, record->blob.size);
}

static void parse_object(const struct fxt_reader *reader, struct cursor *cursor, uint64_t header,
			 struct fxt_record *record)
{
	record->type = FXT_RECORD_OBJECT;
	record->object.kind = bits(header, 16, 23);
	record->object.id = take_word(cursor);
	record->object.name = take_string(reader, cursor, bits(header, 24, 39));
	take_arguments(reader, cursor, bits(header, 40, 43), record);
}

static void parse_scheduling(const struct fxt_reader *reader, struct cursor *cursor,
			     uint64_t header, struct fxt_record *record)
{
	switch (bits(header, 60, 63)) {
	case SCHEDULING_SWITCH:
		record->type = FXT_RECORD_SWITCH;
		record->change.cpu = bits(header, 20, 35);
		record->change.outgoing_state = bits(header, 36, 39);
		record->change.time = take_time(reader, cursor);
		record->change.outgoing = take_word(cursor);
		record->change.incoming = take_word(cursor);
		break;
	case SCHEDULING_WAKEUP:
		record->type = FXT_RECORD_WAKEUP;
		record->wakeup.cpu = bits(header, 20, 35);
		record->wakeup.time = take_time(reader, cursor);
		record->wakeup.thread = take_word(cursor);
		break;
	default:
		return;
	}
	take_arguments(reader, cursor, bits(header, 16, 19), record);
}

static int parse_record(struct fxt_reader *reader, struct cursor *cursor, struct fxt_record *record)
{
	uint64_t header = take_word(cursor);
	int r = 0;

	switch (bits(header, 0, 3)) {
	case RECORD_INITIALIZATION: {
		uint64_t rate = take_word(cursor);

		if (rate == 0)
			return -EBADMSG;
		reader->ticks_per_second = rate;
		break;
	}
	case RECORD_STRING:
		r = parse_string(reader, cursor, header, record);
		break;
	case RECORD_THREAD:
		reader->threads[bits(header, 16, 23)] = take_thread(cursor);
		break;
	case RECORD_EVENT:
		parse_event(reader, cursor, header, record);
		break;
	case RECORD_BLOB:
		parse_blob(reader, cursor, header, record);
		break;
	case RECORD_KERNEL_OBJECT:
		parse_object(reader, cursor, header, record);
		break;
	case RECORD_SCHEDULING:
		parse_scheduling(reader, cursor, header, record);
		break;
	default:
		break;
	}
	return cursor->malformed ? -EBADMSG : r;
}

static inline size_t buffered(const struct fxt_reader *reader)
{
	return reader->end - reader->start;
}

static inline uint64_t record_size(uint64_t header)
{
	return WORD_SIZE * bits(header, 4, bits(header, 0, 3) == RECORD_LARGE ? 35 : 15);
}

/* Returns 1 once size bytes are buffered, or 0 if the input ends first. */
static int fill(struct fxt_reader *reader, size_t size)
{
	while (buffered(reader) < size) {
		ssize_t n;

		memmove(reader->buffer, reader->buffer + reader->start, buffered(reader));
		reader->end -= reader->start;
		reader->start = 0;
		n = reader->read(reader->userdata, reader->buffer + reader->end,
				 BUFFER_SIZE - reader->end);
		if (n <= 0)
			return (int)n;
		reader->end += n;
	}
	return 1;
}

static int skip(struct fxt_reader *reader, uint64_t size)
{
	while (size > buffered(reader)) {
		int r;

		size -= buffered(reader);
		reader->start = reader->end;
		r = fill(reader, 1);
		if (r <= 0)
			return r < 0 ? r : -ENODATA;
	}
	reader->start += size;
	return 1;
}

int fxt_reader_new(fxt_read_fn read, void *userdata, struct fxt_reader **ret)
{
	struct fxt_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->read = read;
	reader->userdata = userdata;
	reader->ticks_per_second = NANOSECOND_TICKS;
	*ret = reader;
	return 0;
}

void fxt_reader_free(struct fxt_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i <= MAX_STRING_INDEX; i++)
		free(reader->strings[i].text);
	free(reader);
}

int fxt_reader_next(struct fxt_reader *reader, struct fxt_record *ret)
{
	bool first = reader->next_offset == 0;
	struct cursor cursor;
	uint64_t header, size;
	int r;

	reader->record_offset = reader->next_offset;
	r = fill(reader, WORD_SIZE);
	if (r < 0)
		return r;
	if (r == 0 && first)
		return -EMEDIUMTYPE;
	if (r == 0)
		return buffered(reader) > 0 ? -ENODATA : 0;

	header = load_word(reader->buffer + reader->start);
	if (first && header != MAGIC)
		return -EMEDIUMTYPE;
	size = record_size(header);
	if (size == 0)
		return -EBADMSG;

	ret->type = FXT_RECORD_OTHER;
	ret->n_arguments = 0;
	if (bits(header, 0, 3) == RECORD_LARGE) {
		reader->next_offset += size;
		return skip(reader, size);
	}

	r = fill(reader, size);
	if (r <= 0)
		return r < 0 ? r : -ENODATA;
	cursor = (struct cursor){.at = reader->buffer + reader->start};
	cursor.end = cursor.at + size;
	r = parse_record(reader, &cursor, ret);
	if (r < 0)
		return r;
	reader->start += size;
	reader->next_offset += size;
	return 1;
}

bool fxt_reader_ready(const struct fxt_reader *reader)
{
	return buffered(reader) >= WORD_SIZE &&
	       buffered(reader) >= record_size(load_word(reader->buffer + reader->start));
}

uint64_t fxt_reader_offset(const struct fxt_reader *reader)
{
	return reader->record_offset;
}
