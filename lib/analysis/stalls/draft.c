/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/draft.h"

/* A part bridges a pause of this many times its length, and more once the parts make a pattern. */
#define REACH 5
#define REACH_IN_PATTERN 15
#define MIN_PATTERN 4
#define SAMPLED_PART 8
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

static void forget_culprits(struct draft *draft)
{
	for (size_t i = 0; i < MAX_CULPRITS; i++) {
		thread_info_unref(draft->culprits[i].thread);
		draft->culprits[i] = (struct holder){};
	}
	draft->sampled = 0;
}

static bool is_actor(const struct holder *holder, const struct actor *actor)
{
	return actor->info ? holder->thread && holder->thread->id.tid == actor->info->id.tid
			   : !holder->thread && holder->interrupt == actor->interrupt;
}

/* A new one takes the last place, if it has more time than the one that is there. */
static void add_culprit(struct holder list[static MAX_CULPRITS], const struct actor *actor,
			uint64_t ns)
{
	size_t at = 0;

	while (at < MAX_CULPRITS - 1 && !is_actor(&list[at], actor))
		at++;
	ns += is_actor(&list[at], actor) ? list[at].ns : 0;
	if (ns <= list[at].ns)
		return;
	thread_info_unref(list[at].thread);
	for (; at > 0 && list[at - 1].ns < ns; at--)
		list[at] = list[at - 1];
	list[at] = (struct holder){thread_info_ref(actor->info), actor->interrupt, actor->soft,
				   actor->realtime, .ns = ns};
}

void draft_sample_culprits(struct draft *draft, const struct wait *wait)
{
	struct culprit culprits[MAX_CULPRITS];
	uint64_t held = draft->stall.held;
	size_t count;

	if (draft->sampled < SAMPLED_STALL && held >= SAMPLED_STALL)
		forget_culprits(draft);
	if (held - draft->sampled < held / SAMPLED_PART || !wait->actor->wants_culprits)
		return;
	count = wait_culprits(wait, culprits);
	for (size_t i = 0; i < count; i++)
		add_culprit(draft->culprits, culprits[i].actor,
			    (unsigned __int128)culprits[i].ns * (held - draft->sampled) /
				    wait->length);
	draft->sampled = held;
}

/* It borrows from the draft. */
static struct holder main_culprit(const struct draft *draft)
{
	struct wait_record all = {draft->actor->info};
	const struct holder *culprit;

	memcpy(all.causes, draft->causes, sizeof(all.causes));
	memcpy(all.culprits, draft->culprits, sizeof(all.culprits));
	while (all.n_culprits < MAX_CULPRITS && all.culprits[all.n_culprits].ns > 0)
		all.n_culprits++;
	culprit = wait_record_culprit(&all);
	return culprit ? *culprit : (struct holder){};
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
	if (stall.kind == STALL_WAITING)
		stall.culprit = main_culprit(draft);
	if (stall.kind == STALL_BLOCKED)
		stall.code = code_votes_winner(&draft->sleeps, stall.held);
	stall.root = stall.kind == STALL_BLOCKED ? roots_largest(&draft->roots, track)
						 : stall_own_root(&stall);
	return stall;
}

void draft_done(struct draft *draft)
{
	stall_done(&draft->stall);
	forget_culprits(draft);
	roots_done(&draft->roots);
	code_votes_done(&draft->sleeps);
	actor_unref(draft->actor);
	*draft = (struct draft){};
}
