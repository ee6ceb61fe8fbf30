/* SPDX-License-Identifier: MIT */
#pragma once

/* A profile, and what is said about it however it is shown. */

#include "analysis/label.h"
#include "analysis/profile/profile.h"

struct profile_view {
	const struct profile *profile;
	const struct overview *overview;
	const char *state; /* as --state has it */
	bool is_mixed;     /* it may have several states */
	uint64_t time[N_TIME_KINDS], total, without_stack;
	uint64_t n_samples, n_sleeps; /* the stacks that it is made from */
};

void profile_view_add_up(struct profile_view *view);
/* Such as "web-1, 10s from 14:03:00: 3.2s running, from 320 samples." */
struct label profile_view_summary(const struct profile_view *view);
/* The frame that follows a row's stack and says its state, or an empty one if that goes without
 * saying. */
struct short_text profile_view_state_frame(const struct profile_view *view,
					   const struct profile_row *row);
