/* SPDX-License-Identifier: MIT */

#include <fcntl.h>

#include "history/history.h"

#include "tests/unit/world.h"

#define SECONDS(count) ((count)*NS_PER_SEC)
#define NOON SECONDS(1798200000)

static int open_scratch(void)
{
	return open(scratch_directory(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

TEST(only_our_own_file_names_are_listed)
{
	static const char *const names[] = {
		"tracerd-0000000010-20261225T130000Z.fxt.zst.part",
		"tracerd-0000000009-20261225T140307Z-60s.fxt",
		"tracerd-0000000009-20261225T140307Z.fxt.part",
		"tracerd-0000000009-20261225T140307Z-60s.fxt.zst.bak",
		"tracerd-0000000009-20261225T140307Z-060s.fxt",
		"tracerd-9-20261225T140307Z-60s.fxt",
		"tracerd-0000000008-20261225T140307Z-60s.fxt/inside",
		"host-20261225T140307Z.fxt",
	};
	CLEANUP(free) struct stored_file *files = NULL;
	CLEANUP(close) int fd = open_scratch();
	size_t count;

	for (size_t i = 0; i < ELEMENTS(names); i++)
		make_file("12345", "%s", names[i]);
	ck_ok(directory_list(fd, ANY_TRACES, &files, &count));
	ck_assert_uint_eq(count, 3);
	ck_assert_uint_eq(directory_drop_copies(files, count), 2);
	ck_assert(files[0].sequence == 9 && files[0].finished && files[0].size == 5);
	ck_assert(files[0].start == SECONDS(1798207387) && files[0].length == SECONDS(60));
	ck_assert(files[1].sequence == 10 && !files[1].finished);

	ck_ok(renameat(fd, names[0], fd, "tracerd-0000000010-20261225T130000Z-5s.fxt.zst"));
	ck_ok(close(directory_open_file(fd, &files[1])));
	ck_assert(files[1].finished);
}

static size_t count_where(const struct event_batch *stream, enum event_kind kind, bool synthetic)
{
	size_t count = 0;

	for (size_t i = 0; i < stream->count; i++)
		count += stream->events[i].kind == kind && stream->events[i].synthetic == synthetic;
	return count;
}

static void join(const struct event_batch *stream, unsigned file_events, struct event_batch *out)
{
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	CLEANUP(buffer_done) struct buffer files = {};

	encode(&fxt_codec, stream, file_events, &files);
	ck_ok(joiner_new(event_batch_append, out, &joiner));
	ck_assert_int_eq(decode(&files, joiner_write, joiner), 0);
	ck_ok(joiner_finish(joiner));
	check_promises(out);
}

static void check_same_spelling(const struct event_batch *actual,
				const struct event_batch *expected)
{
	CLEANUP(buffer_done) struct buffer a = {}, b = {};

	spell(actual, &a);
	spell(expected, &b);
	ck_assert(a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0));
}

TEST(joining_leaves_no_trace_of_the_seams)
{
	static const unsigned file_events[] = {500, 20, 2};
	struct world world = {};

	add(&world, (struct event){.kind = EVENT_GAP, .cpu = N_CPUS, .reason = LOSS_RING});
	make_schedule(&world, 5000);

	for (size_t i = 0; i < ELEMENTS(file_events); i++) {
		CLEANUP(event_batch_done) struct event_batch joined = {};

		join(&world.stream, file_events[i], &joined);
		check_same_spelling(&joined, &world.stream);
		ck_assert_uint_eq(count_where(&joined, EVENT_SWITCH, true), 0);
		ck_assert_uint_eq(count_where(&joined, EVENT_WAKEUP, true), 0);
		ck_assert_uint_eq(count_where(&joined, EVENT_GAP, false), 1);
		ck_assert_uint_eq(count_where(&joined, EVENT_FILE_BEGIN, false), 1);
	}
	event_batch_done(&world.stream);
}

/* Stores the stream's events from start to end, in seconds, when noon is the wall time of 0. */
static void store(const struct event_batch *stream, const char *boot, uint64_t noon, unsigned start,
		  unsigned end)
{
	static uint64_t sequence;
	struct stored_file file = {.sequence = ++sequence,
				   .start = noon + SECONDS(start),
				   .length = SECONDS(end - start),
				   .finished = true};
	const struct event clock = {
		.time = SECONDS(start), .kind = EVENT_CLOCK, .wall_time = file.start};
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, file.start);
	CLEANUP(file_writer_free) struct file_writer *writer = NULL;
	CLEANUP(close) int directory = open_scratch();
	CLEANUP(close)
	int fd = openat(directory, stored_name_for(&file).text, O_WRONLY | O_CREAT | O_CLOEXEC,
			0600);
	const struct event *event = stream->events, *last = event + stream->count;

	json_set_text(header, "boot_id", boot);
	ck_ok(file_writer_new(fxt_codec.format, &(struct file_target){write_to_fd, &fd}, &writer));
	for (; event < last && event->time < SECONDS(start); event++)
		file_writer_write(writer, event, 1);
	file_writer_write(writer, &clock, 1);
	ck_ok(file_writer_open(writer, SECONDS(start), header));
	for (; event < last && event->time < SECONDS(end); event++)
		file_writer_write(writer, event, 1);
	ck_ok(file_writer_close(writer, SECONDS(end), true));
}

static int refuse_trouble(void *userdata, const struct stored_file *file,
			  const struct trace_outcome *outcome)
{
	return outcome->error;
}

static const struct coverage *read_opened(struct history *history, struct event_batch *out)
{
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	struct window window = history_window(history);
	static struct coverage coverage;

	event_batch_clear(out);
	ck_ok(pipeline_init(&pipeline, history_range(history), event_batch_append, out));
	ck_ok(history_read(history, &pipeline, refuse_trouble, NULL) ?: pipeline_finish(&pipeline));
	check_promises(out);
	coverage = pipeline.coverage;
	coverage_finish(&coverage, window.since, window.until);
	return &coverage;
}

static const struct coverage *cut(struct window window, struct event_batch *out)
{
	CLEANUP(history_free) struct history *history = NULL;
	CLEANUP(close) int fd = open_scratch();

	ck_ok(history_open(fd, &window, NULL, &history));
	return read_opened(history, out);
}

/* With every description, so that the names can be compared too. */
static void check_holds(const struct event_batch *actual, const struct event_batch *stream,
			uint64_t since, uint64_t until)
{
	CLEANUP(event_batch_done) struct event_batch expected = {};

	for (const struct event *e = stream->events; e < stream->events + stream->count; e++)
		if (e->kind == EVENT_THREAD || (e->time >= since && e->time < until))
			event_batch_add(&expected, e);
	check_same_spelling(actual, &expected);
}

/* For each thread, 1 + its CPU if it is running, and the negative of that if it is waiting. */
static void whereabouts(const struct event_batch *stream, uint64_t before, int places[N_THREADS])
{
	for (const struct event *e = stream->events;
	     e->time < before || e->synthetic || !event_is_occurrence(e); e++) {
		if (e->kind == EVENT_SWITCH) {
			places[e->change.prev] =
				thread_state_is_runnable(e->change.prev_state) ? -1 - e->cpu : 0;
			places[e->change.next] = 1 + e->cpu;
		} else if (e->kind == EVENT_WAKEUP || e->kind == EVENT_MIGRATION) {
			places[e->wakeup.tid] = -1 - e->cpu;
		}
	}
	places[0] = 0;
}

static void make_a_minute(struct world *world)
{
	world->max_step = 20 * NS_PER_MS;
	while (world->time < SECONDS(61))
		make_schedule(world, 100);
}

TEST(any_window_holds_its_events_and_how_things_stood)
{
	CLEANUP(event_batch_done) struct event_batch out = {};
	struct world world = {};

	make_a_minute(&world);
	for (unsigned start = 0; start < 60; start += 6)
		store(&world.stream, "a", NOON, start, start + 6);
	for (int round = 0; round < 100; round++) {
		/* Some edges fall on an event, and some on a seam. */
		uint64_t since = round % 3
					 ? world.stream.events[random_below(3000)].time + round % 2
					 : SECONDS(random_below(40));
		uint64_t until =
			since + (round % 5 ? (500 + random_below(15000)) * NS_PER_MS : SECONDS(6));
		const struct coverage *coverage =
			cut((struct window){NOON + since, NOON + until}, &out);
		int expected[N_THREADS] = {}, actual[N_THREADS] = {};

		check_holds(&out, &world.stream, since, until);
		ck_assert(out.events[0].time == since && out.events[out.count - 1].time == until);
		ck_assert(coverage->n_holes == 0 && count_where(&out, EVENT_GAP, false) == 0);
		whereabouts(&world.stream, since, expected);
		whereabouts(&out, since, actual);
		ck_assert(memcmp(actual, expected, sizeof(actual)) == 0);
	}
	event_batch_done(&world.stream);
}

static void check_hole(const struct hole *hole, unsigned since, unsigned until,
		       enum loss_reason reason)
{
	ck_assert_uint_eq(hole->since, NOON + SECONDS(since));
	ck_assert_uint_eq(hole->until, NOON + SECONDS(until));
	ck_assert_int_eq(hole->reason, reason);
}

TEST(what_is_missing_is_named_and_a_reboot_keeps_its_length)
{
	CLEANUP(event_batch_done) struct event_batch out = {};
	const struct coverage *coverage;
	struct world world = {};

	make_a_minute(&world);
	store(&world.stream, "a", NOON, 10, 20);
	store(&world.stream, "a", NOON, 30, 40);
	store(&world.stream, "b", NOON + SECONDS(100), 5, 15);

	coverage = cut((struct window){NOON, NOON + SECONDS(200)}, &out);
	ck_assert_uint_eq(coverage->n_holes, 4);
	check_hole(&coverage->holes[0], 0, 10, LOSS_UNRECORDED);
	check_hole(&coverage->holes[1], 20, 30, LOSS_UNRECORDED);
	check_hole(&coverage->holes[2], 40, 105, LOSS_REBOOT);
	check_hole(&coverage->holes[3], 115, 200, LOSS_UNRECORDED);
	ck_assert_uint_eq(out.events[out.count - 1].time, SECONDS(115));

	/* Within one boot, times stay its own. */
	ck_assert(cut((struct window){NOON + SECONDS(41), NOON + SECONDS(110)}, &out)->n_holes ==
		  1);
	check_holds(&out, &world.stream, SECONDS(5), SECONDS(10));
	ck_assert(!cut((struct window){NOON + SECONDS(21), NOON + SECONDS(29)}, &out)->any);
	ck_assert_uint_eq(out.count, 0);
	ck_assert_uint_eq(cut((struct window){.last = SECONDS(80)}, &out)->earliest,
			  NOON + SECONDS(35));
	event_batch_done(&world.stream);
}

TEST(a_time_is_what_the_clock_showed_and_the_last_seconds_are_what_passed)
{
	CLEANUP(event_batch_done) struct event_batch out = {};
	const uint64_t ahead = NOON + SECONDS(3600), behind = NOON - SECONDS(15);
	struct world world = {};

	make_a_minute(&world);
	store(&world.stream, "a", NOON, 0, 10);
	store(&world.stream, "a", ahead, 10, 20);
	store(&world.stream, "a", behind, 20, 30);

	ck_assert_uint_eq(cut((struct window){.last = SECONDS(25)}, &out)->n_holes, 0);
	check_holds(&out, &world.stream, SECONDS(5), SECONDS(30));
	ck_assert_uint_eq(count_where(&out, EVENT_GAP, false), 0);
	cut((struct window){NOON + SECONDS(2), NO_END}, &out);
	check_holds(&out, &world.stream, SECONDS(2), SECONDS(30));
	cut((struct window){ahead + SECONDS(12), ahead + SECONDS(14)}, &out);
	check_holds(&out, &world.stream, SECONDS(12), SECONDS(14));

	/* The clock showed these two seconds twice. */
	ck_assert(cut((struct window){NOON + SECONDS(6), NOON + SECONDS(8)}, &out)->repeats);
	ck_assert(out.events[0].time == SECONDS(6) &&
		  out.events[out.count - 1].time == SECONDS(23));
	for (size_t i = 0; i < out.count; i++)
		if (out.events[i].time > SECONDS(8) && out.events[i].time < SECONDS(21))
			ck_abort_msg("an event is outside both stretches");
	event_batch_done(&world.stream);
}

TEST(a_gap_that_crosses_the_end_keeps_its_count)
{
	CLEANUP(event_batch_done) struct event_batch stream = {}, out = {};
	const struct event events[] = {
		{.time = SECONDS(1), .kind = EVENT_GAP, .reason = LOSS_RING},
		{.time = SECONDS(5), .kind = EVENT_CLOCK, .wall_time = NOON + SECONDS(5)},
		{.time = SECONDS(9),
		 .kind = EVENT_GAP_END,
		 .reason = LOSS_RING,
		 .gap_end.lost = 77},
	};
	struct event_counts counts = {};

	ck_ok(event_batch_append(&stream, events, ELEMENTS(events)));
	/* The count is two files further on. */
	store(&stream, "a", NOON, 0, 7);
	store(&stream, "a", NOON, 7, 8);
	store(&stream, "a", NOON, 8, 10);
	cut((struct window){NOON + SECONDS(2), NOON + SECONDS(3)}, &out);
	event_counts_add(&counts, out.events, out.count);
	ck_assert(counts.lost == 77 && out.events[out.count - 1].time == SECONDS(3));
}

TEST(only_the_windows_files_are_read_and_deleting_them_takes_nothing)
{
	const struct window window = {NOON + SECONDS(25), NOON + SECONDS(35)};
	CLEANUP(event_batch_done) struct event_batch out = {};
	CLEANUP(history_free) struct history *history = NULL;
	CLEANUP(free) struct stored_file *files = NULL;
	CLEANUP(close) int fd = open_scratch();
	struct world world = {};
	size_t count;

	make_a_minute(&world);
	for (unsigned start = 0; start < 60; start += 10)
		store(&world.stream, "a", NOON, start, start + 10);
	ck_ok(directory_list(fd, ANY_TRACES, &files, &count));
	for (size_t i = 0; i < count; i++)
		if (i != 2 && i != 3)
			make_file("Reading this would be trouble.", "%s", files[i].name.text);

	ck_ok(history_open(fd, &window, NULL, &history));
	for (size_t i = 0; i < count; i++)
		ck_ok(unlinkat(fd, files[i].name.text, 0));
	read_opened(history, &out);
	check_holds(&out, &world.stream, SECONDS(25), SECONDS(35));
	event_batch_done(&world.stream);
}
