/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/draft.h"

/* A part bridges a pause of this many times its length, and more once the parts make a pattern. */
#define REACH 5
#define REACH_IN_PATTERN 15
#define MIN_PATTERN 4
#define MAX_PAUSE (200 * NS_PER_MS)

bool draft_reaches(const struct draft *draft, uint64_t start, uint64_t end)
{
	const struct stall *stall = &draft->stall;
	uint64_t pause = start - MIN(start, stall_end(stall));

	return !draft_is_over(draft, start) &&
	       pause / (stall->count >= MIN_PATTERN ? REACH_IN_PATTERN : REACH) <= end - start;
}

bool draft_is_over(const struct draft *draft, uint64_t time)
{
	uint64_t pause = time - MIN(time, stall_end(&draft->stall));

	return pause > MAX_PAUSE || pause / REACH > draft->stall.held;
}

void draft_begin(struct draft *draft, struct actor *actor, enum stall_kind kind, uint64_t start,
		 const struct overview *overview)
{
	draft->actor = actor_ref(actor);
	draft->stall.kind = kind;
	draft->stall.start = start;
	draft->stall.wall_start = overview->wall_offset ? start + overview->wall_offset : 0;
}

/* Returns how much of it is new. */
static uint64_t add_part(struct stall *stall, uint64_t start, uint64_t end)
{
	uint64_t added = end - MIN(end, MAX(start, stall_end(stall)));

	stall->count += start >= stall_end(stall);
	stall->held += added;
	stall->length = MAX(end, stall_end(stall)) - stall->start;
	return added;
}

void draft_add_wait(struct draft *draft, const struct wait *wait)
{
	struct stall *stall = &draft->stall;

	draft->causes[main_cause(wait->causes)] +=
		add_part(stall, wait->start, wait->start + wait->length);
	stall->partial |= wait->partial;
	if (wait->quota && !stall->quota)
		stall->quota = cgroup_info_ref(wait->quota);
}

void draft_find_culprit(struct draft *draft, const struct wait *wait)
{
	struct stall *stall = &draft->stall;
	const struct holder *culprit;
	struct wait_record record;

	if (wait->length / 2 <= draft->culprit_wait || !wait->actor->wants_culprits)
		return;
	draft->culprit_wait = wait->length;
	wait_record_init(&record, wait);
	culprit = wait_record_culprit(&record);
	thread_info_unref(stall->culprit.thread);
	stall->culprit = culprit ? *culprit : (struct holder){};
	if (stall->culprit.thread)
		thread_info_ref(stall->culprit.thread);
	wait_record_done(&record);
}

void draft_add_sleep(struct draft *draft, uint64_t start, uint64_t end, enum sleep_kind kind)
{
	draft->reasons[reason_for_kind[kind]] += add_part(&draft->stall, start, end);
	draft->stall.for_reply = kind == SLEEP_REPLY;
	draft->last_sleep = end - start;
}

int draft_add_stack(struct draft *draft, struct stack *stack, uint64_t end)
{
	return draft->actor && draft->stall.kind == STALL_BLOCKED && stall_end(&draft->stall) == end
		       ? code_votes_add(&draft->sleeps, stack, draft->last_sleep, false)
		       : 0;
}

struct stall draft_read(const struct draft *draft, const struct track *track)
{
	struct stall stall = draft->stall;

	stall.thread = draft->actor->info;
	stall.partial |= draft->is_unfinished;
	stall.cause = main_cause(draft->causes);
	stall.reason = main_reason(draft->reasons);
	if (stall.kind == STALL_BLOCKED)
		stall.code = code_votes_winner(&draft->sleeps, stall.held);
	stall.root = stall.kind == STALL_BLOCKED ? roots_largest(&draft->roots, track)
						 : stall_own_root(&stall);
	return stall;
}

void draft_done(struct draft *draft)
{
	stall_done(&draft->stall);
	roots_done(&draft->roots);
	code_votes_done(&draft->sleeps);
	actor_unref(draft->actor);
	*draft = (struct draft){};
}
