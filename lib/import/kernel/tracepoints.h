/* SPDX-License-Identifier: MIT */
#pragma once

/* The kernel's tracepoints that we read, and their fields, by the kernel's names for them. */

#include "import/kernel/recording.h"

enum field {
	FIELD_COMMON_TYPE,
	FIELD_COMMON_FLAGS,
	FIELD_COMMON_PID,
	FIELD_PID, /* of the thread that it is about, which in a switch is prev */
	FIELD_PRIO,
	FIELD_STATE,
	FIELD_NEXT_PID,
	FIELD_NEXT_PRIO,
	FIELD_FROM_CPU,
	FIELD_TO_CPU,
	FIELD_IO_WAIT,
	FIELD_CALLER,
	FIELD_COMM,
	FIELD_NEXT_COMM,
	FIELD_BUF,
	N_FIELDS,
};

#define FIRST_TEXT_FIELD FIELD_COMM

/* One event of a binary file. It starts out with nothing present. */
struct fields {
	unsigned present;
	uint64_t numbers[FIRST_TEXT_FIELD];
	struct fxt_string texts[N_FIELDS - FIRST_TEXT_FIELD];
};

static inline void fields_set_number(struct fields *fields, enum field field, uint64_t number)
{
	fields->present |= 1U << field;
	fields->numbers[field] = number;
}

/* The text ends at any NUL. */
static inline void fields_set_text(struct fields *fields, enum field field, const void *text,
				   size_t size)
{
	fields->present |= 1U << field;
	fields->texts[field - FIRST_TEXT_FIELD] = (struct fxt_string){text, strnlen(text, size)};
}

static inline bool fields_have(const struct fields *fields, enum field field)
{
	return fields->present >> field & 1;
}

/* RECORD_OTHER for any that we do not read. The name is without its group. */
enum record_type tracepoint_type(struct fxt_string name);
/* N_FIELDS likewise. */
enum field field_by_name(const char *name);

/*
 * Completes the record, which has its type, time and CPU, and adds it. If it lacks a field, or one
 * is out of range, it is counted as unreadable instead. A switch whose state is
 * THREAD_STATE_UNKNOWN gets it from its number.
 */
void recording_add_fields(struct recording *recording, struct record *record,
			  const struct fields *fields);

/* One of perf's own records of a switch, which name the peer only if they are for a whole CPU. */
struct side_band_switch {
	bool is_out, is_preempted, has_peer;
	uint32_t peer_tid;
};

/* Completes and adds the record, whose current thread is the one that comes or goes. */
void recording_add_side_band_switch(struct recording *recording, struct record *record,
				    const struct side_band_switch *change);
