/* SPDX-License-Identifier: MIT */
#pragma once

/* Where a kernel puts the fields in its raw events, by that kernel's own format descriptions. */

#include "import/kernel/tracepoints.h"

#define MAX_LAYOUTS 32
#define N_STATE_BITS 16

struct tep_handle;

struct field_layout {
	uint16_t offset, size;
	uint16_t flags; /* libtraceevent's, with LAYOUT_PRESENT */
};

struct layout {
	uint16_t id;
	enum record_type type;
	struct field_layout fields[N_FIELDS];
};

/* It holds no pointer, so that it can pass between processes. Any content is safe to read with. */
struct layouts {
	uint8_t count, is_big_endian;
	char state_letters[N_STATE_BITS]; /* as sched_switch prints each bit; or NUL */
	struct layout other;              /* the fields that all events begin with */
	struct layout of[MAX_LAYOUTS];
};

/* Calls libtraceevent, and so is for the helper only. */
void layouts_from_tep(struct tep_handle *tep, struct layouts *ret);

/* Returns the event's type. What does not fit within its size is left out. */
enum record_type layouts_read_event(const struct layouts *layouts, const void *data, size_t size,
				    struct fields *ret);
/* THREAD_STATE_UNKNOWN unless the event is a switch, whose format spells its state. */
enum thread_state layouts_state(const struct layouts *layouts, const struct fields *fields);
