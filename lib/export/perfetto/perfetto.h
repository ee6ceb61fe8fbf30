/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the Perfetto exporter, and the numbers that it needs from Perfetto's schema. */

#include "export/export.h"
#include "protobuf/writer.h"

#define PERFETTO_MAX_CPUS 1024

enum {
	TRACE_PACKET = 1,

	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_SYSTEM_INFO = 45,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_MACHINE = 98,
};

struct perfetto {
	struct export_target target;
	struct protobuf out;
	struct protobuf cpus[PERFETTO_MAX_CPUS]; /* the events of each one's next bundle */
	struct id_table tracks;                  /* those that have been described lately */
	uint64_t wall_time;                      /* the last that it was given */

	/* With several hosts, each is a machine, and its times are moved to those of the wall
	 * clock. */
	uint32_t machine;
	uint64_t shift;
};

/* The caller ends it with protobuf_end(). */
size_t perfetto_begin_packet(struct perfetto *perfetto, uint64_t time);
/* For programs' events, interrupts, throttling and loss. */
void perfetto_put_on_track(struct perfetto *perfetto, const struct event *event,
			   const struct sched_state *state);
