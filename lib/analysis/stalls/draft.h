/* SPDX-License-Identifier: MIT */
#pragma once

/* A stall that is being put together, from waits or from sleeps that come back to back. */

#include "analysis/stalls/roots.h"

/* Starts out as zeros, which is no stall. */
struct draft {
	struct actor *actor; /* as the thread was in its last part; NULL while there is none */
	struct stall stall;
	bool is_unfinished;                   /* its last part has not been seen to end */
	uint64_t sampled;                     /* how much of its held time the culprits stand for */
	struct holder culprits[MAX_CULPRITS]; /* the largest first; those with no time are empty */
	uint64_t causes[N_CAUSES], reasons[N_REASONS];
	struct roots roots;
	uint64_t last_sleep; /* its length */
	struct code_votes sleeps;
};

/* Whether a wait or a sleep from start to end is close enough behind to be a part of it. */
bool draft_reaches(const struct draft *draft, uint64_t start, uint64_t end);
/* Whether nothing that starts at this time or later can be. */
bool draft_is_over(const struct draft *draft, uint64_t time);

void draft_begin(struct draft *draft, struct actor *actor, enum stall_kind kind, uint64_t start,
		 const struct overview *overview);
/* These take a wait or a sleep again as it grows. */
void draft_add_wait(struct draft *draft, const struct wait *wait);
void draft_add_sleep(struct draft *draft, uint64_t start, uint64_t end, enum sleep_kind kind);

/* For the stack of a sleep that ended then. It does nothing unless that is its last. */
int draft_add_stack(struct draft *draft, struct stack *stack, uint64_t end);

/* From this much held time on, every reader of a trace samples the same waits. */
#define SAMPLED_STALL (NOTABLE_STALL / 2)

/*
 * For a wait that it has just added. Ranking culprits takes time, so it does that only whenever the
 * stall has grown by a part, and lets them stand for all of that part.
 */
void draft_sample_culprits(struct draft *draft, const struct wait *wait);

/* The stall so far, which borrows from the draft. */
struct stall draft_read(const struct draft *draft, const struct track *track);
/* Leaves it as no stall. */
void draft_done(struct draft *draft);
