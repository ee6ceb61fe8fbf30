/* SPDX-License-Identifier: MIT */

/* The words here are worked out from the format's specification. */

#include <fcntl.h>
#include <limits.h>

#include "base/decompressor.h"
#include "fxt/fxt.h"
#include "tests/unit/unit.h"

#define MAGIC 0x0016547846040010

DEFINE_CLEANUP(struct fxt_writer *, fxt_writer_free)
DEFINE_CLEANUP(struct fxt_reader *, fxt_reader_free)

// clang-format off
static const uint64_t words[] = {
	MAGIC,
	0x0010000000110020,
	'p',                /* provider info */
	0x0000000000120010, /* provider section */
	0x21,
	1000000000, /* initialization */
	0x0000000100010022,
	'w', /* string 1 */
	0x1000003000510058,
	100,
	7,
	8,
	0xfffffffe00010011, /* switch, with an int32 */
	0x0000000100020022, 'k', /* string 2, at its first use */
	0x2000000000910058, 200, 7, 0x0000000000020028, 8, /* wakeup, with a koid */
	0x0000008001020037, 7, 't', /* thread */
	0x0000000000010033, 6, 7, /* thread 1 */
	0x0001000001040034, 300, 350, /* complete event */
	0x0000000100020039, 400, 0x6968, /* log */
	0x0000010001000056, 0xbeef, 6, 0x000000020002002a, 0x7a79, /* userspace object, with a blob */
	0x000001000000004f, 0x0000000000020001, 1, 'x', /* large blob */
	0x000000000000006f, 0x0000001100020001, 500, 0x0000000100010019, 1, 'x', /* with metadata and a bool */
	0x0001000300010025,
	0x636261,           /* blob */
	0x0000000000130010, /* buffer filled */
};
// clang-format on

TEST(the_writer_follows_the_specification)
{
	CLEANUP(fxt_writer_free) struct fxt_writer *writer = NULL;
	CLEANUP(buffer_done) struct buffer out = {};
	struct fxt_argument weight = {FXT_ARGUMENT_INT32, .integer = -2};
	const struct fxt_argument koid = {FXT_ARGUMENT_KOID, {"k", 1}, .number = 8};

	ck_ok(fxt_writer_new("p", buffer_write, &out, &writer));
	ck_ok(fxt_writer_pin(writer, "w", &weight.name));
	ck_ok(fxt_write_switch(writer, &(struct fxt_switch){100, 7, 8, 5, FXT_THREAD_BLOCKED},
			       &weight, 1));
	ck_ok(fxt_write_wakeup(writer, &(struct fxt_wakeup){200, 7, 9}, &koid, 1));
	ck_ok(fxt_write_object(writer, &(struct fxt_object){FXT_OBJECT_THREAD, 7, {"t", 1}}, NULL,
			       0));
	ck_ok(fxt_write_event(
		writer, &(struct fxt_event){FXT_EVENT_COMPLETE, 300, 6, 7, {}, weight.name, 350},
		NULL, 0));
	ck_ok(fxt_write_log(writer, &(struct fxt_log){400, 6, 7, {"hi", 2}}));
	ck_ok(fxt_write_userspace_object(
		writer, &(struct fxt_userspace_object){0xbeef, 6, weight.name},
		&(struct fxt_argument){FXT_ARGUMENT_BLOB, koid.name, .bytes = {"yz", 2}}, 1));
	ck_ok(fxt_write_large_blob(writer, &(struct fxt_large_blob){weight.name, koid.name, "x", 1},
				   NULL, 0));
	ck_ok(fxt_write_large_blob(
		writer, &(struct fxt_large_blob){weight.name, koid.name, "x", 1, true, 500, 6, 7},
		&(struct fxt_argument){FXT_ARGUMENT_BOOL, weight.name, .number = 5}, 1));
	ck_ok(fxt_write_blob(writer, &(struct fxt_blob){FXT_BLOB_DATA, weight.name, "abc", 3}));
	ck_ok(fxt_write_provider_event(writer, 1, FXT_PROVIDER_BUFFER_FILLED));
	ck_assert_uint_eq(fxt_writer_size(writer), sizeof(words));
	ck_ok(fxt_writer_flush(writer));
	ck_assert_mem_eq(out.data, words, sizeof(words));
}

static struct fxt_record next_of(struct fxt_reader *reader, enum fxt_record_type type)
{
	const struct fxt_record *record;

	do
		ck_assert_int_eq(fxt_reader_next(reader, &record), 1);
	while (record->type != type);
	return *record;
}

TEST(the_reader_follows_the_specification)
{
	struct buffer in = {(char *)words, sizeof(words), .max_read = 3};
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	struct fxt_record r;

	ck_ok(fxt_reader_new(buffer_read, &in, &reader));
	r = next_of(reader, FXT_RECORD_SWITCH);
	ck_assert(r.change.time == 100 && r.change.outgoing == 7 && r.change.incoming == 8);
	ck_assert(r.change.cpu == 5 && r.change.outgoing_state == FXT_THREAD_BLOCKED);
	ck_assert(r.n_arguments == 1 && r.arguments[0].integer == -2 &&
		  *r.arguments[0].name.text == 'w');
	r = next_of(reader, FXT_RECORD_WAKEUP);
	ck_assert(r.wakeup.cpu == 9 && r.wakeup.thread == 7 && r.arguments[0].number == 8);
	r = next_of(reader, FXT_RECORD_OBJECT);
	ck_assert(r.object.kind == FXT_OBJECT_THREAD && r.object.id == 7 &&
		  *r.object.name.text == 't');
	r = next_of(reader, FXT_RECORD_EVENT);
	ck_assert(r.event.process == 6 && r.event.trailer == 350 && r.event.category.size == 0);
	r = next_of(reader, FXT_RECORD_LOG);
	ck_assert(r.log.time == 400 && r.log.thread == 7 && r.log.message.size == 2);
	r = next_of(reader, FXT_RECORD_USERSPACE_OBJECT);
	ck_assert(r.userspace_object.pointer == 0xbeef && r.arguments[0].bytes.size == 2);
	ck_assert(!next_of(reader, FXT_RECORD_LARGE_BLOB).large_blob.has_metadata);
	r = next_of(reader, FXT_RECORD_LARGE_BLOB);
	ck_assert(r.large_blob.time == 500 && r.large_blob.process == 6 && r.n_arguments == 1);
	r = next_of(reader, FXT_RECORD_BLOB);
	ck_assert(r.blob.size == 3 && memcmp(r.blob.data, "abc", 3) == 0);
	ck_assert_uint_eq(next_of(reader, FXT_RECORD_PROVIDER_EVENT).provider.id, 1);
	ck_assert_int_eq(fxt_reader_next(reader, &(const struct fxt_record *){NULL}), 0);
}

TEST(the_reader_converts_ticks_and_skips_what_it_does_not_know)
{
	const uint64_t input[] = {
		MAGIC,
		0x21,
		1000,
		0x2c,
		0, /* a record of type 12 */
		0x100000003f,
		0,
		0, /* a large one of type 1 */
		0x2000000000020068,
		5,
		7,
		0x2e,
		0,
		0x0000000900000012, /* an argument of type 14 */
	};
	struct buffer in = {(char *)input, sizeof(input)};
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	struct fxt_record r;

	ck_ok(fxt_reader_new(buffer_read, &in, &reader));
	r = next_of(reader, FXT_RECORD_WAKEUP);
	ck_assert(r.wakeup.time == 5000000 && r.n_arguments == 1 && r.arguments[0].number == 9);
}

TEST(providers_have_their_own_tables_and_legacy_switches_are_read)
{
	// clang-format off
	const uint64_t input[] = {
		MAGIC,
		0x0000000000110010, 0x21, 1000, 0x0000000100010022, 'a', 0x0000000000010033, 1, 2, /* provider 1 */
		0x0000000000210010, 0x0000000100010022, 'b', /* provider 2 */
		0x0001000000000044, 5, 3, 4,
		0x0000000000120010, /* back to 1 */
		0x0001000001000024, 5,
		0x0140a00013070048, 6, 8, 9, /* thread 1 to an inline one, on CPU 7, priorities 10 and 20 */
	};
	// clang-format on
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	struct fxt_record r;

	ck_ok(fxt_reader_new_memory(input, sizeof(input), &reader));
	r = next_of(reader, FXT_RECORD_EVENT);
	ck_assert(r.event.time == 5 && *r.event.name.text == 'b' &&
		  fxt_reader_provider(reader) == 2);
	r = next_of(reader, FXT_RECORD_EVENT);
	ck_assert(r.event.time == 5000000 && r.event.thread == 2);
	ck_assert_ptr_eq(r.event.name.text, (const char *)&input[5]);
	r = next_of(reader, FXT_RECORD_SWITCH);
	ck_assert(r.change.cpu == 7 && r.change.outgoing == 2 && r.change.incoming == 9);
	ck_assert(r.change.outgoing_state == FXT_THREAD_BLOCKED && r.change.time == 6000000);
	ck_assert(r.arguments[0].integer == 20 && r.arguments[1].integer == 10);
}

static void expect_refusal(const uint64_t *input, size_t size, int error, uint64_t offset)
{
	struct buffer in = {(char *)input, size};
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	const struct fxt_record *record;
	int r;

	ck_ok(fxt_reader_new(buffer_read, &in, &reader));
	while ((r = fxt_reader_next(reader, &record)) > 0)
		;
	ck_assert_int_eq(r, error);
	ck_assert_uint_eq(fxt_reader_offset(reader), offset);
}

TEST(the_reader_names_the_damage_and_its_place)
{
	expect_refusal(words, 0, -EMEDIUMTYPE, 0);
	expect_refusal(words + 1, 16, -EMEDIUMTYPE, 0);
	expect_refusal(words, 12, -ENODATA, 8);
	expect_refusal(words, 16, -ENODATA, 8);
	expect_refusal((uint64_t[]){MAGIC, 0}, 16, -EBADMSG, 8);
	expect_refusal((uint64_t[]){MAGIC, 0x21, 0}, 24, -EBADMSG, 8);
	expect_refusal((uint64_t[]){MAGIC, 0x1000000000000028, 1}, 24, -EBADMSG, 8);
	expect_refusal((uint64_t[]){MAGIC, 0x0000000005020027, 1}, 24, -EBADMSG,
		       8); /* no string 5 */
}

TEST(what_cannot_be_encoded_leaves_the_output_as_it_was)
{
	static char text[FXT_MAX_STRING_SIZE + 1];
	const struct fxt_string longest = {text, FXT_MAX_STRING_SIZE},
				too_long = {text, sizeof(text)};
	const struct fxt_argument arguments[FXT_MAX_ARGUMENTS + 1] = {
		{FXT_ARGUMENT_STRING, .string = longest}};
	CLEANUP(fxt_writer_free) struct fxt_writer *writer = NULL;
	CLEANUP(buffer_done) struct buffer out = {};
	uint64_t size;

	ck_ok(fxt_writer_new("p", buffer_write, &out, &writer));
	ck_ok(fxt_write_event(writer, &(struct fxt_event){}, NULL, 0));
	size = fxt_writer_size(writer);
	ck_assert_int_eq(fxt_write_event(writer, &(struct fxt_event){.name = too_long}, NULL, 0),
			 -EMSGSIZE);
	ck_assert_int_eq(
		fxt_write_event(writer, &(struct fxt_event){.name = longest}, arguments, 1),
		-EMSGSIZE);
	ck_assert_int_eq(
		fxt_write_wakeup(writer, &(struct fxt_wakeup){}, arguments, ELEMENTS(arguments)),
		-EINVAL);
	ck_assert_int_eq(fxt_write_wakeup(writer, &(struct fxt_wakeup){},
					  &(struct fxt_argument){.type = 77}, 1),
			 -EINVAL);
	ck_assert_int_eq(fxt_write_wakeup(writer, &(struct fxt_wakeup){},
					  &(struct fxt_argument){FXT_ARGUMENT_INT32,
								 .integer = INT64_C(1) << 31},
					  1),
			 -ERANGE);
	ck_assert_int_eq(fxt_write_event(writer, &(struct fxt_event){.name = {"\xc3", 1}}, NULL, 0),
			 -EILSEQ);
	ck_assert_int_eq(fxt_write_event(writer, &(struct fxt_event){.kind = 11}, NULL, 0),
			 -EINVAL);
	ck_assert_int_eq(
		fxt_write_large_blob(writer, &(struct fxt_large_blob){.size = SIZE_MAX}, NULL, 0),
		-EMSGSIZE);
	ck_assert_int_eq(fxt_write_tick_rate(writer, 0), -EINVAL);
	ck_assert_uint_eq(fxt_writer_size(writer), size);
}

static int fail_once(void *userdata, const void *data, size_t size)
{
	return ++*(int *)userdata == 1 ? -ENOSPC : 0;
}

TEST(a_failed_output_stays_failed)
{
	struct fxt_writer *writer;
	int calls = 0;

	ck_ok(fxt_writer_new("p", fail_once, &calls, &writer));
	ck_assert_int_eq(fxt_writer_flush(writer), -ENOSPC);
	for (unsigned i = 0; i < 10000; i++)
		if (fxt_write_event(writer, &(struct fxt_event){.thread = i}, NULL, 0) != -ENOSPC)
			ck_abort();
	ck_assert_int_eq(fxt_writer_close(writer), -ENOSPC);
	ck_assert_int_eq(calls, 1);
}

static void check_sample(const char *samples, const char *name, unsigned strings, unsigned spans)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	CLEANUP(close) int fd = -1;
	const struct fxt_record *record;
	unsigned ends = spans, others[FXT_RECORD_LOG + 1] = {};
	char path[PATH_MAX];
	int r;

	snprintf(path, sizeof(path), "%s/fxt/%s", samples, name);
	ck_ok(fd = open(path, O_RDONLY | O_CLOEXEC));
	ck_ok(decompressor_new(read_from_fd, &fd, &input));
	ck_ok(fxt_reader_new(decompressor_read, input, &reader));
	while ((r = fxt_reader_next(reader, &record)) > 0) {
		others[record->type]++;
		strings -= record->type == FXT_RECORD_STRING;
		spans -= record->type == FXT_RECORD_EVENT && record->event.kind == FXT_EVENT_BEGIN;
		ends -= record->type == FXT_RECORD_EVENT && record->event.kind == FXT_EVENT_END;
	}
	ck_assert_uint_eq(others[FXT_RECORD_MAGIC] + others[FXT_RECORD_PROVIDER_INFO] +
				  others[FXT_RECORD_PROVIDER_SECTION],
			  3);
	ck_assert(others[FXT_RECORD_TICK_RATE] == 1 && others[FXT_RECORD_THREAD] == 1 &&
		  others[FXT_RECORD_OBJECT] == 2);
	ck_assert_msg(r == 0 && strings == 0 && spans == 0 && ends == 0, "%s: %d %d %d %d", name, r,
		      (int)strings, (int)spans, (int)ends);
}

TEST(files_from_another_writer_are_read)
{
	const char *samples = getenv("TRACERD_SAMPLES");

	if (!samples) {
		ck_assert_msg(strcmp(getenv("CI") ?: "", "true") != 0,
			      "CI must set TRACERD_SAMPLES");
		puts("skip files_from_another_writer_are_read: TRACERD_SAMPLES names no folder");
		return;
	}
	check_sample(samples, "richiesams-trace.fxt", 864, 17296);
	check_sample(samples, "magic-trace-ocaml-hello-world.fxt.gz", 1187, 34690);
}
