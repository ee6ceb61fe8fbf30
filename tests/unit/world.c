/* SPDX-License-Identifier: MIT */

#include "tests/unit/world.h"

#include "model/header.h"
#include "stream/validate.h"

void add(struct world *world, struct event event)
{
	event.time = world->time += 1 + random_below(world->max_step ?: 5000);
	if (event_batch_add(&world->stream, &event) < 0)
		ck_abort();
}

static int16_t priority_of(uint32_t tid)
{
	return (int16_t)(tid == 0 || random_below(2) ? 120 : (int)random_below(141) - 1);
}

void give_birth(struct world *world, uint32_t tid)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = cgroup_info_new(9, "/a/b", 4, NULL);
	const struct thread_identity id = {
		tid, tid, world->time, world->time, .kernel = tid % 2, .cgroup = cgroup};
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;
	char name[32];

	snprintf(name, sizeof(name), "t%u", (unsigned)world->time);
	info = thread_info_new(&id, name, name);
	add(world, (struct event){.kind = EVENT_THREAD, .thread = info});
	world->state[tid] = ASLEEP;
}

static void switch_to(struct world *world, uint16_t cpu, uint32_t next)
{
	uint32_t prev = world->current[cpu];
	enum thread_state state = prev ? random_below(THREAD_STATE_UNKNOWN) : THREAD_RUNNABLE;

	add(world,
	    (struct event){.kind = EVENT_SWITCH,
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
		add(world, (struct event){.kind = EVENT_WAKEUP,
					  .cpu = cpu,
					  .wakeup = {tid, waker, priority_of(tid),
						     waker ? WAKER_THREAD : others[random_below(3)],
						     random_below(2)}});
		world->state[tid] = WAITING;
	} else if (world->state[tid] == WAITING && random_below(4) == 0) {
		add(world,
		    (struct event){.kind = EVENT_MIGRATION,
				   .cpu = cpu,
				   .migration = {tid, random_below(N_CPUS), priority_of(tid)}});
	} else if (world->state[tid] == WAITING || world->current[cpu]) {
		switch_to(world, cpu, world->state[tid] == WAITING ? tid : 0);
	}
}

struct file_writer *writer_into(const struct codec *codec, struct buffer *out)
{
	struct file_writer *writer = NULL;

	ck_ok(file_writer_new(codec->format, &(struct file_target){buffer_write, out}, &writer));
	return writer;
}

void check_promises(const struct event_batch *stream)
{
	CLEANUP(validator_free) struct validator *validator = validator_new(NULL, NULL);

	if (validator_write(validator, stream->events, stream->count) < 0)
		ck_abort_msg("%s", validator_failure(validator));
}

void encode(const struct codec *codec, const struct event_batch *stream, unsigned file_events,
	    struct buffer *out)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, 0);
	CLEANUP(file_writer_free) struct file_writer *writer = writer_into(codec, out);
	uint64_t time = 0;

	check_promises(stream);
	for (size_t done = 0; done < stream->count;) {
		size_t count = file_events / 2 + random_below(file_events);

		count = MIN(count, stream->count - done);
		ck_ok(file_writer_open(writer, time, header));
		ck_ok(file_writer_write(writer, stream->events + done, count));
		done += count;
		time = stream->events[done - 1].time;
		ck_ok(file_writer_close(writer, time, true));
	}
}

int decode(struct buffer *in, event_sink_fn sink, void *userdata)
{
	CLEANUP(validator_free) struct validator *validator = validator_new(sink, userdata);
	struct trace_outcome outcome;

	in->read = 0;
	if (trace_read(buffer_read, in, validator_write, validator, &outcome) < 0)
		ck_abort_msg("%s", validator_failure(validator) ?: "the sink has failed");
	return outcome.error;
}

void spell(const struct event_batch *stream, struct buffer *out)
{
	const struct thread_info *known[N_THREADS] = {};

	for (const struct event *e = stream->events; e < stream->events + stream->count; e++) {
		const uint32_t tids[] = {e->change.prev,
					 e->kind == EVENT_MIGRATION ? 0 : e->change.next};
		char line[512];
		int at;

		if (e->kind == EVENT_FILE_BEGIN)
			memset(known, 0, sizeof(known));
		if (e->kind == EVENT_THREAD)
			known[e->thread->id.tid] = e->thread;
		if ((e->kind != EVENT_SWITCH && e->kind != EVENT_WAKEUP &&
		     e->kind != EVENT_MIGRATION) ||
		    e->synthetic)
			continue;

		at = sprintf(line, "%lu %d %u ", e->time, e->kind, e->cpu);
		if (e->kind == EVENT_SWITCH)
			at += sprintf(line + at, "%d %d %d", e->change.prev_priority,
				      e->change.next_priority, e->change.prev_state);
		else if (e->kind == EVENT_WAKEUP)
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

void check_seams(const struct event_batch *stream)
{
	uint32_t current[N_CPUS] = {}, any = 0;

	for (const struct event *e = stream->events; e < stream->events + stream->count; e++) {
		if (e->kind == EVENT_SWITCH)
			current[e->cpu] = e->change.next;
		for (size_t cpu = 0; e->kind == EVENT_FILE_END && cpu < N_CPUS; cpu++)
			any |= current[cpu];
	}
	ck_assert_msg(!any, "a slice is open at the end of a file");
}

void make_schedule(struct world *world, int steps)
{
	world->time = MAX(world->time, 1);
	while (steps-- > 0)
		step(world);
}
