/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the Perfetto exporter. */

#include "export/export.h"
#include "protobuf/perfetto.h"
#include "protobuf/samples.h"

#define PERFETTO_MAX_CPUS 1024

struct perfetto {
	const struct file_target *target;
	struct protobuf out;
	struct protobuf cpus[PERFETTO_MAX_CPUS]; /* the events of each one's next bundle */
	bool follows_gap[PERFETTO_MAX_CPUS];     /* of each one's next bundle */
	struct id_table tracks;                  /* those that have been described lately */
	uint64_t wall_time;                      /* the last that it was given */
	struct perfetto_samples samples;

	/* With several hosts, each is a machine, and its times are moved to the wall clock. */
	uint32_t machine;
	uint64_t shift;
};

/* The caller ends it with protobuf_end(). */
static inline size_t begin_timed_packet(struct perfetto *perfetto, uint64_t time)
{
	size_t packet = perfetto_begin_packet(&perfetto->out, perfetto->machine);

	protobuf_number(&perfetto->out, PACKET_TIMESTAMP, time);
	protobuf_number(&perfetto->out, PACKET_SEQUENCE, perfetto->machine + 1);
	return packet;
}

/* tracks.c has the events that Perfetto has no ftrace event for. */
void perfetto_put_app(struct perfetto *perfetto, const struct event *event,
		      const struct thread_identity *id);
void perfetto_put_interrupt(struct perfetto *perfetto, const struct event *event);
void perfetto_put_throttle(struct perfetto *perfetto, const struct event *event);
void perfetto_put_steal(struct perfetto *perfetto, const struct event *event);
void perfetto_put_loss(struct perfetto *perfetto, const struct event *event); /* or a gap's edge */
