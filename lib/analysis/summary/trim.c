/* SPDX-License-Identifier: MIT */

/* What a summary gives up, to stay small. */

#include <string.h>

#include "analysis/summary/summary.h"

#define CGROUP_STALLS 2
#define SLACK 4
/* A thread that has this many heavier ones in its process weighs half. */
#define HALVING_THREADS 4

const struct summary_limits stored_limits = {
	.threads = 256, .stalls = 512, .waits = 64, .marks = 256};

static double weight_of(const struct summary_row *row)
{
	double weight = (double)row->tally.time[TIME_WAIT] +
			(double)row->minor.held[STALL_BLOCKED] +
			(double)row->tally.time[TIME_RUN] / RUN_DISCOUNT;

	for (size_t kind = 0; kind < N_STALL_KINDS; kind++)
		weight += STALL_WEIGHT * (double)row->notable.held[kind];
	return weight;
}

static int by_weight(const void *a, const void *b)
{
	return COMPARE(((const struct ranked_thread *)b)->weight,
		       ((const struct ranked_thread *)a)->weight);
}

static int by_process(const void *a, const void *b)
{
	return COMPARE(((const struct ranked_thread *)a)->pid,
		       ((const struct ranked_thread *)b)->pid)
		       ?: by_weight(a, b);
}

void rank_threads(struct ranked_thread *list, size_t count)
{
	qsort(list, count, sizeof(*list), by_process);
	for (size_t i = 0, place = 0; i < count; i++, place++) {
		place = i > 0 && list[i].pid == list[i - 1].pid ? place : 0;
		list[i].weight /= 1 + (double)place / HALVING_THREADS;
	}
	qsort(list, count, sizeof(*list), by_weight);
}

static int trim_threads(struct summary *summary, size_t limit)
{
	CLEANUP(free) struct ranked_thread *ranking = NULL;
	struct summary_rows *rows = &summary->threads;

	if (rows->count <= limit)
		return 0;
	ranking = calloc(rows->count, sizeof(*ranking));
	if (!ranking)
		return -ENOMEM;
	for (size_t i = 0; i < rows->count; i++)
		ranking[i] = (struct ranked_thread){weight_of(rows->list[i]),
						    rows->list[i]->thread->id.pid, rows->list[i]};
	rank_threads(ranking, rows->count);
	for (size_t i = 0; i < rows->count; i++)
		rows->list[i] = (struct summary_row *)ranking[i].item;
	for (size_t i = limit; i < rows->count; i++) {
		const struct summary_row *row = rows->list[i];
		struct summary_row *cgroup = summary_cgroup(summary, row->thread->id.cgroup);

		if (!cgroup)
			return -ENOMEM;
		cgroup->unnamed += tally_active(&row->tally);
		cgroup->longest_unnamed = MAX(cgroup->longest_unnamed, row->longest_unlisted);
	}
	summary_drop_threads(summary, limit);
	return 0;
}

/* The worst first. */
static int compare_stalls(const struct stall *a, const struct stall *b)
{
	return COMPARE(stall_rank(b), stall_rank(a));
}

static int compare_threads(const struct thread_info *a, const struct thread_info *b)
{
	return COMPARE(a->id.tid, b->id.tid) ?: COMPARE(a->id.start_time, b->id.start_time);
}

static int compare_identities(const struct stall *a, const struct stall *b)
{
	return compare_threads(a->thread, b->thread) ?: COMPARE(a->start, b->start) ?: COMPARE(a->kind, b->kind);
}

static int by_identity(const void *a, const void *b)
{
	return compare_identities(a, b) ?: compare_stalls(a, b);
}

/* A stall that crosses the edge of a stretch is in both, and is longer in the later. */
static void drop_repeats(struct summary *summary)
{
	size_t kept = 0;

	qsort(summary->stalls, summary->n_stalls, sizeof(struct stall), by_identity);
	for (struct stall *at = summary->stalls; at < summary->stalls + summary->n_stalls; at++) {
		struct stall *last = kept > 0 ? &summary->stalls[kept - 1] : NULL;

		if (!last || compare_identities(last, at) != 0) {
			summary->stalls[kept++] = *at;
			continue;
		}
		last->told = MIN(last->told, at->told);
		stall_done(at);
	}
	summary->n_stalls = kept;
}

struct candidate {
	struct stall stall;
	size_t place; /* among its thread's */
	bool is_needed;
};

static int by_thread(const void *a, const void *b)
{
	const struct stall *first = a, *second = b;

	return compare_threads(first->thread, second->thread) ?: compare_stalls(a, b);
}

static int compare_cgroups(const struct thread_info *a, const struct thread_info *b)
{
	return a->id.cgroup == b->id.cgroup ? 0 : strcmp(cgroup_path_of(a), cgroup_path_of(b));
}

static int by_cgroup(const void *a, const void *b)
{
	const struct stall *first = a, *second = b;

	return compare_cgroups(first->thread, second->thread) ?: compare_stalls(a, b);
}

/* Where there is room, a thread's further stalls come after the first few of all others. */
static int by_rank(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;

	return COMPARE(first->place >= MAX_THREAD_STALLS, second->place >= MAX_THREAD_STALLS)
		       ?: compare_stalls(a, b);
}

/* A verdict needs the worst stall of its kind, for each cgroup and each thread that has a row. */
static void mark_needed(const struct summary *summary, struct candidate *list, size_t count)
{
	unsigned seen = 0;

	qsort(list, count, sizeof(*list), by_thread);
	for (struct candidate *at = list; at < list + count; at++) {
		if (at > list && compare_threads(at[-1].stall.thread, at->stall.thread) == 0)
			at->place = at[-1].place + 1;
		seen = at->place > 0 ? seen : 0;
		at->is_needed = !(seen & 1U << at->stall.kind) &&
				summary_find_thread(summary, at->stall.thread);
		seen |= 1U << at->stall.kind;
	}
	qsort(list, count, sizeof(*list), by_cgroup);
	for (size_t i = 0, place = 0; i < count; i++, place++) {
		if (i == 0 || compare_cgroups(list[i - 1].stall.thread, list[i].stall.thread) != 0)
			place = seen = 0;
		list[i].is_needed |= !(seen & 1U << list[i].stall.kind) ||
				     (place < CGROUP_STALLS && list[i].stall.held >= NOTABLE_STALL);
		seen |= 1U << list[i].stall.kind;
	}
}

int summary_note_unlisted(struct summary *summary, const struct thread_info *thread, uint64_t held)
{
	struct summary_row *row = summary_find_thread(summary, thread), *cgroup;

	if (held < NOTABLE_STALL)
		return 0;
	cgroup = summary_cgroup(summary, thread->id.cgroup);
	if (!cgroup)
		return -ENOMEM;
	cgroup->longest_unlisted = MAX(cgroup->longest_unlisted, held);
	if (row)
		row->longest_unlisted = MAX(row->longest_unlisted, held);
	else
		cgroup->longest_unnamed = MAX(cgroup->longest_unnamed, held);
	return 0;
}

static int trim_stalls(struct summary *summary, size_t room)
{
	struct candidate *list;
	size_t count;
	int r = 0;

	if (summary->n_stalls == 0)
		return 0;
	drop_repeats(summary);
	count = summary->n_stalls;
	list = calloc(count + 1, sizeof(*list));
	if (!list)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		list[i].stall = summary->stalls[i];
	mark_needed(summary, list, count);
	qsort(list, count, sizeof(*list), by_rank);

	summary->n_stalls = 0;
	for (struct candidate *at = list; at < list + count; at++) {
		if (at->is_needed || (room > 0 && at->stall.held >= NOTABLE_STALL)) {
			room -= !at->is_needed;
			summary->stalls[summary->n_stalls++] = at->stall;
			continue;
		}
		if (!at->stall.is_doubtful)
			r = r ?: summary_note_unlisted(summary, at->stall.thread, at->stall.held);
		stall_done(&at->stall);
	}
	free(list);
	return r;
}

static int waits_by_length(const void *a, const void *b)
{
	return COMPARE(((const struct wait_record *)b)->length,
		       ((const struct wait_record *)a)->length);
}

static int waits_by_cgroup(const void *a, const void *b)
{
	return compare_cgroups(((const struct wait_record *)a)->thread,
			       ((const struct wait_record *)b)->thread)
		       ?: waits_by_length(a, b);
}

/* Each cgroup's worst goes to the front, and the longest of the rest after those. */
static void trim_waits(struct summary *summary, size_t room)
{
	struct wait_record *waits = summary->waits;
	size_t kept = 0;

	if (summary->n_waits <= room)
		return;
	qsort(waits, summary->n_waits, sizeof(*waits), waits_by_cgroup);
	for (size_t i = 0; i < summary->n_waits; i++)
		if (kept == 0 || compare_cgroups(waits[kept - 1].thread, waits[i].thread) != 0) {
			struct wait_record other = waits[kept];

			waits[kept++] = waits[i];
			waits[i] = other;
		}
	qsort(waits + kept, summary->n_waits - kept, sizeof(*waits), waits_by_length);
	while (summary->n_waits > kept + room)
		wait_record_done(&waits[--summary->n_waits]);
}

static int marks_by_time(const void *a, const void *b)
{
	return COMPARE(((const struct timed_mark *)a)->wall_time,
		       ((const struct timed_mark *)b)->wall_time);
}

/* Thins them out evenly. */
static void trim_marks(struct summary *summary, size_t limit)
{
	size_t count = summary->n_marks;

	if (count > 1)
		qsort(summary->marks, count, sizeof(struct timed_mark), marks_by_time);
	summary->n_marks = 0;
	for (size_t i = 0; i < count; i++)
		if (summary->n_marks * count <= i * limit)
			summary->marks[summary->n_marks++] = summary->marks[i];
		else
			free(summary->marks[i].text);
}

int summary_trim(struct summary *summary, const struct summary_limits *limits)
{
	trim_waits(summary, limits->waits);
	trim_marks(summary, limits->marks);
	return trim_threads(summary, limits->threads) ?: trim_stalls(summary, limits->stalls);
}

int summary_trim_if_large(struct summary *summary, const struct summary_limits *limits)
{
	size_t needed = N_STALL_KINDS * (summary->cgroups.count + limits->threads);

	if (summary->n_waits > SLACK * (limits->waits + summary->cgroups.count))
		trim_waits(summary, limits->waits);
	if (summary->n_marks > SLACK * limits->marks)
		trim_marks(summary, limits->marks);
	return summary->threads.count > SLACK * limits->threads ||
			       summary->n_stalls > SLACK * (limits->stalls + needed)
		       ? summary_trim(summary, limits)
		       : 0;
}
