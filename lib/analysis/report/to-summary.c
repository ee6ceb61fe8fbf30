/* SPDX-License-Identifier: MIT */

/* What a report keeps for a summary beside its accounts, and how all of that gets there. */

#include "analysis/report/books.h"
#include "base/first-error.h"

#define THREAD_CULPRITS 4
/* Less than this of one wait is not worth the work. */
#define MIN_CULPRIT_TIME (200 * NS_PER_US)
/* A shorter wait is kept only while it is its cgroup's worst. */
#define LONG_WAIT (10 * NS_PER_MS)
#define NEWBORN_AGE NS_PER_SEC
/* A wait is behind a crowd if nobody has this part of it. One in so many of those is ranked. */
#define CROWD 16

/* Of a thread that has been held up. */
struct notes {
	struct shares culprits;
	uint64_t longest_in_crowd;
	unsigned waits_to_skip;
	struct wait_record *worst_wait;
	uint64_t longest_unlisted;
	struct stall *stalls[MAX_THREAD_STALLS];
	struct stall_totals *totals[2]; /* minor, and notable */
};

/* More threads than will be stored, since one's figures may grow. */
static const struct summary_limits open_limits = {
	.threads = 512, .stalls = 512, .waits = 64, .marks = 256};

/* Makes *pointer point to zeros, unless it points to something. Returns whether it does. */
static bool allocate(struct report *report, void *pointer, size_t size)
{
	void **place = pointer;

	*place = *place ?: calloc(1, size);
	record_error(report, *place ? 0 : -ENOMEM);
	return *place;
}

#define ALLOCATE(report, pointer) allocate(report, &(pointer), sizeof(*(pointer)))

/*
 * Ranking a crowd is most of the work on an overloaded host, and names nobody. So a thread's next
 * waits are passed over, unless one is much longer, as it would be behind a real culprit.
 */
static void note_culprits(struct report *report, struct notes *notes, const struct wait *wait)
{
	struct culprit culprits[MAX_CULPRITS];
	size_t count;

	if (notes->waits_to_skip > 0 && wait->length / 2 < notes->longest_in_crowd) {
		notes->waits_to_skip--;
		return;
	}
	count = wait_culprits(wait, culprits);
	if (count == MAX_CULPRITS && culprits[0].ns < wait->length / CROWD) {
		notes->longest_in_crowd = MAX(notes->longest_in_crowd, wait->length);
		notes->waits_to_skip = CROWD - 1;
	} else {
		notes->longest_in_crowd = notes->waits_to_skip = 0;
	}
	for (size_t i = 0; i < count && culprits[i].ns >= MIN_CULPRIT_TIME; i++) {
		const struct actor *actor = culprits[i].actor;
		const struct share share = {{actor->info, actor->interrupt, actor->soft,
					     actor->realtime, .ns = culprits[i].ns}};

		record_error(report,
			     shares_add(&notes->culprits, THREAD_CULPRITS, &share,
					actor->info && actor->info->id.start_time + NEWBORN_AGE >
							       wait->start));
	}
}

void note_wait(struct report *report, struct account *account, const struct wait *wait,
	       bool is_cgroups_worst)
{
	struct notes *notes;

	if (!ALLOCATE(report, account->notes))
		return;
	notes = account->notes;
	if (wait->length >= MIN_STALL)
		note_culprits(report, notes, wait);
	if ((is_cgroups_worst || wait->length >= LONG_WAIT) &&
	    ALLOCATE(report, notes->worst_wait) && wait->length > notes->worst_wait->length) {
		wait_record_done(notes->worst_wait);
		wait_record_init(notes->worst_wait, wait);
	}
}

static bool is_minor(const struct stall *stall)
{
	return stall->held < NOTABLE_STALL;
}

/* The place of an earlier part of it, of a minor one of its kind, a free one, or else the least. */
static struct stall **place_for_stall(struct notes *notes, const struct stall *stall)
{
	struct stall **least = notes->stalls, **at;

	for (at = notes->stalls; at < notes->stalls + MAX_THREAD_STALLS && *at; at++) {
		if ((*at)->kind == stall->kind && ((*at)->start == stall->start || is_minor(*at)))
			return at;
		least = stall_rank(*at) < stall_rank(*least) ? at : least;
	}
	return at < notes->stalls + MAX_THREAD_STALLS ? at : least;
}

void note_stall(struct report *report, struct account *account, const struct stall *stall)
{
	const struct stall *dropped;
	struct stall **place;
	struct notes *notes;
	uint64_t told;
	bool goes_on;

	if (stall->held == stall->told || !ALLOCATE(report, account->notes))
		return;
	notes = account->notes;
	if (!stall->is_doubtful && ALLOCATE(report, notes->totals[!is_minor(stall)]))
		stall_totals_add(notes->totals[!is_minor(stall)], stall);

	place = place_for_stall(notes, stall);
	if (!ALLOCATE(report, *place))
		return;
	goes_on = (*place)->thread && (*place)->kind == stall->kind &&
		  (*place)->start == stall->start;
	dropped = goes_on || stall_rank(stall) > stall_rank(*place) ? *place : stall;
	if (!goes_on && !dropped->is_doubtful)
		notes->longest_unlisted = MAX(notes->longest_unlisted, dropped->held);
	if (dropped == stall)
		return;
	told = goes_on ? (*place)->told : stall->told;
	stall_done(*place);
	**place = stall_copy(stall);
	(*place)->told = told;
}

uint64_t notes_stalled_time(const struct notes *notes)
{
	const struct stall_totals *totals = notes ? notes->totals[true] : NULL;

	return totals ? totals->held[STALL_BLOCKED] + totals->held[STALL_BUSY] : 0;
}

void notes_free(struct notes *notes)
{
	if (!notes)
		return;
	shares_done(&notes->culprits);
	if (notes->worst_wait)
		wait_record_done(notes->worst_wait);
	free(notes->worst_wait);
	for (size_t i = 0; i < MAX_THREAD_STALLS && notes->stalls[i]; i++) {
		stall_done(notes->stalls[i]);
		free(notes->stalls[i]);
	}
	free(notes->totals[false]);
	free(notes->totals[true]);
	free(notes);
}

static int add_notes_to_row(struct summary_row *row, const struct notes *notes)
{
	int r = 0;

	if (notes->totals[false])
		stall_totals_merge(&row->minor, notes->totals[false]);
	if (notes->totals[true])
		stall_totals_merge(&row->notable, notes->totals[true]);
	for (size_t i = 0; i < notes->culprits.count && r >= 0; i++)
		r = shares_add(&row->culprits, MAX_ROW_SHARES, &notes->culprits.list[i], false);
	return r;
}

int gather_notes(struct report *report, const struct account *account)
{
	struct summary *summary = report->summary;
	const struct notes *notes = account->notes;
	struct summary_row *cgroup, *thread;
	int r;

	if (!notes)
		return 0;
	cgroup = summary_cgroup(summary, account->cgroup->info);
	thread = summary_find_thread(summary, account->holder.thread);
	r = cgroup ? add_notes_to_row(cgroup, notes) : -ENOMEM;
	r = r ?: thread ? add_notes_to_row(thread, notes) : 0;
	r = r ?: summary_note_unlisted(summary, account->holder.thread, notes->longest_unlisted);
	r = r ?: notes->worst_wait ? summary_add_wait(summary, notes->worst_wait) : 0;
	for (size_t i = 0; i < MAX_THREAD_STALLS && notes->stalls[i]; i++)
		r = r ?: summary_add_stall(summary, notes->stalls[i]);
	return r ?: summary_trim_if_large(summary, &open_limits);
}

static int gather_cgroup(struct summary *summary, const struct cgroup_account *cgroup,
			 const struct id_table *numbers)
{
	struct summary_row *row = summary_cgroup(summary, cgroup->info);
	int r = row ? tally_merge(&row->tally, &cgroup->tally) : -ENOMEM;

	if (r >= 0)
		quota_vote(&row->quota, &row->quota_lead, cgroup->quota, cgroup->quota_lead);
	for (uint32_t i = 0; i < cgroup->neighbours.capacity && r >= 0; i++) {
		const struct neighbour *slot = &cgroup->neighbours.slots[i];
		const struct numbered_cgroup *culprit = id_table_find(numbers, slot->number);

		if (culprit && slot->ns > 0)
			r = shares_add(&row->neighbours, MAX_ROW_SHARES,
				       &(struct share){{.ns = slot->ns}, culprit->account->info},
				       false);
	}
	return r;
}

static int gather_cgroups(const struct report *report)
{
	struct id_table numbers;
	int r = number_cgroups(report, &numbers);

	for (const struct cgroup_account *at = report->cgroups; at && r >= 0; at = at->next)
		if (!tally_is_blank(&at->tally) || tally_sleep(&at->tally) > 0)
			r = gather_cgroup(report->summary, at, &numbers);
	id_table_clear(&numbers);
	return r;
}

/* A thread that only slept is kept where there is room, if others of its process did more. */
static int gather_threads(const struct report *report, struct id_table *active)
{
	CLEANUP(free) struct ranked_thread *list = NULL;
	const struct account *at;
	size_t count = 1;
	int r = 0;

	for (at = report->accounts; at; at = at->next, count++)
		if (at->selected && !tally_is_blank(&at->tally) &&
		    !id_table_ensure(active, at->holder.thread->id.pid))
			return -ENOMEM;
	list = calloc(count, sizeof(*list));
	if (!list)
		return -ENOMEM;
	for (at = report->accounts, count = 0; at; at = at->next)
		if (at->selected && (id_table_find(active, at->holder.thread->id.pid) || at->notes))
			list[count++] = (struct ranked_thread){(double)account_weight(at),
							       at->holder.thread->id.pid, at};
	rank_threads(list, count);

	for (size_t i = 0; i < count && r >= 0; i++) {
		const struct account *account = list[i].item;
		struct thread_info *thread = account->holder.thread;
		struct summary_row *row = NULL;

		if (i < open_limits.threads || summary_find_thread(report->summary, thread))
			r = (row = summary_thread(report->summary, thread)) ? 0 : -ENOMEM;
		r = row ? tally_merge(&row->tally, &account->tally) : r;
	}
	return r;
}

int report_gather(struct report *report)
{
	struct id_table active = ID_TABLE(uint32_t);
	struct overview overview = *analysis_overview(report->analysis);
	int r = gather_cgroups(report) ?: gather_threads(report, &active);

	id_table_clear(&active);
	for (const struct account *at = report->accounts; at && r >= 0; at = at->next)
		r = gather_notes(report, at);
	overview_add(&report->summary->overview, &overview);
	return r ?: summary_trim_if_large(report->summary, &open_limits);
}

int report_take_summary(struct report *report, struct summary **ret)
{
	struct summary *next = summary_new();
	int r = next ? summary_trim(report->summary, &stored_limits) : -ENOMEM;

	if (r < 0) {
		summary_free(next);
		return r;
	}
	*ret = report->summary;
	report->summary = next;
	return 0;
}
