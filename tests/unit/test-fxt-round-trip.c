/* SPDX-License-Identifier: MIT */

/* Seeded random records, made once for the writer and once more to compare with the reader's. */

#include <stdint.h>

#include "fxt/fxt.h"
#include "tests/unit/unit.h"

#define N_STRINGS 50000 /* more than the table holds, as with the threads */
#define N_THREADS 400
#define MAX_TEXTS (2 * FXT_MAX_ARGUMENTS + 2)

DEFINE_CLEANUP(struct fxt_writer *, fxt_writer_free)
DEFINE_CLEANUP(struct fxt_reader *, fxt_reader_free)

struct maker {
	unsigned short seed[3];
	struct fxt_string pinned;
	size_t n_texts;
	char texts[MAX_TEXTS][1200];
	struct fxt_argument arguments[FXT_MAX_ARGUMENTS];
};

static char payload[300000];

static uint64_t below(struct maker *maker, uint64_t limit)
{
	return nrand48(maker->seed) % limit;
}

static uint64_t any(struct maker *maker)
{
	uint64_t high = (uint64_t)jrand48(maker->seed) << 32;

	return high ^ (uint32_t)jrand48(maker->seed);
}

/* The long ones differ only in the middle. */
static struct fxt_string text(struct maker *maker)
{
	char *out = maker->texts[maker->n_texts++];
	unsigned number = below(maker, below(maker, 2) ? 20 : N_STRINGS);
	int width = number % 1000 == 999 ? 1100 : (int)(number % 30);

	if (number < 2)
		return number ? maker->pinned : (struct fxt_string){};
	return (struct fxt_string){
		out, sprintf(out, "%*u%s", width, number, number % 3 ? "" : "é, and so on")};
}

static struct fxt_bytes bytes(struct maker *maker, size_t most)
{
	const char *start = payload + below(maker, 100);

	return (struct fxt_bytes){start, below(maker, most)};
}

static void add_arguments(struct maker *maker, struct fxt_record *record)
{
	record->arguments = maker->arguments;
	record->n_arguments = below(maker, below(maker, 4) ? 3 : FXT_MAX_ARGUMENTS + 1);
	for (struct fxt_argument *at = maker->arguments;
	     at < maker->arguments + record->n_arguments; at++) {
		at->type = below(maker, FXT_ARGUMENT_BLOB + 1);
		at->name = text(maker);
		at->number = at->type == FXT_ARGUMENT_NULL ? 0 : any(maker);
		if (at->type == FXT_ARGUMENT_INT32)
			at->integer = (int32_t)at->number;
		else if (at->type == FXT_ARGUMENT_UINT32 || at->type == FXT_ARGUMENT_BOOL)
			at->number &= at->type == FXT_ARGUMENT_BOOL ? 1 : UINT32_MAX;
		else if (at->type == FXT_ARGUMENT_STRING)
			at->string = text(maker);
		else if (at->type == FXT_ARGUMENT_BLOB)
			at->bytes = bytes(maker, 100);
	}
}

static struct fxt_record make(struct maker *maker)
{
	uint64_t choice = below(maker, 1000), time = any(maker), id = any(maker),
		 thread = below(maker, N_THREADS);
	struct fxt_bytes data = bytes(maker, choice == 0 ? sizeof(payload) - 100 : 200);
	struct fxt_string name = (maker->n_texts = 0, text(maker)), category = text(maker);
	enum fxt_event_kind kind = below(maker, FXT_EVENT_FLOW_END + 1);
	struct fxt_record r = {
		FXT_RECORD_EVENT,
		.event = {kind, time, thread / 4, thread, category, name,
			  kind == FXT_EVENT_COUNTER || kind > FXT_EVENT_END ? id : 0}};

	if (choice < 10)
		r = (struct fxt_record){FXT_RECORD_LARGE_BLOB,
					.large_blob = {category, name, data.data, data.size, true,
						       time, 1, thread}};
	else if (choice < 20)
		return (struct fxt_record){FXT_RECORD_LARGE_BLOB,
					   .large_blob = {category, name, data.data, data.size}};
	else if (choice < 21)
		return (struct fxt_record){FXT_RECORD_PROVIDER_INFO,
					   .provider = {thread % 3, fxt_text("another")}};
	else if (choice < 22)
		return (struct fxt_record){FXT_RECORD_PROVIDER_SECTION, .provider = {thread % 3}};
	else if (choice < 30)
		return (struct fxt_record){FXT_RECORD_PROVIDER_EVENT, .provider = {(uint32_t)id}};
	else if (choice < 100)
		return (struct fxt_record){FXT_RECORD_BLOB,
					   .blob = {1 + thread % 3, name, data.data, data.size}};
	else if (choice < 200)
		return (struct fxt_record){FXT_RECORD_LOG, .log = {time, thread / 4, thread, name}};
	else if (choice < 300)
		r = (struct fxt_record){FXT_RECORD_USERSPACE_OBJECT,
					.userspace_object = {id, thread, name}};
	else if (choice < 400)
		r = (struct fxt_record){FXT_RECORD_OBJECT, .object = {thread % 256, id, name}};
	else if (choice < 500)
		r = (struct fxt_record){FXT_RECORD_SWITCH,
					.change = {time, id, thread, (uint16_t)id, thread % 6}};
	else if (choice < 600)
		r = (struct fxt_record){FXT_RECORD_WAKEUP, .wakeup = {time, id, (uint16_t)time}};
	add_arguments(maker, &r);
	return r;
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
	return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

#define SAME(field) (a->field == b->field)
#define SAME_TEXT(field) same_bytes(a->field.text, a->field.size, b->field.text, b->field.size)
#define SAME_DATA(field) same_bytes(a->field.data, a->field.size, b->field.data, b->field.size)

static bool same_argument(const struct fxt_argument *a, const struct fxt_argument *b)
{
	return SAME(type) && SAME_TEXT(name) &&
	       (a->type == FXT_ARGUMENT_STRING ? SAME_TEXT(string)
		: a->type == FXT_ARGUMENT_BLOB ? SAME_DATA(bytes)
					       : SAME(number));
}

static bool same_record(const struct fxt_record *a, const struct fxt_record *b)
{
	if (!SAME(type) || !SAME(n_arguments))
		return false;
	for (size_t i = 0; i < a->n_arguments; i++)
		if (!same_argument(&a->arguments[i], &b->arguments[i]))
			return false;
	switch (a->type) {
	case FXT_RECORD_EVENT:
		return SAME(event.kind) && SAME(event.time) && SAME(event.process) &&
		       SAME(event.thread) && SAME_TEXT(event.category) && SAME_TEXT(event.name) &&
		       SAME(event.trailer);
	case FXT_RECORD_BLOB:
		return SAME(blob.kind) && SAME_TEXT(blob.name) && SAME_DATA(blob);
	case FXT_RECORD_LARGE_BLOB:
		return SAME_TEXT(large_blob.category) && SAME_TEXT(large_blob.name) &&
		       SAME_DATA(large_blob) && SAME(large_blob.has_metadata) &&
		       SAME(large_blob.time) && SAME(large_blob.process) && SAME(large_blob.thread);
	case FXT_RECORD_USERSPACE_OBJECT:
		return SAME(userspace_object.pointer) && SAME(userspace_object.process) &&
		       SAME_TEXT(userspace_object.name);
	case FXT_RECORD_OBJECT:
		return SAME(object.kind) && SAME(object.id) && SAME_TEXT(object.name);
	case FXT_RECORD_SWITCH:
		return SAME(change.time) && SAME(change.outgoing) && SAME(change.incoming) &&
		       SAME(change.cpu) && SAME(change.outgoing_state);
	case FXT_RECORD_WAKEUP:
		return SAME(wakeup.time) && SAME(wakeup.thread) && SAME(wakeup.cpu);
	case FXT_RECORD_LOG:
		return SAME(log.time) && SAME(log.process) && SAME(log.thread) &&
		       SAME_TEXT(log.message);
	default:
		return SAME(provider.id) && SAME_TEXT(provider.name) && SAME(provider.event);
	}
}

static const struct fxt_record *next_of_substance(struct fxt_reader *reader,
						  unsigned *highest_index)
{
	const struct fxt_record *record;
	int r;

	while ((r = fxt_reader_next(reader, &record)) > 0) {
		if (record->type == FXT_RECORD_STRING)
			*highest_index = MAX(*highest_index, record->string.index);
		else if (record->type != FXT_RECORD_THREAD &&
			 record->type != FXT_RECORD_TICK_RATE && record->type != FXT_RECORD_MAGIC)
			return record;
	}
	ck_assert_int_eq(r, 0);
	return NULL;
}

static void expect_records(struct fxt_reader *reader, struct maker maker, unsigned count)
{
	unsigned highest_index = 0;

	next_of_substance(reader, &highest_index);
	next_of_substance(reader, &highest_index);
	for (unsigned i = 0; i < count; i++) {
		const struct fxt_record expected = make(&maker),
					*actual = next_of_substance(reader, &highest_index);

		if (!actual || !same_record(&expected, actual))
			ck_abort_msg("record %u, of type %d, differs", i, expected.type);
		if (expected.type == FXT_RECORD_PROVIDER_INFO)
			next_of_substance(reader, &highest_index);
	}
	ck_assert_ptr_null(next_of_substance(reader, &highest_index));
	ck_assert_uint_eq(highest_index, 32767);
}

TEST(any_records_come_back_as_they_were_written)
{
	const unsigned count = 100000;

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = (char)random_below(256);
	for (unsigned short seed = 1; seed <= 3; seed++) {
		CLEANUP(fxt_reader_free) struct fxt_reader *in_place = NULL, *streaming = NULL;
		CLEANUP(fxt_writer_free) struct fxt_writer *writer = NULL;
		struct maker start = {{seed}}, maker;
		struct fxt_bytes written;
		struct buffer in;

		ck_ok(fxt_writer_new_memory("p", &writer));
		ck_ok(fxt_writer_pin(writer, "pinned", &start.pinned));
		maker = start;
		for (unsigned i = 0; i < count; i++) {
			struct fxt_record record = make(&maker);

			if (fxt_write_record(writer, &record) < 0)
				ck_abort_msg("record %u was refused", i);
			/* One that is refused halfway must leave no trace. */
			if (i % 100 == 0 && record.n_arguments > 0) {
				maker.arguments[0].name = fxt_text("only here");
				maker.arguments[record.n_arguments - 1].type = 13;
				ck_assert_int_eq(fxt_write_record(writer, &record), -EINVAL);
			}
		}
		ck_ok(fxt_writer_memory(writer, &written));
		in = (struct buffer){(char *)written.data, written.size,
				     .max_read = (size_t)seed * 1001};
		ck_ok(fxt_reader_new_memory(written.data, written.size, &in_place));
		ck_ok(fxt_reader_new(buffer_read, &in, &streaming));
		expect_records(in_place, start, count);
		expect_records(streaming, start, count);
	}
}

TEST(what_recurs_is_written_once)
{
	const struct fxt_argument value = {FXT_ARGUMENT_STRING, fxt_text("method"),
					   .string = fxt_text("GET")};
	const struct fxt_event event = {
		.thread = 5, .category = fxt_text("http"), .name = fxt_text("request")};
	CLEANUP(fxt_writer_free) struct fxt_writer *writer = NULL;
	uint64_t size = 0;

	ck_ok(fxt_writer_new_memory("p", &writer));
	for (int i = 0; i < 3; i++) {
		size = fxt_writer_size(writer);
		ck_ok(fxt_write_event(writer, &event, &value, 1));
	}
	ck_assert_uint_eq(fxt_writer_size(writer) - size, 3 * sizeof(uint64_t));
}
