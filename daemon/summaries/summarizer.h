/* SPDX-License-Identifier: MIT */
#pragma once

/* The analyser's user that cuts time into stretches, and makes a summary of each. */

#include "daemon/live/analyser.h"

/* The owner fills in the first five fields while it is no user, and calls summarizer_init(). */
struct summarizer {
	struct analyser *analyser;
	uint64_t stretch;    /* they end at multiples of this by the wall clock */
	unsigned categories; /* of a live stream; a file says its own */
	/* Takes over the summary. It runs on the analyser's thread. */
	void (*on_summary)(void *userdata, struct summary *summary);
	void *userdata;

	struct live_user user;
	uint64_t start, due, wall_offset;
	_Atomic uint64_t open_since; /* the start's wall time or 0, for any thread */
};

void summarizer_init(struct summarizer *summarizer);
/* A work_fn for the summarizer, on the analyser's thread: ends the stretch at that time. */
int summarizer_cut(void *userdata, uint64_t time);
