/* SPDX-License-Identifier: MIT */

#include "codec/codec.h"

#include <errno.h>

#include "base/decompressor.h"
#include "codec/fxt/decoder.h"

struct input {
	int fd;
	uint64_t *bytes;
};

static ssize_t read_counting(void *userdata, void *buffer, size_t size)
{
	struct input *input = userdata;
	ssize_t n = read_from_fd(&input->fd, buffer, size);

	*input->bytes += MAX(n, 0);
	return n;
}

int trace_stream_read(read_fn read, void *input, event_sink_fn sink, void *userdata,
		      struct trace_outcome *ret)
{
	CLEANUP(decoder_free) struct decoder *decoder = NULL;
	const struct event *events;
	bool cut_short = false;
	int r;

	ret->error = decoder_new(read, input, &decoder);
	if (ret->error < 0)
		return 0;
	while ((r = decoder_read(decoder, &events)) > 0) {
		ret->any = true;
		for (int i = 0; i < r; i++)
			if (events[i].kind == EVENT_FILE_END && !events[i].complete)
				cut_short = true;
		r = sink(userdata, events, r);
		if (r != 0)
			return MIN(r, 0);
	}
	ret->error = r;
	ret->complete = r == 0 && !cut_short;
	ret->offset = decoder_offset(decoder);
	return 0;
}

int trace_file_read(int fd, event_sink_fn sink, void *userdata, struct trace_outcome *ret)
{
	CLEANUP(decompressor_free) struct decompressor *unpacker = NULL;
	struct input input = {fd, &ret->bytes};
	int r;

	*ret = (struct trace_outcome){};
	ret->error = decompressor_new(read_counting, &input, &unpacker);
	if (ret->error < 0)
		return 0;
	r = trace_stream_read(decompressor_read, unpacker, sink, userdata, ret);
	ret->compression = decompressor_compression(unpacker);
	ret->packed_offset = decompressor_damage_offset(unpacker);
	return r;
}

bool trace_is_damaged(const struct trace_outcome *outcome)
{
	return outcome->error == -EMEDIUMTYPE || outcome->error == -ENOMSG ||
	       outcome->error == -ENODATA || outcome->error == -EBADMSG;
}
