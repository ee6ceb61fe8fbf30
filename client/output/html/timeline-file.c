/* SPDX-License-Identifier: MIT */

#include "client/output/html/timeline-file.h"

#include <errno.h>

#include "base/compressor.h"
#include "base/log.h"
#include "client/output/html/heat.h"
#include "client/output/html/timeline-data.h"
#include "stream/file-writer.h"

/* Programs' events may have long arguments, so their number alone does not bound the size. */
#define MAX_BYTES_PER_EVENT 44
#define PART_SIZE ((size_t)64 * 1024)

struct timeline_file {
	struct timeline_facts facts;
	const struct selector *selector;
	uint64_t max_events, size;

	struct file_target target;
	struct file_writer *writer; /* which ends each slice where a gap or the trace cuts it off */
	struct analysis *analysis;
	struct heat heat;
	struct timeline_data data;
	struct compressor *compressor;
	FILE *compressed;
};

struct base64 {
	FILE *out;
	uint32_t bits, n_bits;
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static int log_failure(int result)
{
	if (result >= 0)
		return result;
	if (result == -ENOMEM)
		return log_no_memory();
	return error_is_errno(result) ? log_temporary_file_error(result)
				      : log_error(result, "Cannot analyse the trace: %m.");
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	view->selected = true;
	return 0;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct timeline_file *file = userdata;

	timeline_put_wait(&file->data, file->facts.end, wait);
	return 0;
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *sleep)
{
	struct timeline_file *file = userdata;

	timeline_put_sleep(&file->data, file->facts.end, sleep);
	return 0;
}

static int on_unknown(void *userdata, const struct actor_view *view, const struct interval *unknown)
{
	struct timeline_file *file = userdata;

	timeline_put_unknown(&file->data, file->facts.end, unknown);
	return 0;
}

static int flush_part(struct timeline_file *file)
{
	file->size += file->data.out.size;
	return file->data.is_out_of_memory
		       ? -ENOMEM
		       : protobuf_flush(&file->data.out, compressor_write, file->compressor);
}

static void note_facts(struct timeline_file *file, const struct event *event)
{
	struct timeline_facts *facts = &file->facts;

	if (event->kind == EVENT_FILE_BEGIN)
		facts->start = event->time;
	else if (event->kind == EVENT_CLOCK && !facts->wall_start)
		facts->wall_start = event->wall_time - (event->time - facts->start);
	facts->end = event->time;
	facts->has_stacks |= event->kind == EVENT_STACK;
	event_counts_add(&facts->counts, event, 1);
	facts->is_too_large |= event_counts_recorded(&facts->counts) > file->max_events ||
			       file->size > MAX_BYTES_PER_EVENT * file->max_events;
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	struct timeline_file *file = *(struct timeline_file **)self;
	int r = heat_add(&file->heat, event, context->state);

	note_facts(file, event);
	if (r < 0 || file->facts.is_too_large)
		return r;
	/* The analysis ends things itself, and would take these for a thread lost from sight. */
	if (!event->closing)
		r = analysis_write(file->analysis, event, 1);
	timeline_put_event(&file->data, event, context->state, file->selector);
	return r == 0 && file->data.out.size >= PART_SIZE ? flush_part(file) : r;
}

static int init(void *self, const struct file_target *target)
{
	*(struct timeline_file **)self = target->userdata;
	return 0;
}

static void done(void *self)
{
}

static const struct file_format format = {
	.size = sizeof(void *), .init = init, .put = put, .done = done};

int timeline_file_new(const struct selector *selector, uint64_t max_events,
		      struct timeline_file **ret)
{
	CLEANUP(timeline_file_free) struct timeline_file *file = calloc(1, sizeof(*file));
	const struct observer observer = {.on_actor = on_actor,
					  .on_sleep = on_sleep,
					  .on_unknown = on_unknown,
					  .on_wait = on_wait,
					  .wants_culprits = true,
					  .userdata = file};

	if (!file)
		return log_no_memory();
	file->selector = selector;
	file->max_events = max_events;
	file->target.userdata = file;
	timeline_data_init(&file->data);
	file->compressed = temporary_file();
	if (!file->compressed)
		return log_failure(-errno);
	if (compressor_new(COMPRESSION_GZIP, write_to_file, file->compressed, &file->compressor) <
		    0 ||
	    analysis_new(&file->analysis) < 0 ||
	    analysis_add_observer(file->analysis, &observer) < 0 ||
	    file_writer_new(&format, &file->target, &file->writer) < 0)
		return log_no_memory();
	*ret = TAKE(file);
	return 0;
}

void timeline_file_free(struct timeline_file *file)
{
	if (!file)
		return;
	file_writer_free(file->writer);
	/* It may still tell the timeline of something. */
	analysis_free(file->analysis);
	heat_done(&file->heat);
	timeline_data_done(&file->data);
	compressor_free(file->compressor);
	if (file->compressed)
		fclose(file->compressed);
	free(file);
}

int timeline_file_write(void *userdata, const struct event *events, size_t count)
{
	struct timeline_file *file = userdata;

	return log_failure(file_writer_write(file->writer, events, count));
}

int timeline_file_finish(struct timeline_file *file)
{
	return log_failure(file_writer_finish(file->writer) ?: flush_part(file) ?: compressor_finish(file->compressor));
}

const struct timeline_facts *timeline_file_facts(const struct timeline_file *file)
{
	return &file->facts;
}

json_object *timeline_file_heat(struct timeline_file *file)
{
	return file->facts.end ? heat_to_json(&file->heat, file->facts.end) : NULL;
}

static int write_base64(void *userdata, const void *data, size_t size)
{
	struct base64 *state = userdata;

	for (const uint8_t *at = data; size-- > 0; at++) {
		state->bits = state->bits << 8 | *at;
		for (state->n_bits += 8; state->n_bits >= 6; state->n_bits -= 6)
			putc_unlocked(digits[state->bits >> (state->n_bits - 6) & 63], state->out);
	}
	return 0;
}

int timeline_file_print(struct timeline_file *file, FILE *out)
{
	struct base64 state = {out};
	int r = file->facts.is_too_large
			? 0
			: copy_temporary_file(file->compressed, write_base64, &state);

	/* Browsers need no padding, only the last bits filled up to a digit. */
	if (state.n_bits > 0)
		putc(digits[state.bits << (6 - state.n_bits) & 63], out);
	return log_failure(r);
}
