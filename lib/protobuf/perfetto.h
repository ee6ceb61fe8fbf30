/* SPDX-License-Identifier: MIT */
#pragma once

/* The packets of Perfetto's schema, in its own format or as a blob in FXT. */

#include "protobuf/writer.h"

enum {
	TRACE_PACKET = 1,

	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_TRACE_STATS = 35,
	PACKET_FOLLOWS_LOSS = 42,
	PACKET_SYSTEM_INFO = 45,
	PACKET_DEFLATED = 50,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_MACHINE = 98,
	PACKET_ZSTD = 133,
};

// clang-format off
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_FOLLOWS_LOSS = 3, BUNDLE_COMPACT = 4, BUNDLE_CLOCK = 5,
       BUNDLE_CLOCK_TIME = 6, BUNDLE_BOOT_TIME = 7, BUNDLE_ERROR = 8, BUNDLE_LAST_READ = 9,
       BUNDLE_PREVIOUS_END = 10 };
enum { FTRACE_TIME = 1, FTRACE_PID = 2, FTRACE_PRINT = 3, FTRACE_SWITCH = 4, FTRACE_FLAGS = 5,
       FTRACE_FREQUENCY = 11, FTRACE_WAKEUP = 17, FTRACE_BLOCKED_REASON = 18, FTRACE_WAKING = 20,
       FTRACE_SOFTIRQ_ENTRY = 24, FTRACE_SOFTIRQ_EXIT = 25, FTRACE_IRQ_ENTRY = 36,
       FTRACE_IRQ_EXIT = 37, FTRACE_WAKEUP_NEW = 114, FTRACE_PROCESS_FREE = 240,
       FTRACE_MIGRATION = 491 };
enum { SNAPSHOT_CLOCK = 1, CLOCK_FIELD_ID = 1, CLOCK_FIELD_TIME = 2, PERFETTO_REALTIME = 1,
       PERFETTO_BOOTTIME = 6 };
enum { FREQUENCY_KHZ = 1, FREQUENCY_CPU = 2 };
enum { TASK_COMM = 1, TASK_PID = 2, TASK_PRIO = 3 };
enum { SWITCH_STATE = 4, SWITCH_NEXT = 4 /* added to those three */ };
enum { WAKING_SUCCESS = 4, WAKING_CPU = 5 };
enum { TREE_PROCESS = 1, TREE_THREAD = 2 };
enum { PROCESS_PID = 1, PROCESS_COMMAND = 3, THREAD_TID = 1, THREAD_NAME = 2, THREAD_PID = 3 };
enum { SYSTEM_UTSNAME = 1, SYSTEM_CPUS = 8, SYSTEM_MACHINE_NAME = 17, UTSNAME_SYSTEM = 1,
       UTSNAME_RELEASE = 3 };
// clang-format on

/* machine is 0 unless the trace has several. The caller ends the packet with protobuf_end(). */
size_t perfetto_begin_packet(struct protobuf *out, uint32_t machine);

/*
 * Adds a packet that ties boot time to the wall clock, and notes it in *last_wall_time. It adds
 * nothing for a wall time that goes back, which Perfetto would report as an error.
 */
void perfetto_put_clocks(struct protobuf *out, uint32_t machine, uint64_t time, uint64_t wall_time,
			 uint64_t *last_wall_time);
