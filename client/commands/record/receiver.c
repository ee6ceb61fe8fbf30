/* SPDX-License-Identifier: MIT */

#include "client/commands/record/receiver.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "client/output/conversion.h"
#include "client/output/progress.h"
#include "codec/fxt/decoder.h"
#include "codec/fxt/encoder.h"
#include "stream/joiner.h"

#define PROGRESS_INTERVAL_MS 250

struct receiver {
	int fd;
	struct output *output;
	struct encoder *encoder; /* one of these two */
	struct conversion *conversion;
	struct joiner *to_analysis;
	struct received received;
	bool began, ended;
	uint64_t first_time, last_time, flush_time;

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

static int take_events(struct receiver *receiver, const struct event *events, size_t count)
{
	struct received *received = &receiver->received;
	const struct event *last = &events[count - 1];

	if (!receiver->began) {
		/* The decoder starts with the header or not at all. */
		int r = receiver->conversion
				? 0
				: encoder_open(receiver->encoder, events[0].time, events[0].header,
					       output_write, receiver->output);
		if (r < 0)
			return r;
		receiver->began = true;
		receiver->first_time = events[0].time;
	}
	receiver->last_time = last->time;
	receiver->ended = last->kind == EVENT_FILE_END;
	received->complete = receiver->ended && last->complete;

	event_counts_add(&received->counts, events, count);
	for (const struct event *event = events; event <= last; event++)
		if (event->kind == EVENT_GAP_END)
			received->lost_to[event->reason] += event->gap_end.lost;
		else if (event->kind == EVENT_LOSS)
			received->lost_to[event->reason] += event->loss.lost;
	return (receiver->conversion ? conversion_write(receiver->conversion, events, count)
				     : encoder_write(receiver->encoder, events, count))
		       ?: receiver->to_analysis ? joiner_write(receiver->to_analysis, events, count)
						: 0;
}

/* For whoever reads the other end of a pipe, and so that a killed client leaves something. */
static int flush_now_and_then(struct receiver *receiver)
{
	if (receiver->conversion || receiver->last_time - receiver->flush_time < NS_PER_SEC)
		return 0;
	receiver->flush_time = receiver->last_time;
	return encoder_flush(receiver->encoder) ?: output_flush(receiver->output);
}

int receive_recording(int fd, struct output *output, bool show_progress, uint64_t planned_duration,
		      struct analysis *analysis, struct received *ret)
{
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	CLEANUP(decoder_free) struct decoder *decoder = NULL;
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	CLEANUP(conversion_free) struct conversion *conversion = NULL;
	enum format format = format_for_path(output_path(output));
	struct receiver receiver = {
		.fd = fd,
		.output = output,
		.show_progress = show_progress,
		.start = boot_time(),
		.planned_duration = planned_duration,
	};
	const struct event *events;
	int count = 0, r = 0;

	if (decoder_new(read_stream, &receiver, &decoder) < 0 || encoder_new(&encoder) < 0 ||
	    (analysis && joiner_new(analysis_write, analysis, &joiner) < 0))
		return log_no_memory();
	if (format != FORMAT_FXT && format != N_FORMATS)
		r = conversion_new(format, output_path(output), false, output_write, output,
				   &conversion);
	if (r < 0)
		return r;
	receiver.conversion = conversion;
	receiver.to_analysis = joiner;
	receiver.encoder = encoder;

	while (r >= 0 && !receiver.ended && (count = decoder_read(decoder, &events)) > 0)
		r = take_events(&receiver, events, count) ?: flush_now_and_then(&receiver);
	progress_hide();
	if (count == -EPROTONOSUPPORT)
		return log_error(count, "tracerd writes a newer format. Upgrade tracectl.");
	if (r >= 0 && !receiver.began)
		return log_error(EPIPE, "tracerd hung up before it had recorded anything.");

	r = r
		    ?: conversion
		       ? conversion_finish(conversion)
		       : encoder_close(encoder, receiver.last_time, receiver.received.complete);
	r = r ?: output_finish(output);
	if (r < 0) {
		if (conversion)
			return r;
		output_salvage(output);
		return r == -ENOMEM ? log_no_memory() : r;
	}
	if (joiner && joiner_finish(joiner) < 0)
		return log_no_memory();
	receiver.received.duration = receiver.last_time - receiver.first_time;
	*ret = receiver.received;
	return 0;
}
