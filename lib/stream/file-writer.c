/* SPDX-License-Identifier: MIT */

#include "stream/file-writer.h"

#include "base/first-error.h"

struct file_writer {
	const struct file_format *format;
	void *self;
	struct file_target target;
	bool is_open;
	int error; /* the first since the caller was last told */
	uint64_t start, time;
	struct event_counts left_out;
	struct sched_state state;
};

static int take_error(struct file_writer *writer)
{
	int error = writer->error;

	writer->error = 0;
	return error;
}

static inline void put(struct file_writer *writer, const struct event *event,
		       const struct event_context *context)
{
	int r = likely(writer->is_open) ? writer->format->put(writer->self, event, context) : 0;

	if (likely(r == 0))
		return;
	if (r == EVENT_LEFT_OUT)
		event_counts_add(&writer->left_out, event, 1);
	record_error(writer, r);
	writer->is_open = r > 0;
}

/* An event_sink_fn for events that only the file gets. The state stays as it is. */
static int put_in_file(void *userdata, const struct event *events, size_t count)
{
	struct file_writer *writer = userdata;

	for (const struct event *event = events; count-- > 0; event++) {
		struct event_context context = {&writer->state};

		for (size_t i = 0; i < event_kinds[event->kind].n_tids; i++)
			context.threads[i] = sched_state_thread(&writer->state, event->tids[i]);
		put(writer, event, &context);
	}
	return 0;
}

static int put_closing(void *userdata, const struct event *events, size_t count)
{
	struct event event = *events;

	event.closing = true;
	return put_in_file(userdata, &event, 1);
}

static void close_slice_or_gap(struct file_writer *writer, uint16_t cpu)
{
	const struct cpu_slot *slot = sched_state_cpu(&writer->state, cpu);
	struct event end = {writer->time, EVENT_GAP_END, .cpu = cpu, .reason = slot->gap_reason};

	if (slot->current != 0)
		end = sched_state_vacate(&writer->state, cpu, writer->time);
	if (slot->current != 0 || slot->in_gap)
		put_closing(writer, &end, 1);
}

/* Ends what is open on the CPU, or on ALL_CPUS. In a viewer it would stay open for ever. */
static void close_cpus(struct file_writer *writer, uint16_t which)
{
	uint16_t first = which == ALL_CPUS ? 0 : which,
		 end = which == ALL_CPUS ? MAX_CPUS : which + 1;

	if (which == ALL_CPUS)
		sched_state_span_edges(&writer->state, false, writer->time, put_closing, writer);
	for (uint16_t cpu = first; cpu < end; cpu++)
		sched_state_interrupt_edges(&writer->state, cpu, false, writer->time, put_closing,
					    writer);
	for (uint16_t cpu = first; cpu < end; cpu++)
		close_slice_or_gap(writer, cpu);
	if (which == ALL_CPUS)
		close_slice_or_gap(writer, ALL_CPUS);
}

int file_writer_open(struct file_writer *writer, uint64_t time, json_object *header)
{
	struct thread_slot *thread;

	ID_TABLE_FOREACH(thread, &writer->state.threads)
		thread->tag = 0;
	writer->is_open = true;
	writer->start = writer->time = time;
	put_in_file(writer, &(struct event){time, EVENT_FILE_BEGIN, .header = header}, 1);
	sched_state_replay(&writer->state, time, put_in_file, writer);
	return take_error(writer);
}

int file_writer_close(struct file_writer *writer, uint64_t time, bool complete)
{
	if (!writer->is_open)
		return take_error(writer);
	writer->time = time;
	close_cpus(writer, ALL_CPUS);
	put_in_file(writer, &(struct event){time, EVENT_FILE_END, .complete = complete}, 1);
	writer->is_open = false;
	return take_error(writer);
}

static void take_other(struct file_writer *writer, const struct event *event)
{
	if (event->kind == EVENT_FILE_BEGIN) {
		record_error(writer, file_writer_close(writer, writer->time, false));
		file_writer_reset(writer);
		record_error(writer,
			     writer->error ?: file_writer_open(writer, event->time, event->header));
	} else if (event->kind == EVENT_FILE_END) {
		record_error(writer, file_writer_close(writer, event->time, event->complete));
	} else {
		writer->time = event->time;
		if (event->kind == EVENT_GAP)
			close_cpus(writer, event->cpu);
		put_in_file(writer, event, 1);
		record_error(writer, sched_state_apply(&writer->state, event));
	}
}

int file_writer_write(void *userdata, const struct event *events, size_t count)
{
	struct file_writer *writer = userdata;
	struct sched_state *state = &writer->state;
	struct event_context context = {state};

	for (const struct event *event = events; count-- > 0; event++) {
		if (count >= THREAD_PREFETCH_DISTANCE)
			sched_state_prefetch(state, event[THREAD_PREFETCH_DISTANCE].tids[0],
					     event[THREAD_PREFETCH_DISTANCE].tids[1]);
		if (unlikely(event->kind != EVENT_SWITCH && event->kind != EVENT_WAKEUP)) {
			take_other(writer, event);
			continue;
		}
		writer->time = event->time;
		context.threads[0] = sched_state_thread(state, event->tids[0]);
		context.threads[1] = sched_state_thread(state, event->tids[1]);
		put(writer, event, &context);
		if (event->kind == EVENT_SWITCH)
			sched_state_switch(state, event, context.threads[0], context.threads[1]);
		else
			sched_state_wakeup(state, event, context.threads[0]);
	}
	return take_error(writer);
}

int file_writer_finish(struct file_writer *writer)
{
	int r = file_writer_close(writer, writer->time, false);

	return r < 0 || !writer->format->finish ? r : writer->format->finish(writer->self);
}

int file_writer_flush(struct file_writer *writer)
{
	int r = writer->is_open && writer->format->flush ? writer->format->flush(writer->self) : 0;

	writer->is_open &= r >= 0;
	return r;
}

void file_writer_abandon(struct file_writer *writer)
{
	writer->is_open = false;
}

void file_writer_reset(struct file_writer *writer)
{
	sched_state_reset(&writer->state);
}

uint64_t file_writer_size(const struct file_writer *writer)
{
	return writer->is_open ? writer->format->file_size(writer->self) : 0;
}

uint64_t file_writer_duration(const struct file_writer *writer)
{
	return writer->time - writer->start;
}

const struct event_counts *file_writer_left_out(const struct file_writer *writer)
{
	return &writer->left_out;
}

static void free_format(const struct file_format *format, void *self)
{
	if (self)
		format->done(self);
	free(self);
}

int file_writer_set_format(struct file_writer *writer, const struct file_format *format)
{
	void *self;
	int r;

	if (format == writer->format)
		return 0;
	if (writer->target.several_hosts && !format->holds_several_hosts)
		return ERROR_SEVERAL_HOSTS;
	self = calloc(1, format->size);
	r = self ? format->init(self, &writer->target) : -ENOMEM;
	if (r < 0) {
		free_format(format, self);
		return r;
	}
	free_format(writer->format, writer->self);
	writer->format = format;
	writer->self = self;
	return 0;
}

int file_writer_new(const struct file_format *format, const struct file_target *target,
		    struct file_writer **ret)
{
	CLEANUP(file_writer_free) struct file_writer *writer = calloc(1, sizeof(*writer));
	int r;

	if (!writer)
		return -ENOMEM;
	writer->target = *target;
	sched_state_init(&writer->state);
	r = file_writer_set_format(writer, format);
	if (r >= 0)
		*ret = TAKE(writer);
	return r;
}

void file_writer_free(struct file_writer *writer)
{
	if (!writer)
		return;
	free_format(writer->format, writer->self);
	sched_state_reset(&writer->state);
	free(writer);
}
