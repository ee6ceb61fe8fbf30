/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the finder, for the files that make it up. */

#include "analysis/stalls/draft.h"
#include "analysis/stalls/finder.h"
#include "analysis/stalls/judge.h"
#include "base/first-error.h"

/* A judgement waits this long, so that it knows the thread's habits on both sides. */
#define JUDGEMENT_DELAY (5 * NS_PER_SEC)

/* A thread's runs since it last waited for work, or handed any over. */
struct burst {
	uint64_t start, told;
	int64_t run; /* negative while the analysis has yet to tell of a run from before its start
		      */
	uint32_t caller; /* the serial number of the thread whose request began it, or 0 */
	bool saw_start, has_samples;
	uint64_t stolen;
};

struct watch {
	struct actor *actor; /* the present one, borrowed */
	struct track *track;
	struct burst burst;
	struct habits habits;
	uint32_t span_depth;
	struct draft *drafts[STALL_BUSY]; /* by kind; NULL until one is needed */
	uint64_t asleep_told_until;       /* the end of the last suspect sleep that was a stall */
	TAILQ_HEAD(, suspect) suspects;   /* the latest first */
	LIST_ENTRY(watch) link;
	struct code_votes *samples; /* of its burst; NULL until there is one */
};

/* A long sleep or burst, which is a stall if it turns out to be unusual. */
struct suspect {
	TAILQ_ENTRY(suspect) link, link_in_watch;
	struct watch *watch;
	struct evidence evidence;
	bool is_cut; /* by a gap, so no more of it will come */
	struct draft draft;
};

struct finder {
	struct finder_options options;
	uint64_t culprits_from;
	int error;
	size_t index; /* among the observers */
	const struct overview *overview;
	struct timeline *timeline;
	LIST_HEAD(, watch) watches;
	TAILQ_HEAD(, suspect) suspects; /* the oldest first */
	size_t n_suspects;
};

/* suspects.c keeps stalls until they are complete and judged. */

void tell_of_draft(struct finder *finder, const struct watch *watch, struct draft *draft,
		   bool goes_on);
/* Accepts NULL. */
void close_draft(struct finder *finder, const struct watch *watch, struct draft *draft);
/* The stall that a wait or a sleep is a part of. These two give NULL without memory. */
struct draft *draft_for(struct finder *finder, struct watch *watch, enum stall_kind kind,
			uint64_t start, uint64_t end);
struct suspect *add_suspect(struct finder *finder, struct watch *watch, enum stall_kind kind,
			    uint64_t start);
/* Tells of it if it is a stall, and frees it. */
void judge_suspect(struct finder *finder, struct suspect *suspect);
/* Those that ended by then. */
void judge_until(struct finder *finder, uint64_t time);

static inline void judge_due(struct finder *finder, uint64_t now)
{
	judge_until(finder, now - MIN(now, JUDGEMENT_DELAY));
}
