/* SPDX-License-Identifier: MIT */
#pragma once

/* Samples of running threads as Perfetto's PerfSample packets, with their frames interned. */

#include "model/event.h"
#include "protobuf/writer.h"

/* What one sequence of packets has interned. Starts out as zeros. */
struct perfetto_samples {
	struct sample_tables *tables;
};

/* Adds one packet. pid and tid are as the rest of the trace has them. */
void perfetto_put_sample(struct perfetto_samples *samples, struct protobuf *out, uint32_t machine,
			 const struct event *event, uint32_t pid, uint32_t tid);
/* The next packet begins the sequence anew. */
void perfetto_samples_done(struct perfetto_samples *samples);
