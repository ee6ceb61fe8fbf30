/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The inside of the reader of perf.data. Each of its files calls only those that come before it
 * here.
 */

#include <linux/perf_event.h>

#include "base/bytes.h"
#include "base/id-table.h"
#include "import/kernel/layouts.h"

/* One of the events that perf was asked for. */
struct perf_source {
	uint64_t sample_type, read_format, config;
	bool is_tracepoint, has_trailer;
	bool is_per_task, has_switch_records;
	size_t n_ids; /* one for each CPU, or for each CPU and thread */
};

struct known_id {
	uint32_t id; /* they count up from 1, so the low half tells them apart */
	uint32_t source;
};

struct perf {
	struct recording *recording;
	struct perf_source *sources;
	size_t n_sources;
	struct id_table ids;
	size_t n_ids;
	size_t n_searched, switch_source; /* of the sources; the second counts from 1 */
	bool has_switch_tracepoint, is_backward, has_chosen_threads;

	uint32_t features_taken;
	bool has_layouts;
	struct layouts layouts;
	unsigned n_cpus, n_online_cpus;
	char model_name[sizeof((struct topology){}.model_name)];
	uint64_t lost, lost_samples; /* as the kernel told on the way, and as perf summed up */
	/* The loss that the previous record reported. Its time is 0 if there was none. */
	struct {
		uint64_t time;
		uint16_t cpu;
	} loss;
};

/* perf writes numbers as its machine has them, which is little-endian here. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	uint64_t number = 0;

	if (unlikely((size_t)(cursor->end - cursor->at) < size))
		return cursor_fail(cursor);
	memcpy(&number, cursor->at, size);
	cursor->at += size;
	return number;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_fixed(cursor, sizeof(uint64_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_fixed(cursor, sizeof(uint32_t));
}

/* Takes that many items off the front. The part is empty if there are fewer. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t count, size_t item_size)
{
	const uint8_t *start = cursor->at;

	if (count == 0 || count > (size_t)(cursor->end - cursor->at) / item_size) {
		if (count > 0)
			cursor_fail(cursor);
		return (struct cursor){};
	}
	cursor->at += count * item_size;
	return (struct cursor){start, cursor->at};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* features.c: what perf says of the machine. */

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_CACHE = 20,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
	N_FEATURES_READ,
};

bool perf_wants_feature(uint64_t feature);
int perf_take_feature(struct perf *perf, uint64_t feature, struct cursor data);

/* records.c: what the kernel has recorded. */

int perf_add_source(struct perf *perf, struct cursor attributes, struct cursor ids);
int perf_take_record(struct perf *perf, const struct perf_event_header *header, struct cursor body);
/* After the last record. */
void perf_finish(struct perf *perf);
