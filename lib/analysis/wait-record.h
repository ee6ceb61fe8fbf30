/* SPDX-License-Identifier: MIT */
#pragma once

/* A wait that is kept after the analysis has moved on. Any thread may use it. */

#include "analysis/analysis.h"

/* A thread, or else an interrupt. */
struct holder {
	struct thread_info *thread;
	uint16_t interrupt;
	bool soft, realtime;
	uint32_t n_alike; /* if not 0, it stands for this many short-lived threads of its name */
	uint64_t ns;
	const char *host; /* borrowed; NULL unless whoever keeps it tells hosts apart */
};

struct wait_record {
	struct thread_info *thread, *waker;
	struct cgroup_info *quota;          /* whose quota throttled it, or NULL */
	const char *host;                   /* as in a holder */
	uint64_t start, wall_start, length; /* the wall time is 0 if it is not known */
	uint64_t causes[N_CAUSES], idle_elsewhere;
	uint16_t cpu;
	bool partial, preempted;
	enum waker_kind waker_kind;
	size_t n_culprits;
	struct holder culprits[MAX_CULPRITS];
};

/* Within on_wait or on_wait_so_far. The caller ends with wait_record_done(). */
void wait_record_init(struct wait_record *record, const struct wait *wait);
/* The copy ends with wait_record_done() too. */
struct wait_record wait_record_copy(const struct wait_record *record);
void wait_record_done(struct wait_record *record);

/* Who is to blame for its main cause. NULL if that is throttling or an idle CPU. */
const struct holder *wait_record_culprit(const struct wait_record *record);
