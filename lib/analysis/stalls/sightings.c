/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/sightings.h"

#include "analysis/stalls/path.h"

#define MIN_SIGHTINGS 4

static void forget_first(struct sighting_list *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stack_unref(list->list[i].stack);
	list->count -= count;
	if (list->count > 0)
		memmove(list->list, list->list + count, list->count * sizeof(*list->list));
}

int sighting_add(struct sighting_list *list, struct sighting sighting, uint64_t needed_since)
{
	if (list->count == list->capacity && list->count > 0 &&
	    list->list[list->count / 2].end < needed_since)
		forget_first(list, list->count / 2);
	if (list->count == list->capacity) {
		size_t capacity = MAX(2 * list->capacity, MIN_SIGHTINGS);
		struct sighting *larger = reallocarray(list->list, capacity, sizeof(*larger));

		if (!larger)
			return -ENOMEM;
		list->list = larger;
		list->capacity = capacity;
	}
	stack_ref(sighting.stack);
	list->list[list->count++] = sighting;
	return 0;
}

static void list_done(struct sighting_list *list)
{
	forget_first(list, list->count);
	free(list->list);
}

void sightings_free(struct sightings *sightings)
{
	if (!sightings)
		return;
	list_done(&sightings->samples);
	list_done(&sightings->sleeps);
	list_done(&sightings->steals);
	list_done(&sightings->releases);
	free(sightings);
}

/* The index of the first that ends after that time. */
static size_t first_after(const struct sighting_list *list, uint64_t time)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->list[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares that name
#define FOREACH_WITHIN(at, sightings, start, until) \
	for (size_t at = first_after(sightings, start); \
	     at < (sightings)->count && (sightings)->list[at].end <= (until); at++)
// NOLINTEND(bugprone-macro-parentheses)

static int add_run(struct whereabouts *whereabouts, const struct sightings *sightings,
		   uint64_t start, uint64_t end)
{
	int r = 0;

	FOREACH_WITHIN(i, &sightings->samples, start, end)
	r = r
		    ?: code_votes_add(&whereabouts->running, sightings->samples.list[i].stack,
				      sightings->samples.list[i].ns, true);
	FOREACH_WITHIN(i, &sightings->steals, start, end)
	whereabouts->stolen +=
		MIN(sightings->steals.list[i].ns, sightings->steals.list[i].end - start);
	return r;
}

/* A step lies within one sleep. */
static int add_sleep(struct code_votes *votes, const struct sighting_list *sleeps, uint64_t start,
		     uint64_t end)
{
	size_t found = first_after(sleeps, start);

	if (found == sleeps->count || sleeps->list[found].end - sleeps->list[found].ns > start)
		return 0;
	return code_votes_add(votes, sleeps->list[found].stack, end - start, false);
}

int whereabouts_add(struct whereabouts **whereabouts, const struct step *step)
{
	const struct sightings *sightings = step->track->sightings;
	uint64_t end = step->start + step->length;

	if (!sightings || (step->state != TIME_RUN && step->state != TIME_SLEEP))
		return 0;
	*whereabouts = *whereabouts ?: calloc(1, sizeof(**whereabouts));
	if (!*whereabouts)
		return -ENOMEM;
	if (step->state == TIME_SLEEP)
		return add_sleep(&(*whereabouts)->asleep[step->reason], &sightings->sleeps,
				 step->start, end);
	FOREACH_WITHIN(i, &sightings->releases, step->start, end)
	if (sightings->releases.list[i].sleeper == step->sleeper) {
		stack_unref((*whereabouts)->release);
		(*whereabouts)->release = stack_ref(sightings->releases.list[i].stack);
	}
	return add_run(*whereabouts, sightings, step->start, end);
}

struct code whereabouts_code(const struct whereabouts *whereabouts, enum time_kind state,
			     uint8_t reason, uint64_t ns)
{
	if (!whereabouts || (state != TIME_RUN && state != TIME_SLEEP))
		return (struct code){};
	/* No tick comes, and so no sample, while the CPU is stolen. */
	return state == TIME_RUN
		       ? code_votes_winner(&whereabouts->running, ns - MIN(ns, whereabouts->stolen))
		       : code_votes_winner(&whereabouts->asleep[reason], ns);
}

void whereabouts_free(struct whereabouts *whereabouts)
{
	if (!whereabouts)
		return;
	code_votes_done(&whereabouts->running);
	for (size_t i = 0; i < N_REASONS; i++)
		code_votes_done(&whereabouts->asleep[i]);
	stack_unref(whereabouts->release);
	free(whereabouts);
}
