/* SPDX-License-Identifier: MIT */
#pragma once

/* What a trace holds, in a fixed amount of memory beside an entry for each tid. */

#include "base/id-table.h"
#include "model/event.h"
#include "model/header.h"

#define MAX_LISTED_GAPS 1000

struct gap {
	uint64_t start, end, lost;
	uint16_t cpu;
	enum loss_reason reason;
};

struct contents {
	json_object *header;       /* of the first file */
	struct topology *topology; /* every CPU that was ever online */
	struct event_counts counts;
	uint64_t start, end; /* boot time */
	uint64_t wall_start; /* 0 if unknown */
	uint64_t duration;   /* without the time between files */
	uint64_t threads;

	uint64_t n_gaps; /* with losses that are not tied to a CPU */
	struct gap gaps[MAX_LISTED_GAPS];
	uint64_t lost_on_cpu[MAX_CPUS];

	struct boot_id boot; /* of the latest file */
	struct id_table start_times;
	uint64_t gap_start[MAX_CPUS + 1];
};

/* NULL if out of memory. The caller frees it with contents_free(), which accepts NULL. */
struct contents *contents_new(void);
void contents_free(struct contents *contents);
DEFINE_CLEANUP(struct contents *, contents_free)

/* An event_sink_fn whose userdata is the contents, for events from files. */
int contents_add(void *userdata, const struct event *events, size_t count);
