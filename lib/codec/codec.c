/* SPDX-License-Identifier: MIT */

#include "codec/codec.h"

static const struct codec *const codecs[] = {&fxt_codec, &packed_codec};

const struct codec *codec_for(struct decompressor *input)
{
	for (size_t i = 0; i < ELEMENTS(codecs); i++)
		if (codecs[i]->recognizes(input))
			return codecs[i];
	return NULL;
}

void trace_outcome_finish(struct trace_outcome *outcome, const struct decompressor *input)
{
	outcome->bytes = decompressor_input_size(input);
	outcome->compression = decompressor_compression(input);
	outcome->packed_offset = decompressor_damage_offset(input);
}

int trace_read(read_fn read, void *source, event_sink_fn sink, void *userdata,
	       struct trace_outcome *ret)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	int r;

	*ret = (struct trace_outcome){.error = decompressor_new(read, source, &input)};
	if (ret->error < 0)
		return 0;
	/* A file that no codec recognizes goes to the FXT decoder, which says what is wrong. */
	ret->codec = codec_for(input) ?: &fxt_codec;
	r = ret->codec->decode(input, sink, userdata, ret);
	trace_outcome_finish(ret, input);
	return r;
}

void trace_skip_to(int fd, uint64_t wall_time)
{
	for (size_t i = 0; i < ELEMENTS(codecs) && wall_time > MAX_STEP_IN_FILE; i++)
		if (codecs[i]->skip_to)
			codecs[i]->skip_to(fd, wall_time - MAX_STEP_IN_FILE);
}

bool trace_is_damaged(const struct trace_outcome *outcome)
{
	return outcome->error == ERROR_NOT_A_TRACE || outcome->error == ERROR_NO_HEADER ||
	       outcome->error == ERROR_NO_EVENTS || outcome->error == ERROR_CUT_OFF ||
	       outcome->error == ERROR_CORRUPT;
}
