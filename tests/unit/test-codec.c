/* SPDX-License-Identifier: MIT */

#include "analysis/contents.h"

#include "model/header.h"
#include "stream/handoff.h"
#include "stream/pipeline.h"

#include "tests/unit/world.h"

TEST(decoding_returns_the_stream_however_it_was_cut_into_files)
{
	static const unsigned file_events[] = {100000, 500, 20};
	CLEANUP(buffer_done) struct buffer expected = {};
	struct world world = {};

	make_schedule(&world, 5000);
	spell(&world.stream, &expected);
	ck_assert_uint_gt(expected.size, 100000);
	for (size_t i = 0; i < 2 * ELEMENTS(file_events); i++) {
		CLEANUP(buffer_done) struct buffer file = {}, actual = {};
		CLEANUP(event_batch_done) struct event_batch decoded = {};

		encode(i % 2 ? &packed_codec : &fxt_codec, &world.stream, file_events[i / 2],
		       &file);
		ck_assert_int_eq(decode(&file, event_batch_append, &decoded), 0);
		spell(&decoded, &actual);
		ck_assert(actual.size == expected.size && strcmp(actual.data, expected.data) == 0);
		check_seams(&decoded);
	}
	event_batch_done(&world.stream);
}

TEST(a_file_opens_with_who_is_waiting_and_which_gaps_are_open)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, 0);
	CLEANUP(event_batch_done) struct event_batch decoded = {};
	CLEANUP(contents_free) struct contents *contents = contents_new();
	CLEANUP(buffer_done) struct buffer file = {};
	CLEANUP(file_writer_free) struct file_writer *writer = writer_into(&fxt_codec, &file);
	struct world world = {.time = 1};
	const struct event *e;

	give_birth(&world, 7);
	give_birth(&world, 8);
	add(&world, (struct event){.kind = EVENT_GAP, .cpu = 3, .reason = LOSS_RING});
	add(&world, (struct event){.kind = EVENT_WAKEUP, .cpu = 1, .wakeup = {.tid = 7}});
	add(&world, (struct event){.kind = EVENT_MIGRATION, .cpu = 2, .migration = {7, 1}});
	ck_ok(file_writer_write(writer, world.stream.events, world.stream.count));
	ck_ok(file_writer_open(writer, 100000, header));
	ck_ok(file_writer_close(writer, 200000, true));
	event_batch_done(&world.stream);

	ck_assert_int_eq(decode(&file, event_batch_append, &decoded), 0);
	ck_assert_uint_eq(decoded.count, 6);
	e = &decoded.events[3];
	ck_assert(e->kind == EVENT_WAKEUP && e->synthetic && e->wakeup.tid == 7 && e->cpu == 2);
	ck_ok(contents_add(contents, decoded.events, decoded.count));
	ck_assert(contents->threads == 1 && contents->counts.of[COUNTS_WAKEUPS] == 0 &&
		  contents->n_gaps == 1);
	ck_assert(contents->gaps[0].cpu == 3 &&
		  contents->gaps[0].end - contents->gaps[0].start == 100000);
}

TEST(a_newer_format_is_refused)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, 0);
	CLEANUP(buffer_done) struct buffer file = {};
	CLEANUP(file_writer_free) struct file_writer *writer = writer_into(&fxt_codec, &file);

	json_set_number(header, "format_version", FORMAT_VERSION + 1);
	ck_ok(file_writer_open(writer, 1, header));
	ck_ok(file_writer_close(writer, 2, true));
	ck_assert_int_eq(decode(&file, event_batch_append, NULL), ERROR_NEWER_FORMAT);
}

TEST(damage_gives_an_error_or_is_repaired)
{
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {};
	size_t whole;
	int refused = 0;

	make_schedule(&world, 200);
	encode(&fxt_codec, &world.stream, 1000, &file);
	event_batch_done(&world.stream);
	for (int round = 0; file.data && round < 1000; round++) {
		CLEANUP(event_batch_done) struct event_batch joined = {};
		CLEANUP(pipeline_done) struct pipeline pipeline = {};
		struct trace_outcome outcome;
		size_t at = random_below(file.size);
		char flip = (char)(1 << random_below(8));

		file.data[at] = (char)(file.data[at] ^ flip);
		file.read = 0;
		ck_ok(pipeline_init(&pipeline, NULL, event_batch_append, &joined));
		ck_ok(trace_read(buffer_read, &file, pipeline_write, &pipeline, &outcome)
			      ?: pipeline_finish(&pipeline));
		check_promises(&joined);
		refused += outcome.error < 0;
		file.data[at] = (char)(file.data[at] ^ flip);
	}
	ck_assert_int_gt(refused, 100);

	for (whole = file.size, file.size = 8; file.size < whole; file.size += 97) {
		CLEANUP(contents_free) struct contents *contents = contents_new();
		int r = decode(&file, contents_add, contents);

		ck_assert(r == ERROR_CUT_OFF || (r == ERROR_NO_HEADER && !contents->header));
	}
}

TEST(a_handoff_passes_on_the_whole_stream_in_order)
{
	CLEANUP(event_batch_done) struct event_batch received = {};
	struct handoff *handoff;
	struct world world = {};

	make_schedule(&world, 50000);
	ck_ok(handoff_new(event_batch_append, &received, &handoff));
	for (size_t done = 0, count; done < world.stream.count; done += count) {
		count = random_below(3000);
		count = MIN(count, world.stream.count - done);
		ck_ok(handoff_write(handoff, world.stream.events + done, count));
	}
	ck_assert_int_eq(handoff_finish(handoff), 0);
	ck_assert_uint_eq(received.count, world.stream.count);
	ck_assert_mem_eq(received.events, world.stream.events,
			 received.count * sizeof(struct event));
	event_batch_done(&world.stream);
}

static int refuse(void *userdata, const struct event *events, size_t count)
{
	++*(int *)userdata;
	return -EPIPE;
}

TEST(a_handoff_stops_at_the_sinks_first_error)
{
	static const struct event events[1000];
	struct handoff *handoff;
	int calls = 0, r = 0;

	ck_ok(handoff_new(refuse, &calls, &handoff));
	for (int i = 0; i < 1000 && r == 0; i++)
		r = handoff_write(handoff, events, ELEMENTS(events));
	ck_assert_int_eq(r, -EPIPE);
	ck_assert_int_eq(handoff_finish(handoff), -EPIPE);
	ck_assert_int_eq(calls, 1);
}
