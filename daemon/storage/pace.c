/* SPDX-License-Identifier: MIT */

#include "daemon/storage/pace.h"

#include "base/clock.h"
#include "base/units.h"

/* From this many bytes of FXT a second, about a million events, other threads compress them. */
#define BUSY_RATE (32 * MIB)
#define BUSY_INTERVAL (50 * NS_PER_MS)
#define CPUS_PER_COMPRESSOR 16
#define MIN_COMPRESSORS 2
#define MAX_COMPRESSORS 8
/* The most that packed files take on the loads in docs/performance.md: bytes, and of zstd's size.
 */
#define PACKED_EVENT_SIZE 3.5
#define PACKED_SHARE 0.42
/* The rate of writing is an average over about this long. */
#define RATE_MEMORY (20 * NS_PER_MINUTE)

void pace_add(struct pace *pace, uint64_t time, uint64_t events)
{
	pace->time += time;
	pace->events += events;
	if (pace->time > RATE_MEMORY) {
		pace->time /= 2;
		pace->bytes /= 2;
		pace->events /= 2;
	}
}

void pace_forget(struct pace *pace)
{
	pace->bytes = pace->events = pace->time = 0;
}

void pace_done(struct pace *pace)
{
	frame_pool_free(TAKE(pace->pool));
}

static uint64_t budget_for(const struct pace *pace, uint64_t capacity, double bytes)
{
	return (uint64_t)MIN((double)capacity * (double)pace->time / (bytes + 1),
			     (double)(INT64_MAX / 2));
}

uint64_t pace_budget(const struct pace *pace, uint64_t capacity)
{
	return budget_for(pace, capacity, (double)pace->bytes);
}

uint64_t pace_budget_if_packed(const struct pace *pace, uint64_t capacity)
{
	return budget_for(
		pace, capacity,
		MIN((double)pace->events * PACKED_EVENT_SIZE, (double)pace->bytes * PACKED_SHARE));
}

struct frame_pool *pace_choose_pool(struct pace *pace, uint64_t time)
{
	long cpus;

	if (time - pace->encoded_since >= BUSY_INTERVAL) {
		pace->is_busy = (double)pace->encoded / BUSY_RATE >
				(double)(time - pace->encoded_since) / NS_PER_SEC;
		pace->encoded_since = time;
		pace->encoded = 0;
	}
	/* Should there be no pool, the store's thread does the work itself. */
	if (pace->is_busy && !pace->pool && (cpus = sysconf(_SC_NPROCESSORS_ONLN)) > 1)
		frame_pool_new(CLAMP(cpus / CPUS_PER_COMPRESSOR, MIN_COMPRESSORS, MAX_COMPRESSORS),
			       &pace->pool);
	return pace->is_busy ? pace->pool : NULL;
}
