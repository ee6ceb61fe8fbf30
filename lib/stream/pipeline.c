/* SPDX-License-Identifier: MIT */

#include "stream/pipeline.h"

static int deliver(void *userdata, const struct event *events, size_t count)
{
	struct pipeline *pipeline = userdata;

	pipeline->any |= count > 0;
	if (pipeline->clipper)
		coverage_add(&pipeline->coverage, events, count);
	pipeline->sink_result = pipeline->sink(pipeline->userdata, events, count);
	return pipeline->sink_result;
}

int pipeline_init(struct pipeline *pipeline, const struct range *range, event_sink_fn sink,
		  void *userdata)
{
	int r = joiner_new(deliver, pipeline, &pipeline->joiner);

	pipeline->sink = sink;
	pipeline->userdata = userdata;
	return r < 0 || !range
		       ? r
		       : clipper_new(range, joiner_write, pipeline->joiner, &pipeline->clipper);
}

void pipeline_done_at_exit(struct pipeline *pipeline)
{
	clipper_free(pipeline->clipper);
	joiner_free(pipeline->joiner);
}

int pipeline_write(void *userdata, const struct event *events, size_t count)
{
	struct pipeline *pipeline = userdata;

	return pipeline->clipper ? clipper_write(pipeline->clipper, events, count)
				 : joiner_write(pipeline->joiner, events, count);
}

int pipeline_finish(struct pipeline *pipeline)
{
	return (pipeline->clipper ? clipper_finish(pipeline->clipper) : 0)
		       ?: joiner_finish(pipeline->joiner);
}
