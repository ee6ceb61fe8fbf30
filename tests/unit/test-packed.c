/* SPDX-License-Identifier: MIT */

/* What the packed format has beyond the round trips in test-kinds.c and test-codec.c. */

#include <sys/mman.h>
#include <zlib.h>

#include "model/header.h"
#include "stream/validate.h"
#include "tests/unit/world.h"

#define WALL_OFFSET (20000 * NS_PER_DAY)
/* From docs/packed-format.md. */
#define VERSION_AT 4
#define HEADER_CHECKSUM_AT 40

/* One file, which is flushed after each so many events. */
static void pack(const struct event_batch *stream, size_t flush_every, struct buffer *out)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, 0);
	CLEANUP(file_writer_free) struct file_writer *writer = writer_into(&packed_codec, out);

	ck_ok(file_writer_write(writer,
				&(struct event){1, EVENT_CLOCK, .wall_time = WALL_OFFSET + 1}, 1));
	ck_ok(file_writer_open(writer, 1, header));
	for (size_t done = 0; done < stream->count; done += flush_every) {
		ck_ok(file_writer_write(writer, stream->events + done,
					MIN(flush_every, stream->count - done)));
		ck_ok(file_writer_flush(writer));
	}
	ck_ok(file_writer_close(writer, stream->events[stream->count - 1].time, true));
}

/* Fails unless what can be read is how the whole begins. Returns how much of that it is. */
static size_t read_beginning(struct buffer *file, const struct buffer *whole, int *ret_error)
{
	CLEANUP(event_batch_done) struct event_batch decoded = {};
	CLEANUP(buffer_done) struct buffer text = {};

	*ret_error = decode(file, event_batch_append, &decoded);
	spell(&decoded, &text);
	if (text.size > whole->size ||
	    (text.size > 0 && memcmp(text.data, whole->data, text.size) != 0))
		ck_abort_msg("a damaged file has given events that were never written");
	return text.size;
}

TEST(every_flipped_bit_and_every_cut_is_found_and_what_comes_before_is_kept)
{
	CLEANUP(buffer_done) struct buffer file = {}, whole = {};
	struct world world = {};
	size_t size, kept = 0, n_steps = 0;
	int error;

	make_schedule(&world, 500);
	pack(&world.stream, 50, &file);
	spell(&world.stream, &whole);
	event_batch_done(&world.stream);
	ck_assert_uint_eq(read_beginning(&file, &whole, &error), whole.size);
	ck_assert_int_eq(error, 0);

	for (size_t at = 0; at < file.size; at++) {
		char flip = (char)(1 << random_below(8));

		file.data[at] = (char)(file.data[at] ^ flip);
		read_beginning(&file, &whole, &error);
		if (error != (at < VERSION_AT ? ERROR_NOT_A_TRACE : ERROR_CORRUPT))
			ck_abort_msg("a flip in byte %zu gives %d", at, error);
		file.data[at] = (char)(file.data[at] ^ flip);
	}
	for (size = file.size, file.size = VERSION_AT; file.size < size; file.size++) {
		size_t read = read_beginning(&file, &whole, &error);

		if (error != ERROR_CUT_OFF || read < kept)
			ck_abort_msg("a cut at byte %zu gives %d", file.size, error);
		n_steps += read > kept;
		kept = read;
	}
	ck_assert_uint_eq(kept, whole.size);
	ck_assert_uint_gt(n_steps, 5);
}

TEST(a_newer_packed_version_is_refused)
{
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {};
	uint32_t checksum;

	make_schedule(&world, 100);
	pack(&world.stream, 1000, &file);
	event_batch_done(&world.stream);
	file.data[VERSION_AT]++;
	checksum = htole32(crc32_z(0, (const uint8_t *)file.data, HEADER_CHECKSUM_AT));
	memcpy(file.data + HEADER_CHECKSUM_AT, &checksum, sizeof(checksum));
	ck_assert_int_eq(decode(&file, event_batch_append, NULL), ERROR_NEWER_FORMAT);
}

TEST(a_reader_that_skips_gets_all_from_its_time_on_and_little_before)
{
	CLEANUP(buffer_done) struct buffer file = {}, whole = {};
	CLEANUP(close) int fd = memfd_create("trace", MFD_CLOEXEC);
	struct world world = {.max_step = 1U << 30};

	make_schedule(&world, 600000);
	pack(&world.stream, 100000, &file);
	spell(&world.stream, &whole);
	event_batch_done(&world.stream);
	ck_assert_uint_gt(file.size, 3 * MIB);
	ck_assert_int_eq(write(fd, file.data, file.size), file.size);

	for (uint64_t tenths = 5; tenths < 10; tenths += 4) {
		CLEANUP(event_batch_done) struct event_batch rest = {};
		CLEANUP(validator_free)
		struct validator *validator = validator_new(event_batch_append, &rest);
		CLEANUP(buffer_done) struct buffer text = {};
		uint64_t since = world.time / 10 * tenths;
		struct trace_outcome outcome;

		lseek(fd, 0, SEEK_SET);
		trace_skip_to(fd, since + WALL_OFFSET);
		ck_assert_uint_gt(lseek(fd, 0, SEEK_CUR) + MIB * 5 / 4, file.size / 10 * tenths);
		ck_ok(trace_read(read_from_fd, &fd, validator_write, validator, &outcome));
		ck_assert(outcome.error == 0 && outcome.complete);
		ck_assert(rest.events[0].kind == EVENT_FILE_BEGIN && rest.events[0].time < since);
		spell(&rest, &text);
		ck_assert(memcmp(text.data, whole.data + whole.size - text.size, text.size) == 0);
	}
}
