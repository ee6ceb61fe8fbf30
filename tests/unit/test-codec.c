/* SPDX-License-Identifier: MIT */

#include "events/batch.h"
#include "events/decoder.h"
#include "events/encoder.h"
#include "events/header.h"
#include "events/summary.h"
#include "tests/unit/unit.h"

#define N_CPUS 5
#define N_THREADS 40

/* A random schedule that keeps the promises in event.h. */
struct world {
	struct event_batch stream;
	uint64_t time;
	uint32_t current[N_CPUS];
	enum {
		UNBORN,
		ASLEEP,
		WAITING,
		RUNNING
	} state[N_THREADS];
};

static void add(struct world *world, struct event event)
{
	event.time = world->time += 1 + random_below(5000);
	if (event_batch_add(&world->stream, &event) < 0)
		ck_abort();
}

static int16_t priority_of(uint32_t tid)
{
	return (int16_t)(tid == 0 || random_below(2) ? 120 : (int)random_below(141) - 1);
}

static void give_birth(struct world *world, uint32_t tid)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = cgroup_info_new(9, "/a/b", 4);
	const struct thread_identity id = {tid, tid, world->time, world->time, tid % 2, cgroup};
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;
	char name[32];

	snprintf(name, sizeof(name), "t%u", (unsigned)world->time);
	info = thread_info_new(&id, name, name);
	add(world, (struct event){.type = EVENT_THREAD, .thread = info});
	world->state[tid] = ASLEEP;
}

static void switch_to(struct world *world, uint16_t cpu, uint32_t next)
{
	uint32_t prev = world->current[cpu];
	enum thread_state state = prev ? random_below(THREAD_STATE_UNKNOWN) : THREAD_RUNNABLE;

	add(world,
	    (struct event){.type = EVENT_SWITCH,
			   .cpu = cpu,
			   .change = {prev, next, priority_of(prev), priority_of(next), state}});
	world->state[prev] = thread_state_is_final(state)      ? UNBORN
			     : thread_state_is_runnable(state) ? WAITING
							       : ASLEEP;
	world->state[next] = RUNNING;
	world->current[cpu] = next;
}

static void step(struct world *world)
{
	uint32_t tid = 1 + random_below(N_THREADS - 1);
	uint16_t cpu = random_below(N_CPUS);
	uint32_t waker = random_below(2) ? world->current[cpu] : 0;
	static const enum waker_kind others[] = {WAKER_UNKNOWN, WAKER_HARDIRQ, WAKER_SOFTIRQ};

	if (world->state[tid] == UNBORN) {
		give_birth(world, tid);
	} else if (world->state[tid] == ASLEEP) {
		add(world, (struct event){.type = EVENT_WAKEUP,
					  .cpu = cpu,
					  .wakeup = {tid, waker, priority_of(tid),
						     waker ? WAKER_THREAD : others[random_below(3)],
						     random_below(2)}});
		world->state[tid] = WAITING;
	} else if (world->state[tid] == WAITING && random_below(4) == 0) {
		add(world,
		    (struct event){.type = EVENT_MIGRATION,
				   .cpu = cpu,
				   .migration = {tid, random_below(N_CPUS), priority_of(tid)}});
	} else if (world->state[tid] == WAITING || world->current[cpu]) {
		switch_to(world, cpu, world->state[tid] == WAITING ? tid : 0);
	}
}

/* Starts a new file after about so many events. */
static void encode(const struct event_batch *stream, unsigned file_events, struct buffer *out)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, 0);
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	uint64_t time = 0;

	ck_ok(encoder_new(&encoder));
	for (size_t done = 0; done < stream->count;) {
		size_t count = file_events / 2 + random_below(file_events);

		count = MIN(count, stream->count - done);
		ck_ok(encoder_open(encoder, time, header, buffer_write, out));
		ck_ok(encoder_write(encoder, stream->events + done, count));
		done += count;
		time = stream->events[done - 1].time;
		ck_ok(encoder_close(encoder, time, true));
	}
}

static int decode(struct buffer *in, event_sink_fn sink, void *userdata)
{
	CLEANUP(decoder_free) struct decoder *decoder = NULL;
	const struct event *events;
	int r;

	in->read = 0;
	ck_ok(decoder_new(buffer_read, in, &decoder));
	while ((r = decoder_read(decoder, &events)) > 0)
		ck_ok(sink(userdata, events, r));
	return r;
}

/* Spells out the real events, with what is known of each thread in that file at that point. */
static void spell(const struct event_batch *stream, struct buffer *out)
{
	const struct thread_info *known[N_THREADS] = {};

	for (const struct event *e = stream->events; e < stream->events + stream->count; e++) {
		const uint32_t tids[] = {e->change.prev,
					 e->type == EVENT_MIGRATION ? 0 : e->change.next};
		char line[512];
		int at;

		if (e->type == EVENT_FILE_BEGIN)
			memset(known, 0, sizeof(known));
		if (e->type == EVENT_THREAD)
			known[e->thread->id.tid] = e->thread;
		if (e->type > EVENT_MIGRATION || e->synthetic)
			continue;

		at = sprintf(line, "%lu %d %u ", e->time, e->type, e->cpu);
		if (e->type == EVENT_SWITCH)
			at += sprintf(line + at, "%d %d %d", e->change.prev_priority,
				      e->change.next_priority, e->change.prev_state);
		else if (e->type == EVENT_WAKEUP)
			at += sprintf(line + at, "%d %d %d", e->wakeup.priority,
				      e->wakeup.waker_kind, e->wakeup.new_thread);
		else
			at += sprintf(line + at, "%u %d", e->migration.from, e->migration.priority);
		for (size_t i = 0; i < ELEMENTS(tids); i++) {
			const struct thread_info *t = known[tids[i]];

			if (t)
				at += sprintf(line + at, " %u %u %s %s %s %lu %d", t->id.tid,
					      t->id.pid, t->name, thread_info_process_name(t),
					      t->id.cgroup->path, t->id.start_time, t->id.kernel);
		}
		line[at++] = '\n';
		buffer_write(out, line, at);
	}
}

static void check_seams(const struct event_batch *stream)
{
	uint32_t current[N_CPUS] = {}, any = 0;

	for (const struct event *e = stream->events; e < stream->events + stream->count; e++) {
		if (e->type == EVENT_SWITCH) {
			if (e->change.prev != current[e->cpu])
				ck_abort_msg("%u was not on CPU %u", e->change.prev, e->cpu);
			current[e->cpu] = e->change.next;
		}
		for (size_t cpu = 0; e->type == EVENT_FILE_END && cpu < N_CPUS; cpu++)
			any |= current[cpu];
	}
	ck_assert_msg(!any, "a slice is open at the end of a file");
}

static void make_schedule(struct world *world, int steps)
{
	world->time = 1;
	while (steps-- > 0)
		step(world);
}

TEST(decoding_returns_the_stream_however_it_was_cut_into_files)
{
	static const unsigned file_events[] = {100000, 500, 20};
	CLEANUP(buffer_done) struct buffer expected = {};
	struct world world = {};

	make_schedule(&world, 5000);
	spell(&world.stream, &expected);
	ck_assert_uint_gt(expected.size, 100000);
	for (size_t i = 0; i < ELEMENTS(file_events); i++) {
		CLEANUP(buffer_done) struct buffer file = {}, actual = {};
		CLEANUP(event_batch_done) struct event_batch decoded = {};

		encode(&world.stream, file_events[i], &file);
		ck_assert_int_eq(decode(&file, event_batch_append, &decoded), 0);
		spell(&decoded, &actual);
		ck_assert(actual.size == expected.size && strcmp(actual.data, expected.data) == 0);
		check_seams(&decoded);
	}
	event_batch_done(&world.stream);
}

TEST(a_file_opens_with_who_is_waiting_and_which_gaps_are_open)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, 0);
	CLEANUP(event_batch_done) struct event_batch decoded = {};
	CLEANUP(summary_free) struct summary *summary = summary_new();
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {.time = 1};
	const struct event *e;

	give_birth(&world, 7);
	give_birth(&world, 8);
	add(&world, (struct event){.type = EVENT_GAP, .cpu = 3, .reason = LOSS_RING});
	add(&world, (struct event){.type = EVENT_WAKEUP, .cpu = 1, .wakeup = {.tid = 7}});
	add(&world, (struct event){.type = EVENT_MIGRATION, .cpu = 2, .migration = {7, 1}});
	ck_ok(encoder_new(&encoder));
	ck_ok(encoder_write(encoder, world.stream.events, world.stream.count));
	ck_ok(encoder_open(encoder, 100000, header, buffer_write, &file));
	ck_ok(encoder_close(encoder, 200000, true));
	event_batch_done(&world.stream);

	ck_assert_int_eq(decode(&file, event_batch_append, &decoded), 0);
	ck_assert_uint_eq(decoded.count, 6);
	e = &decoded.events[3];
	ck_assert(e->type == EVENT_WAKEUP && e->synthetic && e->wakeup.tid == 7 && e->cpu == 2);
	ck_ok(summary_add(summary, decoded.events, decoded.count));
	ck_assert(summary->threads == 1 && summary->counts.wakeups == 0 && summary->n_gaps == 1);
	ck_assert(summary->gaps[0].cpu == 3 &&
		  summary->gaps[0].end - summary->gaps[0].start == 100000);
}

TEST(a_newer_format_is_refused)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, 0);
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	CLEANUP(buffer_done) struct buffer file = {};

	json_set_number(header, "format_version", FORMAT_VERSION + 1);
	ck_ok(encoder_new(&encoder));
	ck_ok(encoder_open(encoder, 1, header, buffer_write, &file));
	ck_ok(encoder_close(encoder, 2, true));
	ck_assert_int_eq(decode(&file, event_batch_append, NULL), -EPROTONOSUPPORT);
}

TEST(damage_gives_an_error_or_events_that_are_safe_to_use)
{
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {};
	size_t whole;
	int refused = 0;

	make_schedule(&world, 200);
	encode(&world.stream, 1000, &file);
	event_batch_done(&world.stream);
	for (int round = 0; file.data && round < 1000; round++) {
		CLEANUP(summary_free) struct summary *summary = summary_new();
		CLEANUP(encoder_free) struct encoder *encoder = NULL;
		size_t at = random_below(file.size);
		char flip = (char)(1 << random_below(8));

		ck_ok(encoder_new(&encoder));
		file.data[at] = (char)(file.data[at] ^ flip);
		refused += decode(&file, summary_add, summary) < 0;
		decode(&file, encoder_write, encoder);
		file.data[at] = (char)(file.data[at] ^ flip);
	}
	ck_assert_int_gt(refused, 100);

	for (whole = file.size, file.size = 8; file.size < whole; file.size += 97) {
		CLEANUP(summary_free) struct summary *summary = summary_new();
		int r = decode(&file, summary_add, summary);

		ck_assert(r == -ENODATA || (r == -ENOMSG && !summary->header));
	}
}
