/* SPDX-License-Identifier: MIT */
#pragma once

/* The worst of some threads' stalls, their sums, and the verdict that follows from them. */

#include "analysis/stalls/stall.h"
#include "base/id-table.h"

/* The one that held its thread longest is first. */
struct stall_list {
	struct stall *stalls;
	size_t count;
};

struct stall_sum {
	uint64_t held, count;
	struct id_table threads;
	uint64_t
		named; /* the part that is those threads', since a summary does not name them all */
};

/* Starts out as zeros. */
struct digest {
	struct stall_list notable, doubtful;
	struct stall_list minor[N_STALL_KINDS];
	uint64_t notable_ns[N_STALL_KINDS], minor_ns[N_STALL_KINDS];
	struct stall_sum blocked[N_REASONS];
	uint64_t longest_unlisted; /* of the notable stalls that summaries may have left out */

	/* Of other threads: the longest notable one, and the longest in serving a chosen thread. */
	struct stall_list elsewhere, serving;
};

enum verdict_kind {
	VERDICT_WAITING = STALL_WAITING,
	VERDICT_BLOCKED = STALL_BLOCKED,
	VERDICT_BUSY = STALL_BUSY,
	VERDICT_NONE,
	VERDICT_UNKNOWN,
	N_VERDICTS,
};

extern const char *const verdict_names[N_VERDICTS];

/* It borrows from the digest. */
struct verdict {
	enum verdict_kind kind;
	/* The worst of that kind; for none, the longest; for unknown, a candidate; or NULL. */
	const struct stall *stall;
	const struct stall_list *list; /* the stalls to show */
};

/* These two copy the stall. */
int digest_add(struct digest *digest, const struct stall *stall);
int digest_add_other(struct digest *digest, const struct stall *stall, bool serves_chosen);
/* A summary has these apart: the stalls that it lists, whose the sums are, and the sums. */
int digest_list(struct digest *digest, const struct stall *stall);
int digest_name_thread(struct digest *digest, const struct thread_info *thread,
		       const struct stall_totals *totals);
void digest_add_totals(struct digest *digest, const struct stall_totals *notable,
		       const struct stall_totals *minor);
/* After the last: drops a thread's own stall where it is the root of another's, which says more. */
void digest_finish(struct digest *digest);
/* Leaves it as zeros. */
void digest_done(struct digest *digest);

/* The tally is that of the chosen threads. */
struct verdict digest_verdict(const struct digest *digest, const struct tally *total,
			      const struct overview *overview);

/* Whether one thread let go of both at about the same moment. */
bool stalls_ended_together(const struct stall *a, const struct stall *b);
