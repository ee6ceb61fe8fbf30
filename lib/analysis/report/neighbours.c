/* SPDX-License-Identifier: MIT */

#include "analysis/report/neighbours.h"

#include <string.h>

#include "base/macros.h"

/* Every table may have this many, whatever the others have taken. */
#define ASSURED_SLOTS 16
#define BUCKET_SIZE (BUCKET_SLOTS * sizeof(struct neighbour))

static inline struct neighbour *bucket_of(const struct neighbours *table, uint32_t number)
{
	return (struct neighbour *)neighbours_bucket(table, number);
}

static size_t counted_slots(uint32_t capacity)
{
	return capacity > ASSURED_SLOTS ? capacity : 0;
}

static bool may_grow(const struct neighbours *table, const struct neighbour_budget *budget)
{
	return table->capacity < ASSURED_SLOTS ||
	       (table->capacity < budget->most_slots &&
		2 * (size_t)table->capacity <= budget->slots_left);
}

/* Each bucket divides in two, so none overflows. */
static int grow(struct neighbours *table, struct neighbour_budget *budget)
{
	struct neighbours grown = {.capacity = MAX(2 * table->capacity, BUCKET_SLOTS),
				   table->is_partial};

	grown.slots = aligned_alloc(BUCKET_SIZE, grown.capacity * sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	memset(grown.slots, 0, grown.capacity * sizeof(*grown.slots));
	for (uint32_t i = 0; i < table->capacity; i++) {
		struct neighbour *slot = bucket_of(&grown, table->slots[i].number);

		while (table->slots[i].number && slot->number)
			slot++;
		if (table->slots[i].number)
			*slot = table->slots[i];
	}
	neighbours_done(table, budget);
	budget->slots_left -= counted_slots(grown.capacity);
	*table = grown;
	return 0;
}

static inline float weight_of(const struct neighbour *slot)
{
	return (float)(int64_t)slot->ns + slot->inherited;
}

static inline struct neighbour *lighter(struct neighbour *a, struct neighbour *b)
{
	return weight_of(b) < weight_of(a) ? b : a;
}

int neighbours_add(struct neighbours *table, struct neighbour_budget *budget, uint32_t number,
		   int64_t ns)
{
	struct neighbour *bucket, *least;

	for (;;) {
		unsigned found = 0;

		bucket = bucket_of(table, number);
		/* Without a branch for each, since which one it is cannot be foreseen. */
		for (unsigned i = 0; bucket && i < BUCKET_SLOTS; i++)
			found |= (bucket[i].number == number) << i;
		if (likely(found)) {
			bucket += __builtin_ctz(found);
			bucket->ns = MAX((int64_t)bucket->ns + ns, 0);
			return 0;
		}
		if (ns <= 0)
			return 0;
		if (bucket && (bucket[BUCKET_SLOTS - 1].number == 0 || !may_grow(table, budget)))
			break;
		if (grow(table, budget) < 0)
			return -ENOMEM;
	}
	/* Slots fill from the first. */
	for (least = bucket; bucket[BUCKET_SLOTS - 1].number == 0 && least->number;)
		least++;
	if (least->number) {
		least = lighter(lighter(bucket, bucket + 1), lighter(bucket + 2, bucket + 3));
		table->is_partial = true;
	}
	*least = (struct neighbour){number, weight_of(least), ns};
	return 0;
}

void neighbours_done(struct neighbours *table, struct neighbour_budget *budget)
{
	budget->slots_left += counted_slots(table->capacity);
	free(table->slots);
	*table = (struct neighbours){};
}
