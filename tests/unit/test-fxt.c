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
	0x2000000000910068,
	200,
	7,
	0x0000000080010038,
	'k',
	8, /* wakeup, with a koid */
	0x0000008001020037,
	7,
	't', /* thread */
	0x0001000000040054,
	300,
	6,
	7,
	350, /* complete event */
	0x0001000300010025,
	0x636261,           /* blob */
	0x0000000000130010, /* buffer filled */
};

TEST(the_writer_follows_the_specification)
{
	CLEANUP(fxt_writer_free) struct fxt_writer *writer = NULL;
	CLEANUP(buffer_done) struct buffer out = {};
	struct fxt_argument weight = {FXT_ARGUMENT_INT32, .integer = -2};
	const struct fxt_argument koid = {FXT_ARGUMENT_KOID, {"k", 1}, .number = 8};

	ck_ok(fxt_writer_new("p", buffer_write, &out, &writer));
	ck_ok(fxt_write_string(writer, "w", &weight.name));
	ck_ok(fxt_write_switch(writer, &(struct fxt_switch){100, 7, 8, 5, FXT_THREAD_BLOCKED},
			       &weight, 1));
	ck_ok(fxt_write_wakeup(writer, &(struct fxt_wakeup){200, 7, 9}, &koid, 1));
	ck_ok(fxt_write_object(writer, &(struct fxt_object){FXT_OBJECT_THREAD, 7, {"t", 1}}, NULL,
			       0));
	ck_ok(fxt_write_event(
		writer, &(struct fxt_event){FXT_EVENT_COMPLETE, 300, 6, 7, {}, weight.name, 350},
		NULL, 0));
	ck_ok(fxt_write_blob(writer, &(struct fxt_blob){FXT_BLOB_DATA, weight.name, "abc", 3}));
	ck_ok(fxt_write_buffer_filled(writer));
	ck_assert_uint_eq(fxt_writer_size(writer), sizeof(words));
	ck_ok(fxt_writer_flush(writer));
	ck_assert_mem_eq(out.data, words, sizeof(words));
}

static struct fxt_record next_of(struct fxt_reader *reader, enum fxt_record_type type)
{
	struct fxt_record record;

	do
		ck_assert_int_eq(fxt_reader_next(reader, &record), 1);
	while (record.type != type);
	return record;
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
	r = next_of(reader, FXT_RECORD_BLOB);
	ck_assert(r.blob.size == 3 && memcmp(r.blob.data, "abc", 3) == 0);
	next_of(reader, FXT_RECORD_OTHER);
	ck_assert_int_eq(fxt_reader_next(reader, &r), 0);
}

TEST(the_reader_converts_ticks_and_skips_what_it_does_not_know)
{
	const uint64_t input[] = {
		MAGIC,
		0x21,
		1000,
		0x2c,
		0, /* a record of type 12 */
		0x3f,
		0,
		0, /* a large one */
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

static void expect_refusal(const uint64_t *input, size_t size, int error, uint64_t offset)
{
	struct buffer in = {(char *)input, size};
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	struct fxt_record record;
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
	ck_assert_uint_eq(fxt_writer_size(writer), size);
}

static void check_sample(const char *samples, const char *name, unsigned strings, unsigned spans)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	CLEANUP(fxt_reader_free) struct fxt_reader *reader = NULL;
	CLEANUP(close) int fd = -1;
	struct fxt_record record;
	unsigned ends = spans;
	char path[PATH_MAX];
	int r;

	snprintf(path, sizeof(path), "%s/fxt/%s", samples, name);
	ck_ok(fd = open(path, O_RDONLY | O_CLOEXEC));
	ck_ok(decompressor_new(read_from_fd, &fd, &input));
	ck_ok(fxt_reader_new(decompressor_read, input, &reader));
	while ((r = fxt_reader_next(reader, &record)) > 0) {
		strings -= record.type == FXT_RECORD_STRING;
		spans -= record.type == FXT_RECORD_EVENT && record.event.kind == FXT_EVENT_BEGIN;
		ends -= record.type == FXT_RECORD_EVENT && record.event.kind == FXT_EVENT_END;
	}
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
