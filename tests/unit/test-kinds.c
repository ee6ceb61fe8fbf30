/* SPDX-License-Identifier: MIT */

/* Every kind of event, with every field, through each codec; and the promises about them. */

#include <inttypes.h>

#include "model/header.h"
#include "stream/repair.h"
#include "stream/validate.h"
#include "tests/unit/world.h"

#define N_TIDS 6

static uint64_t random_number(void)
{
	return (uint64_t)random_below(1U << 30) << random_below(30);
}

static struct app_data *random_app_data(enum app_kind kind)
{
	const struct fxt_argument arguments[] = {
		{FXT_ARGUMENT_INT64, fxt_text("signed"), .integer = -(int64_t)random_number()},
		{FXT_ARGUMENT_DOUBLE, fxt_text("real"), .real = random_below(100) / 8.0},
		{FXT_ARGUMENT_STRING, fxt_text("text"), .string = fxt_text("\"é\"")},
		{FXT_ARGUMENT_BOOL, fxt_text("flag"), .number = random_below(2)},
	};
	bool has_id = app_kind_is_async(kind) || app_kind_is_flow(kind) || kind == APP_COUNTER ||
		      kind == APP_LOSS;

	return app_data_new(fxt_text(kind == APP_LOSS  ? ""
				     : random_below(4) ? "storage"
						       : "net"),
			    fxt_text(random_below(2) ? "read" : "write"),
			    has_id ? random_number() : 0, arguments,
			    kind == APP_LOSS ? 0 : random_below(ELEMENTS(arguments) + 1));
}

static struct thread_info *random_thread(uint32_t tid)
{
	const char *pod = random_below(2) ? "shop/web-0" : NULL, *path = pod ? "/pod" : "/a/b";
	const struct cgroup_names names = {pod, random_below(2) ? "nginx" : NULL};
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup =
		random_below(4) ? cgroup_info_new(strlen(path), path, strlen(path), &names) : NULL;
	uint64_t start = 1 + (random_below(8) == 0);
	const char *name = random_below(2) ? "one" : "two";

	return thread_info_new(&(struct thread_identity){tid, tid, start, start,
							 .kernel = random_below(2),
							 .cgroup = cgroup, .parent_pid = tid + 1},
			       name, name);
}

static struct stack *random_stack(void)
{
	CLEANUP(bytes_done) struct bytes text = {};
	struct stack *stack;
	char name[16];

	for (unsigned depth = random_below(4); depth > 0; depth--) {
		snprintf(name, sizeof(name), "f\xff%u", random_below(30));
		stack_text_add(&text, name, random_below(2) ? KERNEL_MODULE : "");
	}
	ck_ok(stack_new(text.data, text.size, &stack));
	return stack;
}

static bool may_be_synthetic(enum event_kind kind)
{
	return kind != EVENT_MIGRATION && kind != EVENT_STACK && kind != EVENT_STEAL &&
	       kind != EVENT_FREQUENCY;
}

/* With no regard for the promises. The caller drops its reference. */
static struct event random_event(enum event_kind kind)
{
	static const enum app_kind app_kinds[] = {
		APP_INSTANT,   APP_COUNTER,     APP_BEGIN,         APP_BEGIN,     APP_END,
		APP_END,       APP_ASYNC_BEGIN, APP_ASYNC_INSTANT, APP_ASYNC_END, APP_FLOW_BEGIN,
		APP_FLOW_STEP, APP_FLOW_END,    APP_LOSS};
	uint32_t tid = random_below(N_TIDS), other = random_below(N_TIDS);
	int16_t priority = (int16_t)(random_below(141) - 1);
	struct event event = {.kind = kind};

	if (event_kinds[kind].category) {
		event.cpu = random_below(3);
		event.synthetic = may_be_synthetic(kind) && random_below(8) == 0;
	}
	switch (kind) {
	case EVENT_SWITCH:
		event.change = (typeof(event.change)){
			tid,
			other,
			(int16_t)(tid ? priority : DEFAULT_PRIORITY),
			other ? 139 : DEFAULT_PRIORITY,
			random_below(N_THREAD_STATES),
			{random_below(N_SLEEP_KINDS), random_below(MAX_FUTEX_HASH + 1)}};
		break;
	case EVENT_WAKEUP:
		event.wakeup = (typeof(event.wakeup)){tid,
						      other,
						      priority,
						      random_below(N_WAKER_KINDS),
						      random_below(2),
						      random_below(N_SLEEP_KINDS)};
		break;
	case EVENT_MIGRATION:
		event.migration = (typeof(event.migration)){tid, random_below(MAX_CPUS), priority};
		break;
	case EVENT_INTERRUPT:
		event.interrupt =
			(typeof(event.interrupt)){interrupt_number("nvme0", 4 + random_below(2)),
						  random_below(2), random_below(2)};
		break;
	case EVENT_THROTTLE:
		event.throttle = (typeof(event.throttle)){
			cgroup_info_new(0, "/a", 2, NULL), random_below(1000),
			random_below(2) ? STILL_THROTTLED : random_below(9)};
		break;
	case EVENT_BUDGET:
		event.budget = (typeof(event.budget)){tid, random_below(2) ? STILL_THROTTLED
									   : random_below(9)};
		break;
	case EVENT_STACK:
		event.stack = (typeof(event.stack)){
			tid, random_below(2) * random_below(MAX_STACK_DETAIL),
			random_below(N_STACK_MOMENTS), .frames = random_stack()};
		break;
	case EVENT_STEAL:
		event.stolen = random_number();
		break;
	case EVENT_FREQUENCY:
		event.khz = random_number();
		break;
	case EVENT_APP:
		event.app.tid = tid ?: 1;
		event.app.kind = app_kinds[random_below(ELEMENTS(app_kinds))];
		event.app.data = random_app_data(event.app.kind);
		break;
	case EVENT_THREAD:
		event.thread = random_thread(tid ?: 1);
		break;
	case EVENT_THREAD_GONE:
		event.gone_tid = tid;
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		event.cpu = random_below(6) ? random_below(3) : ALL_CPUS;
		event.reason = random_below(N_LOSS_REASONS);
		if (kind != EVENT_GAP)
			event.gap_end = (typeof(event.gap_end)){random_below(2) * random_number(),
								random_number()};
		break;
	case EVENT_CATEGORIES:
		event.missing_categories =
			random_below(2) * CATEGORY_IRQ | random_below(2) * CATEGORY_THROTTLING;
		break;
	case EVENT_CLOCK:
		event.wall_time = random_number();
		break;
	case EVENT_TOPOLOGY:
		event.topology = topology_new(1);
		event.topology->cpus[event.topology->n_cpus++] = (struct cpu_place){
			(int32_t)tid, 1, 2, TOPOLOGY_UNKNOWN, 4, 5, (int32_t)other};
		break;
	case EVENT_FILE_BEGIN:
		event.header = header_new(NULL, CATEGORY_SCHED, random_number());
		break;
	case EVENT_FILE_END:
		event.complete = random_below(2);
		break;
	}
	return event;
}

static void add_random(struct repair *repair, enum event_kind kind)
{
	struct event event = random_event(kind), *place;

	repair_advance(repair, repair->time + random_below(3));
	event.time = repair->time;
	/* A file does not say that a thread is gone, so its wait would seem to go on. */
	if (kind == EVENT_THREAD_GONE && sched_state_thread(&repair->state, event.gone_tid) &&
	    sched_state_thread(&repair->state, event.gone_tid)->activity == ACTIVITY_WAITING)
		return;
	/* Both ways in must give the same promises. */
	if ((kind == EVENT_SWITCH || kind == EVENT_WAKEUP) && random_below(2) &&
	    (place = repair_reserve(repair))) {
		*place = event;
		repair_commit(repair, place);
	} else {
		repair_add(repair, event);
	}
	events_unref(&event, 1);
}

/* One file of nonsense, repaired. */
static void make_file_of_all_kinds(struct repair *repair)
{
	repair_init(repair);
	add_random(repair, EVENT_FILE_BEGIN);
	for (int i = 0; i < 20000; i++) {
		enum event_kind kind = random_below(ELEMENTS(event_kinds));

		/* Mostly those of the schedule, so that it gets somewhere between the gaps. */
		if (kind != EVENT_FILE_BEGIN && kind != EVENT_FILE_END &&
		    (event_kinds[kind].counter != COUNTS_NOTHING || random_below(6) == 0))
			add_random(repair, kind);
	}
	add_random(repair, EVENT_FILE_END);
	ck_ok(repair->error);
}

TEST(whatever_goes_into_the_repair_comes_out_keeping_the_promises)
{
	static struct repair repair, again;

	make_file_of_all_kinds(&repair);
	check_promises(&repair.batch);
	/* And a stream that keeps them has nothing to repair. */
	repair_init(&again);
	ck_ok(repair_write(&again, repair.batch.events, repair.batch.count));
	ck_assert_uint_eq(again.batch.count, repair.batch.count);
	repair_reset(&repair);
	repair_reset(&again);
}

static void print_json(FILE *out, json_object *value)
{
	fputs(json_format(value) ?: "", out);
	json_object_put(value);
}

/* Every field, and all that is known of the threads that it mentions. */
static void spell_fully(FILE *out, const struct event *e, const struct sched_state *state)
{
	fprintf(out, "%" PRIu64 " %s %d %u %d: ", e->time, event_kinds[e->kind].name, e->synthetic,
		e->cpu, e->reason);
	for (size_t i = 0; i < event_kinds[e->kind].n_tids; i++) {
		const struct thread_slot *thread = sched_state_thread(state, e->tids[i]);
		const struct thread_identity *id = thread ? &thread->info->id : NULL;

		if (id)
			fprintf(out, "(%u %u %u %" PRIu64 " %d %s %s %s %s %d) ", id->tid, id->pid,
				id->parent_pid, id->start_time, id->kernel, thread->info->name,
				id->cgroup ? id->cgroup->path : "-",
				id->cgroup && id->cgroup->pod ? id->cgroup->pod : "-",
				id->cgroup && id->cgroup->container ? id->cgroup->container : "-",
				thread->activity == ACTIVITY_DEAD);
	}
	switch (event_kinds[e->kind].reference) {
	case REFERS_TO_NOTHING:
		/* These are all of the union. A switch and a wakeup end in padding. */
		fprintf(out, "%" PRIx64 " %" PRIx64, e->gap_end.lost,
			e->gap_end.lost_switches & (e->kind == EVENT_SWITCH   ? UINT64_MAX >> 8
						    : e->kind == EVENT_WAKEUP ? UINT64_MAX >> 24
									      : UINT64_MAX));
		break;
	case REFERS_TO_THREAD:
		break;
	case REFERS_TO_CGROUP:
		fprintf(out, "%s %u %u", e->throttle.cgroup->path, e->throttle.began_us_ago,
			e->throttle.ended_us_ago);
		break;
	case REFERS_TO_APP_DATA:
		fprintf(out, "%d %s %s %" PRIu64, e->app.kind, e->app.data->category.text,
			e->app.data->name.text, e->app.data->id);
		print_json(out, app_arguments_to_json(e->app.data, app_argument_count(e)));
		break;
	case REFERS_TO_STACK:
		fprintf(out, "%d %u ", e->stack.moment, e->stack.detail);
		print_json(out, stack_to_json(e->stack.frames));
		break;
	case REFERS_TO_TOPOLOGY:
		print_json(out, topology_to_json(e->topology));
		break;
	case REFERS_TO_HEADER:
		print_json(out, json_object_get(e->header));
		break;
	}
}

/* Descriptions show in the events that mention their threads, which is when a file has them. */
static bool is_stored_as_it_is(const struct event *event)
{
	return event->kind != EVENT_THREAD && event->kind != EVENT_THREAD_GONE;
}

/* Where a slice, an interrupt or a gap is cut off, the file has an end that the stream lacks. */
static bool may_be_added(const struct event *event)
{
	return event->synthetic || (event->kind == EVENT_GAP_END && event_lost(event) == 0);
}

struct reader {
	const struct event_batch *stream;
	size_t next;
	struct sched_state state;
	char text[1024];
};

static const struct event *read_next(struct reader *reader)
{
	while (reader->next < reader->stream->count) {
		const struct event *event = &reader->stream->events[reader->next++];
		FILE *out = fmemopen(reader->text, sizeof(reader->text), "w");

		spell_fully(out, event, &reader->state);
		fclose(out);
		sched_state_apply(&reader->state, event);
		if (is_stored_as_it_is(event))
			return event;
	}
	return NULL;
}

static void check_round_trip(const struct codec *codec)
{
	CLEANUP(buffer_done) struct buffer file = {};
	CLEANUP(file_writer_free) struct file_writer *writer = writer_into(codec, &file);
	CLEANUP(event_batch_done) struct event_batch decoded = {};
	static struct reader written, read;
	size_t seen[ELEMENTS(event_kinds)] = {};
	static struct repair repair;
	const struct event *event, *copy;

	make_file_of_all_kinds(&repair);
	ck_ok(file_writer_write(writer, repair.batch.events, repair.batch.count));
	ck_assert_int_eq(decode(&file, event_batch_append, &decoded), 0);

	written = (struct reader){&repair.batch};
	read = (struct reader){&decoded};
	sched_state_init(&written.state);
	sched_state_init(&read.state);
	while ((event = read_next(&written))) {
		while ((copy = read_next(&read)) && strcmp(read.text, written.text) != 0)
			if (!may_be_added(copy))
				ck_abort_msg("wrote %s, read %s", written.text, read.text);
		if (!copy)
			ck_abort_msg("%s is missing", written.text);
		seen[event->kind]++;
	}
	for (size_t kind = 0; kind < ELEMENTS(seen); kind++)
		ck_assert_msg(seen[kind] > 0 || !is_stored_as_it_is(&(struct event){.kind = kind}),
			      "no %s", event_kinds[kind].name);
	sched_state_reset(&written.state);
	sched_state_reset(&read.state);
	repair_reset(&repair);
}

TEST(a_codec_returns_every_kind_of_event_with_every_field)
{
	for (int round = 0; round < 3; round++) {
		check_round_trip(&fxt_codec);
		check_round_trip(&packed_codec);
	}
}

#define SWITCH(number, from, state, to) \
	{ \
		.kind = EVENT_SWITCH, .cpu = (number), .change = { \
			from, \
			to, \
			.prev_state = (state) \
		} \
	}
#define WAKEUP(...) \
	{ \
		.kind = EVENT_WAKEUP, .wakeup = { __VA_ARGS__ } \
	}
#define INTERRUPT(soft, begins) \
	{ \
		.kind = EVENT_INTERRUPT, .interrupt = { 2, soft, begins } \
	}
#define SPAN(kind_, data_) \
	{ \
		.kind = EVENT_APP, .app = { 1, kind_, .data = (data_) } \
	}
#define GAP(kind_, number) \
	{ \
		.kind = (kind_), .cpu = (number) \
	}

TEST(the_validator_catches_each_broken_promise)
{
	CLEANUP(app_data_unref)
	struct app_data *a = app_data_new(fxt_text("a"), fxt_text(""), 0, NULL, 0);
	CLEANUP(app_data_unref)
	struct app_data *b = app_data_new(fxt_text("b"), fxt_text(""), 0, NULL, 0);
	CLEANUP(thread_info_unref)
	struct thread_info *one = thread_info_new(&(struct thread_identity){1, 1, 5}, "", "");
	CLEANUP(thread_info_unref)
	struct thread_info *next_one = thread_info_new(&(struct thread_identity){1, 1, 6}, "", "");
	/* Thread 1 is described, and runs on CPU 0. Only the last event is wrong. */
	const struct {
		const char *promise;
		size_t count;
		struct event events[3];
	} cases[] = {
		{"time goes back", 2, {{5, EVENT_CLOCK}, {4, EVENT_CLOCK}}},
		{"no such CPU", 1, {SWITCH(MAX_CPUS, 0, THREAD_RUNNABLE, 0)}},
		{"outside any file", 2, {{.kind = EVENT_FILE_END}, {.kind = EVENT_CLOCK}}},
		{"before it is described", 1, {WAKEUP(2)}},
		{"before it is described",
		 3,
		 {GAP(EVENT_GAP, ALL_CPUS), GAP(EVENT_GAP_END, ALL_CPUS), WAKEUP(1)}},
		{"before it is described",
		 3,
		 {SWITCH(0, 1, THREAD_DEAD, 0),
		  {.kind = EVENT_THREAD_GONE, .gone_tid = 1},
		  SPAN(APP_INSTANT, a)}},
		{"has exited", 2, {SWITCH(0, 1, THREAD_DEAD, 0), SWITCH(0, 0, THREAD_RUNNABLE, 1)}},
		{"has exited", 2, {SWITCH(0, 1, THREAD_ZOMBIE, 0), WAKEUP(1)}},
		{"prev is not", 1, {SWITCH(0, 0, THREAD_RUNNABLE, 0)}},
		{"two CPUs", 1, {SWITCH(1, 0, THREAD_RUNNABLE, 1)}},
		{"ends while it runs", 1, {{.kind = EVENT_THREAD, .thread = next_one}}},
		{"running", 1, {WAKEUP(1)}},
		{"preempted", 2, {SWITCH(0, 1, THREAD_PREEMPTED, 0), WAKEUP(1)}},
		{"not of its kind",
		 2,
		 {SWITCH(0, 1, THREAD_SLEEPING, 0), WAKEUP(1, 1, 0, WAKER_HARDIRQ)}},
		{"within an interrupt",
		 2,
		 {INTERRUPT(true, true), SWITCH(0, 1, THREAD_SLEEPING, 0)}},
		{"interrupts do not nest", 2, {INTERRUPT(false, true), INTERRUPT(true, true)}},
		{"interrupts do not nest", 1, {INTERRUPT(false, false)}},
		{"spans do not nest",
		 3,
		 {SPAN(APP_BEGIN, a), SPAN(APP_BEGIN, b), SPAN(APP_END, a)}},
		{"outlives", 2, {SPAN(APP_BEGIN, a), SWITCH(0, 1, THREAD_DEAD, 0)}},
		{"without having begun", 1, {GAP(EVENT_GAP_END, 0)}},
		{"switch falls within a gap",
		 2,
		 {GAP(EVENT_GAP, 1), SWITCH(1, 0, THREAD_RUNNABLE, 0)}},
		{"interrupt falls within a gap", 2, {GAP(EVENT_GAP, 0), INTERRUPT(true, true)}},
		{"holds an event",
		 2,
		 {GAP(EVENT_GAP, ALL_CPUS), {.kind = EVENT_THREAD, .thread = one}}},
	};
	const struct event start[] = {{.kind = EVENT_THREAD, .thread = one},
				      SWITCH(0, 0, THREAD_RUNNABLE, 1)};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(validator_free) struct validator *validator = validator_new(NULL, NULL);

		ck_ok(validator_write(validator, start, ELEMENTS(start)));
		ck_ok(validator_write(validator, cases[i].events, cases[i].count - 1));
		ck_assert_int_eq(
			validator_write(validator, &cases[i].events[cases[i].count - 1], 1),
			ERROR_CORRUPT);
		ck_assert_msg(strstr(validator_failure(validator), cases[i].promise), "%zu: %s", i,
			      validator_failure(validator));
	}
}
