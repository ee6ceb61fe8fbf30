/* SPDX-License-Identifier: MIT */

#include "codec/fxt/decoding.h"

/* Of two events that are out of order, the damage may as well be in the first. */
static int retract(struct decoder *decoder)
{
	struct event_batch *batch = &decoder->batch;

	if (batch->count > 0)
		events_unref(&batch->events[--batch->count], 1);
	return ERROR_CORRUPT;
}

int decoder_check_order(struct decoder *decoder, uint64_t time)
{
	if (!decoder->inside_file)
		return decoder->saw_header ? ERROR_CORRUPT : ERROR_NO_HEADER;
	return time < decoder->time ? retract(decoder) : 0;
}

int decoder_emit(struct decoder *decoder, const struct event *event)
{
	int r = event->kind == EVENT_FILE_BEGIN ? 0 : decoder_check_order(decoder, event->time);

	if (r < 0)
		return r;
	if (event->kind == EVENT_FILE_BEGIN) {
		stack_coder_done(&decoder->stacks);
		decoder->switch_time = 0;
	}
	decoder->saw_header = true;
	decoder->inside_file = event->kind != EVENT_FILE_END;
	decoder->time = event->time;
	return event_batch_add(&decoder->batch, event);
}
