/* SPDX-License-Identifier: MIT */

#include "client/commands/path/subject.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "model/labels.h"

/* The command's process has the name in the header for a moment, before it executes. */
struct command_search {
	const struct overview *overview;
	struct subject found;
};

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct command_search *search = userdata;
	const char *name;

	if (!actor->info || search->found.tid)
		return 0;
	name = json_get_text(
		json_get(json_get(search->overview->header, "metadata", json_type_object),
			 "properties", json_type_object),
		COMMAND_PROPERTY);
	if (name && strcmp(name, actor->info->name) == 0)
		search->found = (struct subject){SUBJECT_COMMAND, actor->info->id.tid,
						 actor->info->id.start_time, UINT64_MAX};
	return 0;
}

static int find_span(const struct report *report, const char *name, struct subject *ret)
{
	size_t count = 0;
	CLEANUP(free) const struct span_account **list = spans_list(report_spans(report), &count);
	const struct span_account *slowest = NULL;

	if (!list)
		return log_no_memory();
	for (size_t i = 0; i < count; i++)
		if (strcmp(list[i]->name->name.text, name) == 0 && list[i]->lengths.count > 0 &&
		    (!slowest || list[i]->slowest.total > slowest->slowest.total))
			slowest = list[i];
	if (!slowest)
		return log_error(ESRCH,
				 "No whole span is named '%s'. 'tracectl report --by span' lists "
				 "those that there are.",
				 name);
	*ret = (struct subject){SUBJECT_SPAN, slowest->slowest_tid, slowest->slowest_boot_start,
				slowest->slowest_boot_start + slowest->slowest.total};
	return 0;
}

static const struct thread_info *busiest_thread(const struct report *report)
{
	const struct account *busiest = NULL;

	for (const struct account *at = report_accounts(report); at; at = at->next)
		if (at->selected &&
		    (!busiest || at->tally.time[TIME_RUN] > busiest->tally.time[TIME_RUN]))
			busiest = at;
	return busiest ? busiest->holder.thread : NULL;
}

static int find_stall_or_window(const struct report *report, bool wants_stall, struct subject *ret)
{
	const struct thread_info *thread;
	struct verdict verdict;
	struct tally total;
	int r = report_total(report, &total);

	verdict = digest_verdict(report_digest(report), &total,
				 analysis_overview(report_analysis(report)));
	tally_done(&total);
	if (r < 0)
		return log_no_memory();
	if (wants_stall && verdict.stall) {
		*ret = (struct subject){verdict.kind == VERDICT_UNKNOWN ? SUBJECT_CANDIDATE
									: SUBJECT_STALL,
					verdict.stall->thread->id.tid, verdict.stall->start,
					stall_end(verdict.stall)};
		return 0;
	}
	if (verdict.kind == VERDICT_NONE || verdict.kind == VERDICT_UNKNOWN)
		verdict.stall = NULL;
	thread = wants_stall     ? NULL
		 : verdict.stall ? verdict.stall->thread
				 : busiest_thread(report);
	if (!thread)
		return log_error(ESRCH, "There is no stall to follow. For a thread's whole time, "
					"choose it with --tid or --comm.");
	*ret = (struct subject){SUBJECT_WINDOW, thread->id.tid, thread->id.start_time, UINT64_MAX,
				verdict.stall};
	return 0;
}

int find_subject(struct query *query, const char *span, bool wants_stall, struct subject *ret)
{
	struct command_search search = {};
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	CLEANUP(report_free) struct report *report = NULL;
	const struct stall_list *stalls;
	int r;

	if (analysis_new(&analysis) < 0 ||
	    analysis_add_observer(
		    analysis, &(struct observer){.on_actor = on_actor, .userdata = &search}) < 0)
		return log_no_memory();
	search.overview = analysis_overview(analysis);
	r = query_report(query,
			 &(struct report_options){&query->selector, .without_blame = true,
						  .with_stalls = !span, .with_spans = span,
						  .analysis = analysis},
			 &report);
	if (r < 0)
		return r;
	if (span)
		return find_span(report, span, ret);
	if (query->selector.criteria)
		return find_stall_or_window(report, wants_stall, ret);

	stalls = &report_digest(report)->notable;
	if (search.found.tid && !wants_stall)
		*ret = search.found;
	else if (stalls->count > 0)
		*ret = (struct subject){SUBJECT_STALL, stalls->stalls->thread->id.tid,
					stalls->stalls->start, stall_end(stalls->stalls)};
	else
		return find_stall_or_window(report, true, ret);
	return 0;
}
