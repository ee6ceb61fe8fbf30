/* SPDX-License-Identifier: MIT */

/* Who held the CPU during one wait, from the run queue's log. */

#include "analysis/wait-group.h"

/* Moves the actor's scratch into the ranking, which keeps the largest. */
static size_t rank(struct actor *actor, struct culprit *list, size_t count, size_t capacity)
{
	struct culprit entry = {actor, actor ? actor->scratch : 0};
	size_t at = count;

	if (entry.ns == 0)
		return count;
	actor->scratch = 0;
	for (; at > 0 && list[at - 1].ns < entry.ns; at--)
		if (at < capacity)
			list[at] = list[at - 1];
	if (at < capacity)
		list[at] = entry;
	return MIN(count + 1, capacity);
}

size_t run_queue_rank_culprits(const struct run_queue *queue, const struct queue_place *place,
			       struct culprit *list, size_t count, size_t capacity)
{
	const struct wait_group *group = place->group;
	uint64_t since = MAX(place->joined, group->stretches_since);
	size_t first = queue->n_slices, ranked = 0;

	while (first > 0 && slice_end(queue, first - 1) > since) {
		const struct slice *slice = &queue->slices[--first];

		if (slice->actor)
			slice->actor->scratch += unthrottled_part(
				group, MAX(slice->start, since),
				MIN(slice_end(queue, first), place->collected_until));
	}
	/* In place: the ranking never grows past the entry that has just been read. */
	for (size_t i = 0; i < count; i++) {
		list[i].actor->scratch += list[i].ns;
		ranked = rank(list[i].actor, list, ranked, capacity);
	}
	for (size_t i = first; i < queue->n_slices; i++)
		ranked = rank(queue->slices[i].actor, list, ranked, capacity);
	return ranked;
}
