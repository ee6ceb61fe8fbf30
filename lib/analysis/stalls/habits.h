/* SPDX-License-Identifier: MIT */
#pragma once

/* How a thread usually sleeps and runs. The older past counts for less. */

#include "model/sleep.h"

#define N_PLACES 4
#define N_SLEEP_SCALES 16 /* doubling from a quarter of a millisecond */
#define N_BURST_SCALES 24 /* doubling from a microsecond */

/* One way in which a thread sleeps: a kind, and for a futex which one. */
struct place {
	struct sleep sleep;
	bool is_contended; /* it has had to try again and again here, as for a lock */
	uint16_t count;
	uint16_t lengths[N_SLEEP_SCALES];
	uint64_t idle;
};

/* Starts out as zeros. A burst is the run time from one wait for work to the next. */
struct habits {
	uint16_t n_sleeps, n_bursts;
	uint64_t run, asleep, idle;
	uint16_t bursts[N_BURST_SCALES];
	struct place places[N_PLACES];
};

/* For a sleep that may have been a wait for work, and this much of which was idle. */
struct place *habits_add_sleep(struct habits *habits, struct sleep sleep, uint64_t length,
			       uint64_t idle);
/* That much of its idle time there has turned out not to be. */
void habits_retract_idle(struct habits *habits, struct place *place, uint64_t idle);
void habits_add_burst(struct habits *habits, uint64_t length);

/* One that is all zeros if the thread is not known to sleep so. */
const struct place *habits_place(const struct habits *habits, struct sleep sleep);
/* How often it has slept there for about that long, or longer. */
unsigned place_sleeps_like(const struct place *place, uint64_t length);
/* Whether a good part of the thread's idle time is spent there. */
bool habits_idles_at(const struct habits *habits, const struct place *place);

/* What nine in ten of its bursts stay below. UINT64_MAX if too few are known. */
uint64_t habits_usual_burst(const struct habits *habits);
