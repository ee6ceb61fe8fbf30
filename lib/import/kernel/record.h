/* SPDX-License-Identifier: MIT */
#pragma once

/* One thing that a kernel's tracer has recorded, whatever the format of the file. */

#include "import/rebuilder.h"

#define UNKNOWN_TID UINT32_MAX

enum __attribute__((packed)) record_type {
	RECORD_OTHER, /* says only that its CPU was being recorded, and what ran there */
	RECORD_SWITCH,
	RECORD_WAKING,
	RECORD_WAKEUP,
	RECORD_WAKEUP_NEW,
	RECORD_MIGRATION,
	RECORD_BLOCKED_REASON,
	RECORD_MARKER,
	RECORD_HARDIRQ_ENTRY,
	RECORD_HARDIRQ_EXIT,
	RECORD_SOFTIRQ_ENTRY,
	RECORD_SOFTIRQ_EXIT,
	RECORD_LOSS, /* its CPU's records are missing, back to the one before */
	/* These two belong to no CPU, and may lie outside the time that was recorded. */
	RECORD_NAME,
	RECORD_CLOCK,
	N_RECORD_TYPES,
};

struct record {
	uint64_t time;
	enum record_type type;
	enum waker_kind context; /* WAKER_UNKNOWN unless the file has the kernel's flags */
	uint8_t source;          /* tells apart buffers that may hold the same events */
	uint16_t cpu;
	struct task current; /* its tid may be UNKNOWN_TID */

	/*
	 * Whom it is about. In a switch that is the thread that leaves, whose tid may be
	 * UNKNOWN_TID, and other is the one that comes. With a name, other is the parent to take it
	 * from.
	 */
	struct task task, other;
	enum thread_state state;
	bool is_side_band; /* a switch from perf's own records, and not from the tracepoint */
	uint16_t from, to; /* a wakeup has only the second */

	char letter;     /* of a marker; see markers.h */
	uint64_t number; /* events lost, a wall time, whether a sleep is for I/O, or a marker's */
	/* The name of a process, an interrupt, a sleep's function or a marker; a marker's track. */
	struct fxt_string text, track;
};

static inline struct record record_of(enum record_type type, uint64_t time, uint16_t cpu)
{
	return (struct record){time, type, .cpu = cpu, .current.tid = UNKNOWN_TID};
}

static inline bool record_has_cpu(const struct record *record)
{
	return record->type != RECORD_NAME && record->type != RECORD_CLOCK;
}
