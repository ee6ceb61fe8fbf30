/* SPDX-License-Identifier: MIT */

#include "protobuf/perfetto.h"

size_t perfetto_begin_packet(struct protobuf *out, uint32_t machine)
{
	size_t packet = protobuf_begin(out, TRACE_PACKET);

	if (machine)
		protobuf_number(out, PACKET_MACHINE, machine);
	return packet;
}

void perfetto_put_clocks(struct protobuf *out, uint32_t machine, uint64_t time, uint64_t wall_time,
			 uint64_t *last_wall_time)
{
	const uint64_t clocks[][2] = {{PERFETTO_BOOTTIME, time}, {PERFETTO_REALTIME, wall_time}};
	size_t packet, snapshot;

	if (wall_time <= *last_wall_time)
		return;
	*last_wall_time = wall_time;
	packet = perfetto_begin_packet(out, machine);
	snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);
	for (size_t i = 0; i < ELEMENTS(clocks); i++) {
		size_t clock = protobuf_begin(out, SNAPSHOT_CLOCK);

		protobuf_number(out, CLOCK_FIELD_ID, clocks[i][0]);
		protobuf_number(out, CLOCK_FIELD_TIME, clocks[i][1]);
		protobuf_end(out, clock);
	}
	protobuf_end(out, snapshot);
	protobuf_end(out, packet);
}
