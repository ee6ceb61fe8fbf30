/* SPDX-License-Identifier: MIT */

/* Who held the CPU during one wait, from the run queue's log. */

#include "analysis/wait-group.h"

struct ranking {
	struct culprit *list;
	size_t count, capacity;
	uint64_t least; /* what another must exceed to get in */
};

static void insert(struct ranking *ranking, struct culprit entry)
{
	size_t at = MIN(ranking->count, ranking->capacity - 1);

	ranking->count = at + 1;
	for (; at > 0 && ranking->list[at - 1].ns < entry.ns; at--)
		ranking->list[at] = ranking->list[at - 1];
	ranking->list[at] = entry;
	if (ranking->count == ranking->capacity)
		ranking->least = ranking->list[ranking->count - 1].ns;
}

/* Moves the actor's scratch into the ranking, which keeps the largest. */
static inline void rank(struct ranking *ranking, struct actor *actor)
{
	uint64_t ns = actor->scratch;

	actor->scratch = 0;
	if (unlikely(ns > ranking->least))
		insert(ranking, (struct culprit){actor, ns});
}

size_t run_queue_rank_culprits(const struct run_queue *queue, const struct queue_place *place,
			       struct culprit *list, size_t count, size_t capacity)
{
	const struct wait_group *group = place->group;
	const struct slice *end = queue->slices + queue->n_slices, *first = end;
	uint64_t since = MAX(place->joined, group->stretches_since), until = place->collected_until;
	struct ranking ranking = {list, 0, capacity};
	bool was_throttled = group->n_stretches > 0;

	while (first > queue->slices && until > since) {
		uint64_t start = CLAMP((first - 1)->start, since, until);

		if (likely((--first)->actor))
			first->actor->scratch += unlikely(was_throttled)
							 ? unthrottled_part(group, start, until)
							 : until - start;
		until = start;
	}
	/* In place: the ranking never grows past the entry that has just been read. */
	for (size_t i = 0; i < count; i++) {
		list[i].actor->scratch += list[i].ns;
		rank(&ranking, list[i].actor);
	}
	for (const struct slice *slice = first; slice < end; slice++)
		if (likely(slice->actor))
			rank(&ranking, slice->actor);
	return ranking.count;
}
