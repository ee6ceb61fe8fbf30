/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/finding.h"

#define MAX_SUSPECTS 8192

void tell_of_draft(struct finder *finder, const struct watch *watch, struct draft *draft,
		   bool goes_on)
{
	struct stall stall = draft_read(draft, watch->track);

	stall.goes_on = goes_on;
	if (stall.held > stall.told || !goes_on)
		record_error(finder, finder->options.on_stall(finder->options.userdata,
							      draft->actor, &stall));
	draft->stall.told = stall.held;
	draft->stall.count_told = stall.count;
}

void close_draft(struct finder *finder, const struct watch *watch, struct draft *draft)
{
	if (!draft || !draft->actor)
		return;
	tell_of_draft(finder, watch, draft, false);
	draft_done(draft);
}

struct draft *draft_for(struct finder *finder, struct watch *watch, enum stall_kind kind,
			uint64_t start, uint64_t end)
{
	struct draft *draft = watch->drafts[kind] =
		watch->drafts[kind] ?: calloc(1, sizeof(*draft));

	record_error(finder, draft ? 0 : -ENOMEM);
	if (draft && draft->actor && !draft_reaches(draft, start, end))
		close_draft(finder, watch, draft);
	if (draft && !draft->actor)
		draft_begin(draft, watch->actor, kind, start, finder->overview);
	if (draft && draft->actor != watch->actor) {
		actor_unref(draft->actor);
		draft->actor = actor_ref(watch->actor);
	}
	return draft;
}

static void drop_suspect(struct finder *finder, struct suspect *suspect)
{
	TAILQ_REMOVE(&finder->suspects, suspect, link);
	TAILQ_REMOVE(&suspect->watch->suspects, suspect, link_in_watch);
	finder->n_suspects--;
	draft_done(&suspect->draft);
	free(suspect);
}

void judge_suspect(struct finder *finder, struct suspect *suspect)
{
	struct watch *watch = suspect->watch;
	struct stall *stall = &suspect->draft.stall;
	enum judgement judgement;

	if (stall->kind == STALL_BUSY) {
		judgement = is_busy_burst(stall->held, &watch->habits) ? STALL : NO_STALL;
		stall->usual = habits_usual_burst(&watch->habits);
	} else {
		judgement = judge_sleep(&suspect->evidence, &watch->habits);
	}
	stall->is_doubtful = judgement == MAYBE_STALL;
	if (judgement != NO_STALL)
		tell_of_draft(finder, watch, &suspect->draft,
			      suspect->draft.is_unfinished && !suspect->is_cut &&
				      !watch->track->has_ended);
	/* If it goes on, the next suspect is the same one. */
	if (judgement == STALL && stall->kind == STALL_BUSY && stall->start == watch->burst.start)
		watch->burst.told = stall->held;
	if (judgement == STALL && stall->kind == STALL_BLOCKED)
		watch->asleep_told_until = stall_end(stall);
	drop_suspect(finder, suspect);
}

void judge_until(struct finder *finder, uint64_t time)
{
	for (struct suspect *suspect = TAILQ_FIRST(&finder->suspects), *next;
	     suspect &&
	     (stall_end(&suspect->draft.stall) <= time || finder->n_suspects > MAX_SUSPECTS);
	     suspect = next) {
		next = TAILQ_NEXT(suspect, link);
		judge_suspect(finder, suspect);
	}
}

struct suspect *add_suspect(struct finder *finder, struct watch *watch, enum stall_kind kind,
			    uint64_t start)
{
	struct suspect *suspect = calloc(1, sizeof(*suspect)),
		       *latest = TAILQ_FIRST(&watch->suspects);

	/* This is more of the same sleep. */
	if (latest && latest->draft.stall.start == start && latest->draft.stall.kind == kind)
		drop_suspect(finder, latest);
	judge_due(finder, watch->track->end);
	record_error(finder, suspect ? 0 : -ENOMEM);
	if (!suspect)
		return NULL;
	suspect->watch = watch;
	draft_begin(&suspect->draft, watch->actor, kind, start, finder->overview);
	TAILQ_INSERT_TAIL(&finder->suspects, suspect, link);
	TAILQ_INSERT_HEAD(&watch->suspects, suspect, link_in_watch);
	finder->n_suspects++;
	return suspect;
}
