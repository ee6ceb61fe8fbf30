/* SPDX-License-Identifier: MIT */

/* Adding an encoded summary to another, as it is read. */

#include <string.h>

#include "analysis/summary/encoding.h"
#include "base/first-error.h"
#include "model/identity-bytes.h"

struct references {
	void **list;
	size_t count;
};

/* The cgroups and threads that it gives are borrowed from it. */
struct decoder {
	struct cursor in;
	int error;
	struct summary *summary;
	const struct summary_filter *filter;
	bool is_at_edge; /* part of it is outside the window */
	struct references cgroups, threads;
};

static inline uint64_t take(struct decoder *decoder)
{
	return cursor_number(&decoder->in);
}

static inline uint64_t take_below(struct decoder *decoder, uint64_t limit)
{
	return cursor_number_below(&decoder->in, limit);
}

static bool is_sound(const struct decoder *decoder)
{
	return decoder->error == 0 && !decoder->in.failed;
}

static void add_numbers(struct decoder *decoder, uint64_t *sums, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = add_times_up(sums[i], take(decoder));
}

#define ADD_ARRAY(decoder, array) add_numbers(decoder, array, ELEMENTS(array))

/* Returns a place for a new one, or else NULL and the one that is meant in *ret. */
static void **take_reference(struct decoder *decoder, struct references *known, void **ret)
{
	uint64_t number = take_below(decoder, known->count + 2);
	void **list = known->list;

	*ret = number > 1 ? list[number - 2] : NULL;
	if (number != 1)
		return NULL;
	if (powerof2(known->count))
		list = reallocarray(list, MAX(2 * known->count, 1), sizeof(*list));
	record_error(decoder, list ? 0 : -ENOMEM);
	if (!list)
		return NULL;
	known->list = list;
	return &list[known->count++];
}

static struct cgroup_info *take_cgroup(struct decoder *decoder)
{
	void *known, **place = take_reference(decoder, &decoder->cgroups, &known);
	struct cgroup_info *cgroup = known;

	if (!place)
		return cgroup;
	record_error(decoder, cursor_cgroup(&decoder->in, &cgroup));
	return *place = cgroup;
}

static struct thread_info *take_thread(struct decoder *decoder)
{
	void *known, **place = take_reference(decoder, &decoder->threads, &known);
	struct thread_info *thread = known;

	if (!place)
		return thread;
	record_error(decoder, cursor_thread(&decoder->in, take_cgroup(decoder), &thread));
	return *place = thread;
}

static struct thread_info *require_thread(struct decoder *decoder)
{
	struct thread_info *thread = take_thread(decoder);

	if (!thread)
		cursor_fail(&decoder->in);
	return thread;
}

static struct holder take_holder(struct decoder *decoder)
{
	struct holder holder = {take_thread(decoder)};
	const char *name = holder.thread ? NULL : cursor_text(&decoder->in);
	uint64_t flags = take(decoder);

	holder.interrupt = name ? interrupt_number(name, strlen(name)) : NO_INTERRUPT;
	holder.soft = flags & HOLDER_SOFT;
	holder.realtime = flags & HOLDER_REALTIME;
	holder.n_alike = take_below(decoder, holder.thread ? UINT32_MAX : 1);
	holder.ns = take_below(decoder, holder.thread || name ? INT64_MAX : 1);
	return holder;
}

static void add_totals(struct decoder *decoder, struct stall_totals *sum)
{
	struct stall_totals totals = {};

	ADD_ARRAY(decoder, totals.held);
	if (totals.held[STALL_BLOCKED] > 0) {
		ADD_ARRAY(decoder, totals.blocked);
		ADD_ARRAY(decoder, totals.sleeps);
	}
	if (sum)
		stall_totals_merge(sum, &totals);
}

/* Without a row, it only passes over one. Returns the run and the wait. */
static uint64_t add_to_row(struct decoder *decoder, struct summary_row *row)
{
	struct tally unwanted = {}, *tally = row ? &row->tally : &unwanted;
	uint64_t unlisted, active = tally_active(tally);

	ADD_ARRAY(decoder, tally->time);
	ADD_ARRAY(decoder, tally->causes);
	ADD_ARRAY(decoder, tally->reasons);
	ADD_ARRAY(decoder, tally->migrations);
	tally->switches += take(decoder);
	tally->wakeups += take(decoder);
	tally->idle_elsewhere += take(decoder);
	tally->partial_waits += take(decoder);
	record_error(decoder, histogram_add_from(row ? &tally->waits : NULL, &decoder->in));
	/* At an edge, the notable stalls that count are those that it lists within the window. */
	add_totals(decoder, row && !decoder->is_at_edge ? &row->notable : NULL);
	add_totals(decoder, !row ? NULL : decoder->is_at_edge ? &row->nearby : &row->minor);
	unlisted = take(decoder);
	if (row && (decoder->is_at_edge || !decoder->filter))
		row->longest_unlisted = MAX(row->longest_unlisted, unlisted);

	for (size_t count = cursor_count(&decoder->in); count > 0; count--) {
		const struct share share = {take_holder(decoder)};

		if (row && share.holder.ns > 0)
			record_error(decoder,
				     shares_add(&row->culprits, MAX_ROW_SHARES, &share, false));
	}
	return tally_active(tally) - active;
}

static const struct selector *selector_of(const struct decoder *decoder)
{
	static const struct selector everybody;

	return decoder->filter && decoder->filter->selector ? decoder->filter->selector
							    : &everybody;
}

static void add_cgroup(struct decoder *decoder)
{
	struct cgroup_info *cgroup = take_cgroup(decoder), *quota;
	struct summary_row *row = summary_cgroup(decoder->summary, cgroup);
	bool is_wanted = selector_matches_cgroup(selector_of(decoder), cgroup) &&
			 !selector_names_threads(selector_of(decoder));
	uint64_t lead, unnamed;

	record_error(decoder, row ? 0 : -ENOMEM);
	if (!row)
		return;
	row->unnamed += add_to_row(decoder, is_wanted ? row : NULL);
	quota = take_cgroup(decoder);
	lead = take(decoder);
	quota_vote(&row->quota, &row->quota_lead, quota, lead);
	unnamed = take(decoder);
	row->longest_unnamed = MAX(row->longest_unnamed, unnamed);
	for (size_t count = cursor_count(&decoder->in); count > 0; count--) {
		struct share share = {.cgroup = take_cgroup(decoder)};

		share.holder.ns = take_below(decoder, INT64_MAX);
		if (is_wanted && share.cgroup)
			record_error(decoder,
				     shares_add(&row->neighbours, MAX_ROW_SHARES, &share, false));
	}
}

static void add_thread(struct decoder *decoder)
{
	struct thread_info *thread = require_thread(decoder);
	struct summary_row *row = NULL, *cgroup;
	uint64_t active;

	if (is_sound(decoder) && selector_matches(selector_of(decoder), thread)) {
		row = summary_thread(decoder->summary, thread);
		record_error(decoder, row ? 0 : -ENOMEM);
	}
	active = add_to_row(decoder, row);
	cgroup = thread ? summary_cgroup(decoder->summary, thread->id.cgroup) : NULL;
	if (cgroup)
		cgroup->unnamed -= MIN(cgroup->unnamed, active);
}

static bool is_in_window(const struct decoder *decoder, uint64_t start, uint64_t length)
{
	return !decoder->is_at_edge ||
	       (start < decoder->filter->until && start + length >= decoder->filter->since);
}

static void take_particulars(struct decoder *decoder, struct stall *stall)
{
	struct root *root = &stall->root;

	if (stall->kind == STALL_BLOCKED) {
		root->thread = take_thread(decoder);
		stall->reason = take_below(decoder, N_REASONS);
		root->ns = take(decoder);
		root->state = take_below(decoder, N_TIME_KINDS);
		root->reason = take_below(decoder, root->state == TIME_WAIT ? N_CAUSES : N_REASONS);
		root->state_ns = take(decoder);
		root->unknown_ns = take(decoder);
		return;
	}
	if (stall->kind == STALL_WAITING) {
		stall->cause = take_below(decoder, N_CAUSES);
		stall->culprit = take_holder(decoder);
		stall->quota = take_cgroup(decoder);
	} else {
		stall->caller = take_thread(decoder);
		stall->usual = take(decoder);
	}
	*root = stall_own_root(stall);
}

static void count_listed(struct decoder *decoder, const struct stall *stall)
{
	struct summary_row *thread = summary_find_thread(decoder->summary, stall->thread),
			   *cgroup = summary_cgroup(decoder->summary, stall->thread->id.cgroup);

	record_error(decoder, cgroup ? 0 : -ENOMEM);
	if (cgroup)
		stall_totals_add(&cgroup->notable, stall);
	if (thread)
		stall_totals_add(&thread->notable, stall);
}

static bool is_new_worst(struct summary_row *row, const struct stall *stall)
{
	if (!row || stall_rank(stall) <= row->worst_listed[stall->kind])
		return false;
	row->worst_listed[stall->kind] = stall_rank(stall);
	return true;
}

/* Of minor and doubtful stalls, a reader needs only the worst, and a week has very many. */
static bool may_be_kept(struct decoder *decoder, const struct stall *stall)
{
	struct summary_row *cgroup = summary_cgroup(decoder->summary, stall->thread->id.cgroup);
	bool is_cgroups_worst = is_new_worst(cgroup, stall);

	record_error(decoder, cgroup ? 0 : -ENOMEM);
	return is_new_worst(summary_find_thread(decoder->summary, stall->thread), stall) ||
	       is_cgroups_worst ||
	       (stall->held >= NOTABLE_STALL && !(stall->is_doubtful && decoder->filter));
}

static void add_stall(struct decoder *decoder)
{
	const struct selector *selector = selector_of(decoder);
	struct stall stall = {require_thread(decoder)};
	uint64_t flags;

	stall.start = take(decoder);
	stall.wall_start = stall.start + take(decoder);
	stall.kind = take_below(decoder, N_STALL_KINDS);
	stall.length = take_below(decoder, INT64_MAX);
	stall.held = take_below(decoder, stall.length + 1);
	stall.told = take_below(decoder, stall.held + 1);
	stall.count = take(decoder);
	flags = take(decoder);
	stall.partial = flags & RECORD_PARTIAL;
	stall.is_doubtful = flags & RECORD_DOUBTFUL && stall.kind == STALL_BLOCKED;
	stall.for_reply = flags & RECORD_FOR_REPLY;
	stall.root.released = flags & RECORD_RELEASED;
	take_particulars(decoder, &stall);

	if (!stall.thread || !is_sound(decoder) ||
	    (stall.held >= NOTABLE_STALL &&
	     !is_in_window(decoder, stall.wall_start, stall.length)) ||
	    !(selector_matches(selector, stall.thread) ||
	      (stall.caller && selector_matches(selector, stall.caller))))
		return;
	if (decoder->is_at_edge && stall.held >= NOTABLE_STALL && !stall.is_doubtful)
		count_listed(decoder, &stall);
	if (may_be_kept(decoder, &stall))
		record_error(decoder, summary_add_stall(decoder->summary, &stall));
}

static void add_wait(struct decoder *decoder)
{
	struct wait_record wait = {require_thread(decoder)};
	uint64_t flags;

	wait.waker = take_thread(decoder);
	wait.quota = take_cgroup(decoder);
	wait.start = take(decoder);
	wait.wall_start = wait.start + take(decoder);
	ADD_ARRAY(decoder, wait.causes);
	for (size_t i = 0; i < N_CAUSES; i++)
		wait.length += wait.causes[i];
	wait.idle_elsewhere = take(decoder);
	wait.cpu = take_below(decoder, MAX_CPUS);
	wait.waker_kind = take_below(decoder, N_WAKER_KINDS);
	flags = take(decoder);
	wait.partial = flags & RECORD_PARTIAL;
	wait.preempted = flags & RECORD_PREEMPTED;
	wait.n_culprits = take_below(decoder, MAX_CULPRITS + 1);
	for (size_t i = 0; i < wait.n_culprits; i++)
		wait.culprits[i] = take_holder(decoder);

	if (is_sound(decoder) && is_in_window(decoder, wait.wall_start, wait.length) &&
	    selector_matches(selector_of(decoder), wait.thread))
		record_error(decoder, summary_add_wait(decoder->summary, &wait));
}

static void add_mark(struct decoder *decoder)
{
	uint64_t wall_time = take(decoder);
	const char *text = cursor_text(&decoder->in);

	if (text && is_in_window(decoder, wall_time, 0))
		record_error(decoder, summary_add_mark(decoder->summary, wall_time, text));
}

static json_object *take_header(struct cursor *in)
{
	const char *text = cursor_text(in) ?: "";
	json_object *header = NULL;

	if (json_parse_object(text, strlen(text), &header) < 0)
		cursor_fail(in);
	return header;
}

json_object *summary_header(struct encoded_summary encoded)
{
	return take_header(&encoded.body);
}

static void add_overview(struct decoder *decoder, struct summary_extent extent)
{
	struct summary *summary = decoder->summary;
	json_object *header = take_header(&decoder->in);
	struct overview more = {.wall_start = extent.start};
	uint64_t hole = summary->header ? extent.start - MIN(extent.start, summary->extent.end) : 0;

	hole = hole > CLOCK_TOLERANCE ? hole : 0;
	more.duration = take(decoder) + hole;
	more.gap_time = take(decoder) + hole;
	more.lost = take(decoder);
	more.app_lost = take(decoder);
	more.categories = take(decoder);
	more.last_cpus = take_below(decoder, MAX_CPUS + 1);
	more.load.cpu_time = take(decoder);
	more.load.busy_time = take(decoder);
	more.load.wall = take(decoder);
	more.load.per_cpu = take(decoder);
	more.load.per_thread = take(decoder);
	overview_add(&summary->overview, &more);

	json_object_put(summary->header);
	summary->header = header;
	summary->extent = (struct summary_extent){
		summary->overview.wall_start, MAX(summary->extent.end, extent.end),
		MAX(summary->extent.last_sequence, extent.last_sequence)};
}

int summary_add_encoded(struct summary *summary, struct encoded_summary encoded,
			const struct summary_filter *filter)
{
	static void (*const lists[])(struct decoder *) = {add_cgroup, add_thread, add_stall,
							  add_wait, add_mark};
	struct decoder decoder = {encoded.body, 0, summary, filter};

	decoder.is_at_edge =
		filter &&
		(encoded.extent.start + CLOCK_TOLERANCE < filter->since ||
		 encoded.extent.end - MIN(encoded.extent.end, CLOCK_TOLERANCE) > filter->until);
	add_overview(&decoder, encoded.extent);
	for (size_t i = 0; i < ELEMENTS(lists); i++)
		for (uint64_t count = take(&decoder); count > 0 && is_sound(&decoder); count--)
			lists[i](&decoder);

	for (size_t i = 0; i < decoder.threads.count; i++)
		thread_info_unref(decoder.threads.list[i]);
	for (size_t i = 0; i < decoder.cgroups.count; i++)
		cgroup_info_unref(decoder.cgroups.list[i]);
	free(decoder.threads.list);
	free(decoder.cgroups.list);
	return decoder.error ?: decoder.in.failed ? ERROR_CORRUPT : 0;
}

int summary_next(struct cursor *file, struct encoded_summary *ret)
{
	struct summary_extent *extent = &ret->extent;
	size_t size = file->end - file->at;

	if (size == 0)
		return 0;
	if (size < strlen(SUMMARY_MAGIC) ||
	    memcmp(file->at, SUMMARY_MAGIC, strlen(SUMMARY_MAGIC)) != 0)
		return ERROR_NOT_A_TRACE;
	file->at += strlen(SUMMARY_MAGIC);
	if (cursor_number(file) > SUMMARY_VERSION)
		return ERROR_NEWER_FORMAT;
	ret->body = (struct cursor){cursor_sized(file, &size)};
	ret->body.end = ret->body.at + size;
	extent->start = cursor_number(&ret->body);
	extent->end = cursor_number_below(&ret->body, INT64_MAX);
	extent->last_sequence = cursor_number(&ret->body);
	return file->failed || ret->body.failed || extent->start == 0 || extent->end < extent->start
		       ? ERROR_CORRUPT
		       : 1;
}
