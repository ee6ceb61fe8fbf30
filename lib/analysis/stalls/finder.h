/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The observer that finds every thread's stalls. One that is made of waits has a culprit only if
 * another observer wants that thread's.
 */

#include "analysis/stalls/stall.h"

struct finder_options {
	/*
	 * Borrows both; the actor is the thread's in the stall's last part. Stalls come in no
	 * order. Those made of waits, or of sleeps that plainly held up work, come from MIN_STALL
	 * on.
	 */
	int (*on_stall)(void *userdata, const struct actor *actor, const struct stall *stall);
	void *userdata;
	/* The length from which any other sleep, or a run, is judged by the thread's habits. */
	uint64_t min_judged;
	bool names_code; /* whether stalls say in which functions they were */
};

struct finder;

/*
 * Adds itself to the analysis. The caller frees *ret after the analysis has stopped, with
 * finder_free(), which accepts NULL.
 */
int finder_new(struct analysis *analysis, const struct finder_options *options,
	       struct finder **ret);
void finder_free(struct finder *finder);
DEFINE_CLEANUP(struct finder *, finder_free)

/* Finding a culprit takes time, so shorter stalls may have none. It starts at min_judged / 2. */
void finder_want_culprits_from(struct finder *finder, uint64_t held);

/*
 * After analysis_checkpoint(): judges by what is known so far, and tells of the stalls that go on.
 * Those come again, with told set, when they have grown and when they end.
 */
int finder_checkpoint(struct finder *finder);
