/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/habits.h"

#include "base/macros.h"

#define SLEEP_SCALE_SHIFT 18
#define BURST_SCALE_SHIFT 10
#define SIMILAR_WITHIN 3 /* times */
#define MIN_BURSTS 20
#define MAX_COUNT (UINT16_MAX / 2)

/* 0 for a length below 1 << shift, and one more for each doubling. */
static inline unsigned scale_of(uint64_t length, unsigned shift, unsigned n_scales)
{
	unsigned scale = 63 - __builtin_clzll(length >> (shift - 1) | 1);

	return MIN(scale, n_scales - 1);
}

static void halve(uint16_t *counts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		counts[i] /= 2;
}

static void age_sleeps(struct habits *habits)
{
	habits->n_sleeps /= 2;
	habits->run /= 2;
	habits->asleep /= 2;
	habits->idle /= 2;
	for (struct place *place = habits->places; place < habits->places + N_PLACES; place++) {
		place->count /= 2;
		place->idle /= 2;
		halve(place->lengths, N_SLEEP_SCALES);
	}
}

static inline bool is_at(const struct place *place, struct sleep sleep)
{
	return place->sleep.kind == sleep.kind && place->sleep.futex == sleep.futex;
}

/* Gives up the least used, but never the one with the most idle time. */
static struct place *replace_place(struct habits *habits, struct sleep sleep)
{
	struct place *idlest = habits->places, *least = NULL;

	for (struct place *place = habits->places; place < habits->places + N_PLACES; place++)
		if (place->idle > idlest->idle)
			idlest = place;
	for (struct place *place = habits->places; place < habits->places + N_PLACES; place++)
		if (place != idlest && (!least || place->count < least->count))
			least = place;
	*least = (struct place){sleep};
	return least;
}

struct place *habits_add_sleep(struct habits *habits, struct sleep sleep, uint64_t length,
			       uint64_t idle)
{
	struct place *place = habits->places;

	while (place < habits->places + N_PLACES && !is_at(place, sleep))
		place++;
	if (unlikely(place == habits->places + N_PLACES))
		place = replace_place(habits, sleep);
	if (unlikely(habits->n_sleeps == MAX_COUNT))
		age_sleeps(habits);
	habits->n_sleeps++;
	habits->asleep += length;
	habits->idle += idle;
	place->count++;
	place->idle += idle;
	place->lengths[scale_of(length, SLEEP_SCALE_SHIFT, N_SLEEP_SCALES)]++;
	return place;
}

void habits_retract_idle(struct habits *habits, struct place *place, uint64_t idle)
{
	idle = MIN(idle, place->idle);
	place->idle -= idle;
	habits->idle -= MIN(idle, habits->idle);
}

void habits_add_burst(struct habits *habits, uint64_t length)
{
	if (unlikely(habits->n_bursts == MAX_COUNT)) {
		habits->n_bursts /= 2;
		halve(habits->bursts, N_BURST_SCALES);
	}
	habits->n_bursts++;
	habits->bursts[scale_of(length, BURST_SCALE_SHIFT, N_BURST_SCALES)]++;
}

const struct place *habits_place(const struct habits *habits, struct sleep sleep)
{
	static const struct place unknown;

	for (const struct place *place = habits->places; place < habits->places + N_PLACES; place++)
		if (is_at(place, sleep))
			return place;
	return &unknown;
}

unsigned place_sleeps_like(const struct place *place, uint64_t length)
{
	unsigned count = 0;

	for (unsigned i = scale_of(length / SIMILAR_WITHIN, SLEEP_SCALE_SHIFT, N_SLEEP_SCALES);
	     i < N_SLEEP_SCALES; i++)
		count += place->lengths[i];
	return count;
}

bool habits_idles_at(const struct habits *habits, const struct place *place)
{
	return place->idle > habits->idle / 4;
}

uint64_t habits_usual_burst(const struct habits *habits)
{
	unsigned longer = 0;

	for (unsigned i = N_BURST_SCALES; habits->n_bursts >= MIN_BURSTS && i-- > 0;) {
		longer += habits->bursts[i];
		if (longer > habits->n_bursts / 10U)
			return i < N_BURST_SCALES - 1 ? UINT64_C(1) << (BURST_SCALE_SHIFT + i)
						      : UINT64_MAX;
	}
	return UINT64_MAX;
}
