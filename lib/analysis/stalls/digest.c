/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/digest.h"

#include <errno.h>
#include <string.h>

#define MAX_NOTABLE 1000
#define MAX_LESSER 10
/* Minor stalls count once they take this part of the time in which the threads had work. */
#define NOTABLE_SHARE 4
/* With this part of the time in gaps, finding nothing means little. */
#define BLINDING_SHARE 10

const char *const verdict_names[N_VERDICTS] = {
	[VERDICT_WAITING] = "waiting", [VERDICT_BLOCKED] = "blocked", [VERDICT_BUSY] = "busy",
	[VERDICT_NONE] = "none",       [VERDICT_UNKNOWN] = "unknown",
};

static int keep_if_worst(struct stall_list *list, size_t capacity, const struct stall *stall)
{
	size_t at;

	list->stalls = list->stalls ?: reallocarray(NULL, capacity, sizeof(*stall));
	if (!list->stalls)
		return -ENOMEM;
	if (list->count == capacity) {
		if (stall->held <= list->stalls[capacity - 1].held)
			return 0;
		stall_done(&list->stalls[--list->count]);
	}
	for (at = list->count; at > 0 && list->stalls[at - 1].held < stall->held;)
		at--;
	memmove(&list->stalls[at + 1], &list->stalls[at], (list->count++ - at) * sizeof(*stall));
	list->stalls[at] = stall_copy(stall);
	return 0;
}

static int name_thread(struct stall_sum *sum, const struct thread_info *thread, uint64_t held)
{
	sum->named += held;
	if (sum->threads.capacity == 0)
		sum->threads = SMALL_ID_TABLE(uint32_t);
	return id_table_ensure(&sum->threads, thread->id.tid) ? 0 : -ENOMEM;
}

static int keep(struct digest *digest, const struct stall *stall)
{
	if (stall->is_doubtful)
		return keep_if_worst(&digest->doubtful, MAX_LESSER, stall);
	return stall->held >= NOTABLE_STALL
		       ? keep_if_worst(&digest->notable, MAX_NOTABLE, stall)
		       : keep_if_worst(&digest->minor[stall->kind], MAX_LESSER, stall);
}

int digest_add(struct digest *digest, const struct stall *stall)
{
	struct stall_sum *sum = &digest->blocked[stall->reason];
	uint64_t added = stall->held - stall->told;

	if (added == 0 || stall->is_doubtful)
		return added == 0 ? 0 : keep(digest, stall);
	(stall->held >= NOTABLE_STALL ? digest->notable_ns : digest->minor_ns)[stall->kind] +=
		added;
	if (stall->kind != STALL_BLOCKED)
		return keep(digest, stall);
	sum->held += added;
	sum->count += stall->count;
	return name_thread(sum, stall->thread, added) ?: keep(digest, stall);
}

int digest_list(struct digest *digest, const struct stall *stall)
{
	bool is_blocked = stall->kind == STALL_BLOCKED && !stall->is_doubtful;

	return (is_blocked ? name_thread(&digest->blocked[stall->reason], stall->thread, 0) : 0)
		       ?: keep(digest, stall);
}

int digest_name_thread(struct digest *digest, const struct thread_info *thread,
		       const struct stall_totals *totals)
{
	int r = 0;

	for (size_t i = 0; i < N_REASONS && r >= 0; i++)
		if (totals->blocked[i] > 0)
			r = name_thread(&digest->blocked[i], thread, totals->blocked[i]);
	return r;
}

void digest_add_totals(struct digest *digest, const struct stall_totals *notable,
		       const struct stall_totals *minor)
{
	for (size_t kind = 0; kind < N_STALL_KINDS; kind++) {
		digest->notable_ns[kind] += notable->held[kind];
		digest->minor_ns[kind] += minor->held[kind];
	}
	for (size_t i = 0; i < N_REASONS; i++) {
		digest->blocked[i].held += notable->blocked[i] + minor->blocked[i];
		digest->blocked[i].count += notable->sleeps[i] + minor->sleeps[i];
	}
}

int digest_add_other(struct digest *digest, const struct stall *stall, bool serves_chosen)
{
	if (stall->held < NOTABLE_STALL || stall->is_doubtful)
		return 0;
	return keep_if_worst(serves_chosen ? &digest->serving : &digest->elsewhere, 1, stall);
}

static uint64_t overlap(const struct stall *a, const struct stall *b)
{
	uint64_t start = MAX(a->start, b->start), end = MIN(stall_end(a), stall_end(b));

	return a->host == b->host && start < end ? end - start : 0;
}

bool stalls_ended_together(const struct stall *a, const struct stall *b)
{
	return a->kind == STALL_BLOCKED && b->kind == STALL_BLOCKED && a->root.thread &&
	       b->root.thread && a->root.thread->id.tid == b->root.thread->id.tid &&
	       a->thread->id.tid != b->thread->id.tid &&
	       overlap(a, b) > MIN(a->length, b->length) / 2;
}

/* A process that waits for the disk has the problem itself, though others wait for it in turn. */
static bool explains(const struct stall *root, const struct stall *victim)
{
	return victim->kind == STALL_BLOCKED && victim->root.thread &&
	       root->kind != STALL_WAITING && victim->root.thread->id.tid == root->thread->id.tid &&
	       overlap(root, victim) > root->length / 2 &&
	       (root->kind == STALL_BUSY || victim->thread->id.pid == root->thread->id.pid);
}

void digest_finish(struct digest *digest)
{
	struct stall_list *list = &digest->notable;

	for (size_t i = list->count; i-- > 0;) {
		struct stall *stall = &list->stalls[i];
		size_t victim = 0;

		while (victim < list->count && !explains(stall, &list->stalls[victim]))
			victim++;
		if (victim == list->count)
			continue;
		digest->notable_ns[stall->kind] -=
			MIN(digest->notable_ns[stall->kind], stall->held - stall->told);
		stall_done(stall);
		memmove(stall, stall + 1, (--list->count - i) * sizeof(*stall));
	}
}

static void list_done(struct stall_list *list)
{
	while (list->count > 0)
		stall_done(&list->stalls[--list->count]);
	free(list->stalls);
}

void digest_done(struct digest *digest)
{
	list_done(&digest->notable);
	list_done(&digest->doubtful);
	list_done(&digest->elsewhere);
	list_done(&digest->serving);
	for (size_t i = 0; i < N_STALL_KINDS; i++)
		list_done(&digest->minor[i]);
	for (size_t i = 0; i < N_REASONS; i++)
		id_table_clear(&digest->blocked[i].threads);
	*digest = (struct digest){};
}

static const struct stall *first_of_kind(const struct stall_list *list, enum stall_kind kind)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->stalls[i].kind == kind)
			return &list->stalls[i];
	return NULL;
}

static struct verdict without_stalls(const struct digest *digest, const struct overview *overview)
{
	struct verdict verdict = {VERDICT_NONE, NULL, &digest->notable};
	const struct stall_list *candidates =
		digest->serving.count ? &digest->serving : &digest->doubtful;

	if (candidates->count > 0)
		return (struct verdict){VERDICT_UNKNOWN, candidates->stalls, &digest->notable};
	if (!overview->has_wakeups || digest->longest_unlisted > 0 ||
	    overview->gap_time > overview->duration / BLINDING_SHARE)
		return (struct verdict){VERDICT_UNKNOWN, NULL, &digest->notable};
	for (const struct stall_list *list = digest->minor; list < digest->minor + N_STALL_KINDS;
	     list++)
		if (list->count > 0 && (!verdict.stall || list->stalls->held > verdict.stall->held))
			verdict.stall = list->stalls;
	return verdict;
}

struct verdict digest_verdict(const struct digest *digest, const struct tally *total,
			      const struct overview *overview)
{
	uint64_t with_work = total->time[TIME_RUN] + total->time[TIME_WAIT] +
			     digest->notable_ns[STALL_BLOCKED] + digest->minor_ns[STALL_BLOCKED];
	struct verdict verdict = without_stalls(digest, overview);
	uint64_t most = 0;

	for (enum stall_kind kind = 0; kind < N_STALL_KINDS; kind++) {
		uint64_t minor = digest->minor_ns[kind];
		bool adds_up = minor >= MAX(NOTABLE_STALL, with_work / NOTABLE_SHARE);
		uint64_t held = digest->notable_ns[kind] + (adds_up ? minor : 0);
		const struct stall *worst = first_of_kind(&digest->notable, kind);

		worst = worst ?: first_of_kind(&digest->minor[kind], kind);
		if (held > most && worst) {
			most = held;
			verdict = (struct verdict){(enum verdict_kind)kind, worst,
						   digest->notable.count ? &digest->notable
									 : &digest->minor[kind]};
		}
	}
	return verdict;
}
