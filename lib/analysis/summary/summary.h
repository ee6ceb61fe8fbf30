/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What is kept of a stretch of one host's time once its events are gone: the figures of every
 * cgroup and of the main threads, their culprits, and the worst stalls and waits. Summaries add up
 * to longer ones. docs/history.md says what they can tell.
 */

#include "analysis/stalls/digest.h"
#include "analysis/summary/shares.h"

#define MAX_ROW_SHARES 8
#define MAX_THREAD_STALLS 4
/* In choosing the main threads, a run weighs less than a wait, and a notable stall more. */
#define RUN_DISCOUNT 8
#define STALL_WEIGHT 16

/* A cgroup's, or a thread's for its time in one cgroup. */
struct summary_row {
	struct cgroup_info *cgroup; /* of a cgroup's row; NULL if that is not known */
	struct thread_info *thread; /* of a thread's row */
	struct tally tally;
	struct stall_totals notable, minor;
	struct stall_totals nearby; /* minor ones of a stretch that is partly outside the window */
	uint64_t longest_unlisted;  /* of its notable stalls */
	uint64_t worst_listed[N_STALL_KINDS]; /* the ranks of those that a decoder has added */
	struct shares culprits;               /* of its waits from MIN_STALL on */

	/* Only for a cgroup. */
	uint64_t unnamed;         /* the run and the wait of its threads that have no row */
	uint64_t longest_unnamed; /* of the notable stalls of its threads that have no row */
	struct shares neighbours;
	struct cgroup_info *quota;
	uint64_t quota_lead;
};

struct summary_rows {
	struct summary_row **list;
	size_t count, capacity;
	void *tree;
};

struct timed_mark {
	uint64_t wall_time;
	char *text;
};

/* Wall times, and the number of the newest stored summary that has gone into it. */
struct summary_extent {
	uint64_t start, end, last_sequence;
};

struct summary {
	json_object *header; /* as a file's */
	struct summary_extent extent;
	struct overview overview; /* what overview_add() takes */
	struct summary_rows cgroups, threads;
	struct stall *stalls;
	struct wait_record *waits;
	struct timed_mark *marks;
	size_t n_stalls, n_waits, n_marks;
	struct summary *next; /* these two are for a list of several hosts' */
	bool is_taken;
};

/* NULL without memory. The caller frees it with summary_free(), which accepts NULL. */
struct summary *summary_new(void);
void summary_free(struct summary *summary);
DEFINE_CLEANUP(struct summary *, summary_free)

/* These find the row or add an empty one. NULL without memory. */
struct summary_row *summary_cgroup(struct summary *summary, struct cgroup_info *cgroup);
struct summary_row *summary_thread(struct summary *summary, struct thread_info *thread);
/* NULL if there is none. */
struct summary_row *summary_find_thread(const struct summary *summary,
					const struct thread_info *thread);
/* Removes the threads' rows from this index on. */
void summary_drop_threads(struct summary *summary, size_t from);

/* These copy, and fail only for lack of memory. */
int summary_add_stall(struct summary *summary, const struct stall *stall);
int summary_add_wait(struct summary *summary, const struct wait_record *wait);
int summary_add_mark(struct summary *summary, uint64_t wall_time, const char *text);

/* For a stall of that length that it will not list. */
int summary_note_unlisted(struct summary *summary, const struct thread_info *thread, uint64_t held);

struct ranked_thread {
	double weight;
	uint32_t pid;
	const void *item;
};

/* Heaviest first, but a process's further threads weigh less, so that it crowds out no others. */
void rank_threads(struct ranked_thread *list, size_t count);

/* How much a summary keeps beyond each cgroup's row, worst stalls and worst wait. */
struct summary_limits {
	size_t threads, stalls, waits, marks;
};

extern const struct summary_limits stored_limits;

/* Drops the least significant. What is left is in no order, except that marks are by time. */
int summary_trim(struct summary *summary, const struct summary_limits *limits);
/* The same, but only once it is well past those limits. */
int summary_trim_if_large(struct summary *summary, const struct summary_limits *limits);

/* The one in the list that is of this header's host, or NULL. It gives each only once. */
const struct summary *summary_take_for_host(struct summary *list, const json_object *header);
