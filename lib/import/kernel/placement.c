/* SPDX-License-Identifier: MIT */

#include "import/kernel/placement.h"

/* A CPU leaves idle within this time, and a wait that is longer counts as lasting. */
#define MAX_IDLE_EXIT NS_PER_MS
#define MIN_PROMPT_WAITS 20

static bool has_idled_since(const struct idle_history *cpu, uint64_t time)
{
	return cpu->is_idle || cpu->left_idle > time;
}

enum placement placements_judge(struct placements *placements, uint64_t start, uint64_t end,
				const struct idle_history *last, const struct idle_history *next)
{
	bool next_idled = has_idled_since(next, start);
	bool last_stayed_idle = last->is_idle && last->went_idle <= start + MAX_PLACING_TIME;
	bool is_prompt = end - start <= MAX_PLACING_TIME, is_lasting = end - start > MAX_IDLE_EXIT;

	if (!next_idled && (is_prompt || is_lasting)) {
		__typeof__(placements->prompt) *counts =
			is_prompt ? &placements->prompt : &placements->lasting;

		counts->all++;
		counts->moved += last != next;
	}
	/* No CPU idles for long with a thread on its queue. */
	if (last == next || is_prompt || last_stayed_idle || (next->is_idle && !is_lasting))
		return WAITED_ON_NEXT_CPU;
	return next_idled ? WAITED_ON_LAST_CPU : WAITED_ON_EITHER;
}

/*
 * A prompt wait leaves no time for a pull, so those show how often this kernel places a thread on
 * another busy CPU. If lasting waits move over twice as often, most of their moves were pulls.
 */
enum placement placements_usual(const struct placements *placements)
{
	double placed, moved;

	if (placements->prompt.all < MIN_PROMPT_WAITS || placements->lasting.all == 0)
		return WAITED_ON_NEXT_CPU;
	placed = (double)placements->prompt.moved / (double)placements->prompt.all;
	moved = (double)placements->lasting.moved / (double)placements->lasting.all;
	return moved > 2 * placed ? WAITED_ON_LAST_CPU : WAITED_ON_NEXT_CPU;
}
