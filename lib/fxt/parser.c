/* SPDX-License-Identifier: MIT */

#include "fxt/parser.h"

#include <errno.h>

/*
 * Reading past the end gives zeros and marks the cursor, which is checked once per record.
 * Whatever takes one is inlined, so that it stays in registers.
 */
struct cursor {
	const char *at, *end;
	const struct provider *provider;
	bool malformed;
};

static ALWAYS_INLINE const char *take_bytes(struct cursor *cursor, size_t size)
{
	const char *bytes = cursor->at;

	/* What is left is whole words, so the padding fits if the bytes do. */
	if (RARELY(size > (size_t)(cursor->end - cursor->at))) {
		cursor->malformed = true;
		return NULL;
	}
	cursor->at += words_for(size) * WORD_SIZE;
	return bytes;
}

static ALWAYS_INLINE uint64_t take_word(struct cursor *cursor)
{
	if (RARELY(cursor->at == cursor->end)) {
		cursor->malformed = true;
		return 0;
	}
	cursor->at += WORD_SIZE;
	return load_word(cursor->at - WORD_SIZE);
}

static ALWAYS_INLINE uint64_t take_time(struct cursor *cursor)
{
	uint64_t ticks = take_word(cursor), rate = cursor->provider->ticks_per_second;

	return RARELY(rate != NANOSECOND_TICKS) ? (unsigned __int128)ticks * NANOSECOND_TICKS / rate
						: ticks;
}

static ALWAYS_INLINE struct fxt_string take_text(struct cursor *cursor, uint32_t size)
{
	return (struct fxt_string){take_bytes(cursor, size), size};
}

static ALWAYS_INLINE struct fxt_string take_string(struct cursor *cursor, uint16_t ref)
{
	const struct provider *provider = cursor->provider;

	if (ref < provider->n_strings && provider->strings[ref].text)
		return (struct fxt_string){provider->strings[ref].text, provider->strings[ref].size,
					   ref};
	if (ref & INLINE_STRING)
		return take_text(cursor, ref & MAX_STRING_INDEX);
	cursor->malformed |= ref != 0;
	return (struct fxt_string){.text = ""};
}

static ALWAYS_INLINE void take_thread(struct cursor *cursor, uint8_t ref, uint64_t *ret_process,
				      uint64_t *ret_thread)
{
	const struct table_thread *entry = &cursor->provider->threads[ref];

	*ret_process = ref ? entry->process : take_word(cursor);
	*ret_thread = ref ? entry->thread : take_word(cursor);
	cursor->malformed |= ref && !entry->defined;
}

/* Returns whether the argument's type is a known one. Tests predict better than a jump table. */
static ALWAYS_INLINE bool take_value(struct cursor *cursor, uint64_t header,
				     struct fxt_argument *argument)
{
	const uint32_t in_word = 1U << FXT_ARGUMENT_INT64 | 1U << FXT_ARGUMENT_UINT64 |
				 1U << FXT_ARGUMENT_DOUBLE | 1U << FXT_ARGUMENT_POINTER |
				 1U << FXT_ARGUMENT_KOID;
	enum fxt_argument_type type = bits(header, 0, 3);

	if (RARELY(type > FXT_ARGUMENT_BLOB))
		return false;
	argument->type = type;
	argument->name = take_string(cursor, bits(header, 16, 31));
	if (type == FXT_ARGUMENT_INT32)
		argument->integer = (int32_t)bits(header, 32, 63);
	else if (1U << type & in_word)
		argument->number = take_word(cursor);
	else if (type == FXT_ARGUMENT_STRING)
		argument->string = take_string(cursor, bits(header, 32, 47));
	else if (type == FXT_ARGUMENT_BLOB)
		argument->bytes = (struct fxt_bytes){take_bytes(cursor, bits(header, 32, 63)),
						     bits(header, 32, 63)};
	else
		argument->number = bits(header, 32, 63);
	return true;
}

static ALWAYS_INLINE void take_arguments(struct cursor *cursor, unsigned count,
					 struct parser *parser)
{
	size_t known = 0;

	while (count-- > 0) {
		uint64_t header = take_word(cursor);
		size_t size = (bits(header, 4, 15) - 1) * WORD_SIZE;
		struct cursor body = {.at = take_bytes(cursor, size), .provider = cursor->provider};

		if (RARELY(!body.at))
			return;
		body.end = cursor->at;
		known += take_value(&body, header, &parser->arguments[known]);
		cursor->malformed |= body.malformed;
	}
	parser->record.n_arguments = known;
}

static ALWAYS_INLINE void parse_event(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_event *event = &parser->record.event;
	enum fxt_event_kind kind = bits(header, 16, 19);

	if (RARELY(kind > FXT_EVENT_FLOW_END))
		return;
	parser->record.type = FXT_RECORD_EVENT;
	event->kind = kind;
	event->time = take_time(cursor);
	take_thread(cursor, bits(header, 24, 31), &event->process, &event->thread);
	event->category = take_string(cursor, bits(header, 32, 47));
	event->name = take_string(cursor, bits(header, 48, 63));
	take_arguments(cursor, bits(header, 20, 23), parser);
	if (kind == FXT_EVENT_COMPLETE)
		event->trailer = take_time(cursor);
	else
		event->trailer = has_trailer(kind) ? take_word(cursor) : 0;
}

static ALWAYS_INLINE void parse_legacy_switch(struct parser *parser, struct cursor *cursor,
					      uint64_t header)
{
	struct fxt_switch *change = &parser->record.change;
	uint64_t process;

	parser->record.type = FXT_RECORD_SWITCH;
	change->cpu = bits(header, 16, 23);
	change->outgoing_state = bits(header, 24, 27);
	change->time = take_time(cursor);
	take_thread(cursor, bits(header, 28, 35), &process, &change->outgoing);
	take_thread(cursor, bits(header, 36, 43), &process, &change->incoming);
	parser->arguments[0] = (struct fxt_argument){
		FXT_ARGUMENT_INT32, fxt_text("incoming_weight"), .number = bits(header, 52, 59)};
	parser->arguments[1] = (struct fxt_argument){
		FXT_ARGUMENT_INT32, fxt_text("outgoing_weight"), .number = bits(header, 44, 51)};
	parser->record.n_arguments = 2;
}

static ALWAYS_INLINE void parse_scheduling(struct parser *parser, struct cursor *cursor,
					   uint64_t header)
{
	struct fxt_record *record = &parser->record;
	enum scheduling_type type = bits(header, 60, 63);

	if (type == SCHEDULING_SWITCH) {
		record->type = FXT_RECORD_SWITCH;
		record->change.cpu = bits(header, 20, 35);
		record->change.outgoing_state = bits(header, 36, 39);
		record->change.time = take_time(cursor);
		record->change.outgoing = take_word(cursor);
		record->change.incoming = take_word(cursor);
	} else if (type == SCHEDULING_WAKEUP) {
		record->type = FXT_RECORD_WAKEUP;
		record->wakeup.cpu = bits(header, 20, 35);
		record->wakeup.time = take_time(cursor);
		record->wakeup.thread = take_word(cursor);
	} else {
		if (type == SCHEDULING_LEGACY_SWITCH)
			parse_legacy_switch(parser, cursor, header);
		return;
	}
	take_arguments(cursor, bits(header, 16, 19), parser);
}

static int parse_metadata(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_record *record = &parser->record;

	record->provider = (struct fxt_provider){.id = bits(header, 20, 51), .name.text = ""};
	switch (bits(header, 16, 19)) {
	case METADATA_PROVIDER_INFO:
		record->type = FXT_RECORD_PROVIDER_INFO;
		record->provider.name = take_text(cursor, bits(header, 52, 59));
		return providers_select(&parser->providers, record->provider.id, true);
	case METADATA_PROVIDER_SECTION:
		record->type = FXT_RECORD_PROVIDER_SECTION;
		return providers_select(&parser->providers, record->provider.id, false);
	case METADATA_PROVIDER_EVENT:
		record->type = FXT_RECORD_PROVIDER_EVENT;
		record->provider.event = bits(header, 52, 55);
		return 0;
	default:
		record->type = header == MAGIC ? FXT_RECORD_MAGIC : FXT_RECORD_UNKNOWN;
		return 0;
	}
}

static int parse_tick_rate(struct parser *parser, struct cursor *cursor)
{
	parser->record.type = FXT_RECORD_TICK_RATE;
	parser->record.ticks_per_second = take_word(cursor);
	if (parser->record.ticks_per_second == 0)
		return -EBADMSG;
	parser->providers.current->ticks_per_second = parser->record.ticks_per_second;
	return 0;
}

static int parse_string(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_string *string = &parser->record.string;

	*string = take_text(cursor, bits(header, 32, 46));
	string->index = bits(header, 16, 30);
	if (!string->text || string->index == 0)
		return 0;
	parser->record.type = FXT_RECORD_STRING;
	return providers_define_string(&parser->providers, string->index, string->text,
				       string->size);
}

static void parse_thread(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_thread *thread = &parser->record.thread;

	parser->record.type = FXT_RECORD_THREAD;
	thread->index = bits(header, 16, 23);
	take_thread(cursor, 0, &thread->process, &thread->thread);
	parser->providers.current->threads[thread->index] =
		(struct table_thread){thread->process, thread->thread, true};
}

static void parse_blob(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_blob *blob = &parser->record.blob;

	parser->record.type = FXT_RECORD_BLOB;
	blob->kind = bits(header, 48, 55);
	blob->name = take_string(cursor, bits(header, 16, 31));
	blob->size = bits(header, 32, 46);
	blob->data = take_bytes(cursor, blob->size);
}

static void parse_large_blob(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_large_blob *blob = &parser->record.large_blob;
	uint64_t format;

	if (bits(header, 36, 39) != LARGE_BLOB || bits(header, 40, 43) > BLOB_WITHOUT_METADATA)
		return;
	parser->record.type = FXT_RECORD_LARGE_BLOB;
	*blob = (struct fxt_large_blob){.has_metadata = bits(header, 40, 43) == BLOB_WITH_METADATA};
	format = take_word(cursor);
	blob->category = take_string(cursor, bits(format, 0, 15));
	blob->name = take_string(cursor, bits(format, 16, 31));
	if (blob->has_metadata) {
		blob->time = take_time(cursor);
		take_thread(cursor, bits(format, 36, 43), &blob->process, &blob->thread);
		take_arguments(cursor, bits(format, 32, 35), parser);
	}
	blob->size = take_word(cursor);
	blob->data = take_bytes(cursor, blob->size);
}

static void parse_object(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_record *record = &parser->record;
	uint8_t detail = bits(header, 16, 23);
	uint64_t thread;

	if (bits(header, 0, 3) == RECORD_KERNEL_OBJECT) {
		record->type = FXT_RECORD_OBJECT;
		record->object.kind = detail;
		record->object.id = take_word(cursor);
		record->object.name = take_string(cursor, bits(header, 24, 39));
	} else {
		record->type = FXT_RECORD_USERSPACE_OBJECT;
		record->userspace_object.pointer = take_word(cursor);
		if (detail)
			take_thread(cursor, detail, &record->userspace_object.process, &thread);
		else
			record->userspace_object.process = take_word(cursor);
		record->userspace_object.name = take_string(cursor, bits(header, 24, 39));
	}
	take_arguments(cursor, bits(header, 40, 43), parser);
}

static void parse_log(struct parser *parser, struct cursor *cursor, uint64_t header)
{
	struct fxt_log *log = &parser->record.log;

	parser->record.type = FXT_RECORD_LOG;
	log->time = take_time(cursor);
	take_thread(cursor, bits(header, 32, 39), &log->process, &log->thread);
	log->message = take_text(cursor, bits(header, 16, 30));
}

static __attribute__((noinline)) int parse_uncommon(struct parser *parser, const char *start,
						    size_t size)
{
	struct cursor cursor = {start + WORD_SIZE, start + size, parser->providers.current};
	uint64_t header = load_word(start);
	int r = 0;

	switch (bits(header, 0, 3)) {
	case RECORD_METADATA:
		r = parse_metadata(parser, &cursor, header);
		break;
	case RECORD_INITIALIZATION:
		r = parse_tick_rate(parser, &cursor);
		break;
	case RECORD_STRING:
		r = parse_string(parser, &cursor, header);
		break;
	case RECORD_THREAD:
		parse_thread(parser, &cursor, header);
		break;
	case RECORD_BLOB:
		parse_blob(parser, &cursor, header);
		break;
	case RECORD_USERSPACE_OBJECT:
	case RECORD_KERNEL_OBJECT:
		parse_object(parser, &cursor, header);
		break;
	case RECORD_LOG:
		parse_log(parser, &cursor, header);
		break;
	case RECORD_LARGE:
		parse_large_blob(parser, &cursor, header);
		break;
	default:
		break;
	}
	return cursor.malformed ? -EBADMSG : r ?: 1;
}

int parse_record(struct parser *parser, const char *start, size_t size)
{
	struct cursor cursor = {start + WORD_SIZE, start + size, parser->providers.current};
	uint64_t header = load_word(start);

	parser->record.type = FXT_RECORD_UNKNOWN;
	parser->record.n_arguments = 0;
	if (bits(header, 0, 3) == RECORD_SCHEDULING)
		parse_scheduling(parser, &cursor, header);
	else if (bits(header, 0, 3) == RECORD_EVENT)
		parse_event(parser, &cursor, header);
	else
		return parse_uncommon(parser, start, size);
	return cursor.malformed ? -EBADMSG : 1;
}
