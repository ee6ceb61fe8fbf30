/* SPDX-License-Identifier: MIT */

#include "client/commands/record/receiver.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "client/output/formats/conversion.h"
#include "client/output/progress.h"
#include "codec/codec.h"
#include "stream/pipeline.h"

#define PROGRESS_INTERVAL_MS 250

struct receiver {
	int fd;
	struct output *output;
	struct conversion *conversion;
	struct analysis *analysis; /* may be NULL */
	bool flushes;              /* the file can be read while it grows */
	struct received received;
	uint64_t first_time, flush_time;

	bool show_progress;
	uint64_t start, planned_duration, last_shown;
};

static void show_progress(struct receiver *receiver)
{
	const struct event_counts *counts = &receiver->received.counts;
	uint64_t now = boot_time(), elapsed = now - receiver->start;

	if (now - receiver->last_shown < PROGRESS_INTERVAL_MS * NS_PER_MS / 2)
		return;
	receiver->last_shown = now;
	progress_show("Recording %s%s%s: %s, %s lost. Ctrl-C stops.",
		      format_duration(elapsed - elapsed % NS_PER_SEC).text,
		      receiver->planned_duration ? " of " : "",
		      receiver->planned_duration ? format_duration(receiver->planned_duration).text
						 : "",
		      format_counted(event_counts_recorded(counts), "event").text,
		      format_count(counts->lost).text);
}

static ssize_t read_stream(void *userdata, void *buffer, size_t size)
{
	struct receiver *receiver = userdata;
	struct pollfd readable = {.fd = receiver->fd, .events = POLLIN};

	while (receiver->show_progress) {
		show_progress(receiver);
		if (poll(&readable, 1, PROGRESS_INTERVAL_MS) > 0)
			break;
	}
	return read_from_fd(&receiver->fd, buffer, size);
}

static int take_events(void *userdata, const struct event *events, size_t count)
{
	struct receiver *receiver = userdata;
	struct received *received = &receiver->received;
	int r = conversion_write(receiver->conversion, events, count);

	if (r < 0 || count == 0)
		return r;
	if (receiver->analysis && (r = analysis_write(receiver->analysis, events, count)) < 0)
		return log_error(r, "Cannot analyse the recording: %m");
	event_counts_add(&received->counts, events, count);
	for (size_t i = 0; i < count; i++)
		received->lost_to[events[i].reason] += event_lost(&events[i]);
	receiver->first_time = receiver->first_time ?: events[0].time;
	received->duration = events[count - 1].time - receiver->first_time;
	received->complete = events[count - 1].kind == EVENT_FILE_END && events[count - 1].complete;

	/* For the reader of a pipe, and so that a killed client leaves something. */
	if (!receiver->flushes || events[count - 1].time - receiver->flush_time < NS_PER_SEC)
		return 0;
	receiver->flush_time = events[count - 1].time;
	return conversion_flush(receiver->conversion) ?: output_flush(receiver->output);
}

/* The daemon may keep the socket open for a while after the end. */
static int take_decoded(void *userdata, const struct event *events, size_t count)
{
	return pipeline_write(userdata, events, count)
		       ?: events[count - 1].kind == EVENT_FILE_END ? SINK_SATISFIED
								   : 0;
}

int receive_recording(int fd, struct output *output, FILE *spool, bool show_progress,
		      uint64_t planned_duration, struct analysis *analysis, struct received *ret)
{
	const struct file_format *format = spool ? packed_codec.format : format_for_path(output_path(output)) ?: fxt_codec.format;
	CLEANUP(conversion_free) struct conversion *conversion = NULL;
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	struct receiver receiver = {
		.fd = fd,
		.output = output,
		.analysis = analysis,
		.flushes = format->flush && !spool,
		.show_progress = show_progress,
		.start = boot_time(),
		.planned_duration = planned_duration,
	};
	struct trace_outcome outcome = {};
	int r = spool ? conversion_new(format, NULL, false, write_temporary_file, spool,
				       &conversion)
		      : conversion_new(format, output_path(output), false, output_write, output,
				       &conversion);

	if (r < 0)
		return r;
	receiver.conversion = conversion;
	r = pipeline_init(&pipeline, NULL, take_events, &receiver)
		    ?: trace_read(read_stream, &receiver, take_decoded, &pipeline, &outcome);
	progress_hide();
	if (outcome.error == ERROR_NEWER_FORMAT)
		return log_error(outcome.error, "tracerd writes a newer format. Upgrade tracectl.");
	if (r >= 0 && !outcome.any)
		return log_error(EPIPE, "tracerd hung up before it had recorded anything.");

	r = r ?: pipeline_finish(&pipeline);
	if (r == -ENOMEM && pipeline.sink_result >= 0)
		log_no_memory();
	r = r ?: conversion_finish(conversion) ?: spool ? 0 : output_finish(output);
	if (r < 0 && receiver.flushes)
		output_salvage(output);
	receiver.received.counts = conversion_counts(conversion, &receiver.received.left_out);
	if (r >= 0)
		*ret = receiver.received;
	return r;
}
