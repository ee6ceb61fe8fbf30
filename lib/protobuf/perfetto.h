/* SPDX-License-Identifier: MIT */
#pragma once

/* The packets of Perfetto's schema, for whatever writes them: its own format, or a blob in FXT. */

#include "protobuf/writer.h"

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

/* machine is 0 unless the trace has several. The caller ends the packet with protobuf_end(). */
size_t perfetto_begin_packet(struct protobuf *out, uint32_t machine);

/*
 * Adds a packet that ties boot time to the wall clock, and notes it in *last_wall_time. It adds
 * nothing for a wall time that goes back, which Perfetto would report as an error.
 */
void perfetto_put_clocks(struct protobuf *out, uint32_t machine, uint64_t time, uint64_t wall_time,
			 uint64_t *last_wall_time);
