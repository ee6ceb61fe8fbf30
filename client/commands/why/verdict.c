/* SPDX-License-Identifier: MIT */

#include "client/commands/why/verdict.h"

#include "client/output/findings.h"
#include "client/output/stall-rows.h"
#include "client/output/table.h"
#include "model/categories.h"

/* For a number of threads, of which summaries do not know all. */
#define UNCOUNTED SIZE_MAX
/* A thread with less than this part of the wait is named only if its cgroup has no more. */
#define TELLING_SHARE 10

static const char *const reason_phrases[N_REASONS] = {
	[REASON_MEMORY] = " for memory",
	[REASON_DISK] = " on the disk",
	[REASON_FUTEX] = " on a futex",
	[REASON_LOCK] = " on a lock",
	[REASON_NETWORK] = " on the network",
	[REASON_PIPE] = " on a pipe",
	[REASON_TIMER] = " on a timer",
	[REASON_CHILD] = " on a child",
	[REASON_STOPPED] = " (stopped or frozen)",
	[REASON_OTHER] = " in the kernel",
	[REASON_UNKNOWN] = "",
};

static void put_subject(FILE *out, const struct thread_info *thread, size_t n_others)
{
	fputs(thread->name, out);
	if (n_others == UNCOUNTED)
		fputs(" and others", out);
	else if (n_others > 0)
		fprintf(out, " and %s", format_counted(n_others, "other").text);
}

static void put_function(FILE *out, const char *function, const struct code *code)
{
	if (function)
		fprintf(out, " in %s%s", code->is_kernel ? "the kernel's " : "", function);
}

/* " for 725ms in cache_get at 10:22:03.150", or " for 400ms of 1.2s from 10:22:03.150". */
static void put_extent(FILE *out, const struct stall *stall)
{
	bool has_pauses = stall->held < stall->length - stall->length / 10;

	fprintf(out, " for %s%s", stall->partial ? "at least " : "",
		format_duration(stall->held).text);
	if (has_pauses)
		fprintf(out, " of %s", format_duration(stall->length).text);
	put_function(out, stall_function(stall), &stall->code);
	fprintf(out, " %s %s", has_pauses ? "from" : "at",
		format_moment(stall->wall_start, stall->start).text);
}

/* " for 1.2s of 4s", or " for 9s between them". */
static void put_sum(FILE *out, const struct answer *answer, uint64_t sum, size_t n_others)
{
	fprintf(out, " for %s%s ",
		report_unnamed_time(answer->report).may_be_selected ? "at least " : "",
		format_duration(sum).text);
	if (n_others > 0)
		fputs("between them", out);
	else
		fprintf(out, "of %s", format_duration(report_duration(answer->report)).text);
}

static void put_wait_aside(FILE *out, const struct answer *answer, uint64_t held)
{
	uint64_t wait = answer->total.time[TIME_WAIT];

	fprintf(out,
		wait < held / 2 ? " Waiting for a CPU was not the problem (%s)."
				: " Waiting for a CPU took another %s.",
		format_duration(wait).text);
}

static void put_what_root_did(FILE *out, const struct stall *stall)
{
	const struct root *root = &stall->root;
	const char *function = telling_function(&root->code, root->state, root->reason);
	uint64_t known = root->ns - root->unknown_ns;

	if (root->state == TIME_UNKNOWN)
		return;
	/* With two functions in the verdict, "it" would not say whose this one is. */
	fprintf(out, " %s", function || root->release.stack ? root->thread->name : "It");
	if (root->state == TIME_RUN)
		fputs(" ran", out);
	else if (root->state == TIME_WAIT)
		fprintf(out, " waited for a CPU (%s)", cause_names[root->reason]);
	else
		fprintf(out, " slept%s", reason_phrases[root->reason]);
	if (root->state_ns >= stall->held - stall->held / 10)
		fputs(" all that time", out);
	else if (root->unknown_ns > stall->held / 10)
		fprintf(out, " for %s of the %s that is known",
			format_share(root->state_ns, known).text, format_duration(known).text);
	else
		fprintf(out, " for %s of that time",
			format_share(root->state_ns, stall->held).text);
	put_function(out, function, &root->code);
	if (!function && root->release.stack)
		fprintf(out, ", and let go in %s", code_function(&root->release));
	fputc('.', out);
}

/* A lock's holder wakes one of those that wait, which wakes the next. */
static bool root_released_any(const struct stall_list *list, const struct stall *stall)
{
	for (const struct stall *other = list->stalls; other < list->stalls + list->count; other++)
		if (other->root.released && stalls_ended_together(stall, other))
			return true;
	return stall->root.released;
}

static void put_blocked_by_thread(FILE *out, const struct answer *answer, const struct stall *stall)
{
	size_t n_others = count_companions(answer->verdict.list, stall);
	const struct label label = thread_label(stall->root.thread);
	const char *root = label.text;

	put_subject(out, stall->thread, n_others);
	fputs(n_others ? " were blocked" : " was blocked", out);
	put_extent(out, stall);
	if (stall->count > 1)
		fprintf(out, ", in %s behind %s.", format_counted(stall->count, "sleep").text,
			root);
	else if (!root_released_any(answer->verdict.list, stall))
		fprintf(out, ", behind %s.", root);
	else if (stall->for_reply)
		fprintf(out, ", until %s replied.", root);
	else
		fprintf(out, ", until %s released %s.", root, n_others ? "them" : "it");
	put_what_root_did(out, stall);
}

static void put_blocked(FILE *out, const struct answer *answer, const struct stall *stall)
{
	const struct stall_sum *sum = &report_digest(answer->report)->blocked[stall->reason];
	bool is_scattered = stall->held < NOTABLE_STALL;
	size_t n_others =
		sum->named < sum->held - sum->held / 10 ? UNCOUNTED : sum->threads.count - 1;

	if (stall->root.thread && !is_scattered) {
		put_blocked_by_thread(out, answer, stall);
		return;
	}
	if (sum->held - sum->held / 10 <= stall->held && stall->count == 1) {
		fprintf(out, "%s was blocked%s", stall->thread->name,
			reason_phrases[stall->reason]);
		put_extent(out, stall);
		fputs(stall->for_reply ? ", waiting for a reply." : ".", out);
	} else {
		put_subject(out, stall->thread, n_others);
		fprintf(out, " %s blocked%s", n_others ? "were" : "was",
			reason_phrases[stall->reason]);
		put_sum(out, answer, sum->held, n_others);
		fprintf(out, ", in %s", format_counted(sum->count, "sleep").text);
		if (stall->root.thread || stall_function(stall))
			fputs(", the worst", out);
		put_function(out, stall_function(stall), &stall->code);
		if (stall->root.thread)
			fprintf(out, " behind %s", thread_label(stall->root.thread).text);
		fputc('.', out);
	}
	put_wait_aside(out, answer, sum->held);
}

static void put_main_culprit(FILE *out, const struct answer *answer)
{
	const struct culprit_group *group = answer->groups;
	const struct thread_info *thread = group->holder.thread;
	uint64_t wait = answer->total.time[TIME_WAIT];

	if (group->holder.ns < wait / TELLING_SHARE && answer->n_cgroups > 0 &&
	    answer->cgroups->ns >= wait / TELLING_SHARE) {
		fprintf(out, ", %s of it behind threads of %s",
			format_share(answer->cgroups->ns, wait).text,
			cgroup_label(answer->cgroups->info).text);
		return;
	}
	if (group->holder.ns < wait / TELLING_SHARE / TELLING_SHARE) {
		fputs(", behind many threads, of which none stands out", out);
		return;
	}
	fprintf(out, ", %s of it behind %s%s", format_share(group->holder.ns, wait).text,
		group->holder.realtime ? "the real-time thread " : "", group_label(group).text);
	if (thread && thread->id.cgroup && !thread->id.kernel &&
	    main_cause(answer->total.causes) == CAUSE_NEIGHBOUR)
		fprintf(out, " in %s", cgroup_label(thread->id.cgroup).text);
}

static void put_waiting(FILE *out, const struct answer *answer)
{
	const struct tally *total = &answer->total;
	enum cause cause = main_cause(total->causes);
	const struct row *rows = answer->victims.list;
	uint64_t wait = total->time[TIME_WAIT],
		 named = answer->victims.count > 0 ? rows[0].tally->time[TIME_WAIT] : 0;
	size_t n_others = 0;

	/* The rows begin with the longest wait. Those with under a tenth of it do not count. */
	while (n_others + 1 < answer->victims.count &&
	       rows[n_others + 1].tally->time[TIME_WAIT] > rows[0].tally->time[TIME_WAIT] / 10)
		named += rows[++n_others].tally->time[TIME_WAIT];
	if (!answer->names_all_victims && named < wait - wait / 10) {
		n_others = UNCOUNTED;
		named = wait;
	}
	put_subject(out, answer->victims.count > 0 ? rows[0].thread : answer->verdict.stall->thread,
		    n_others);
	fputs(" waited for a CPU", out);
	put_sum(out, answer, named, n_others);
	if (cause == CAUSE_THROTTLED && answer_is_out_of_budget(answer))
		fprintf(out, ", %s of it throttled, out of real-time or deadline budget",
			format_share(total->causes[cause] - answer->quota_ns, wait).text);
	else if (cause == CAUSE_THROTTLED)
		fprintf(out, ", %s of it throttled by the quota of %s",
			format_share(answer->quotas[0].ns, wait).text,
			cgroup_label(answer->quotas[0].info).text);
	else if (cause == CAUSE_IDLE)
		fprintf(out, ", %s of it on a CPU that was idle or leaving idle",
			format_share(total->causes[cause], wait).text);
	else
		put_main_culprit(out, answer);
	fputc('.', out);
}

static void put_busy(FILE *out, const struct stall *stall)
{
	fprintf(out, "%s was busy", stall->thread->name);
	put_extent(out, stall);
	fprintf(out, ", without once waiting for work. It usually runs for under %s at a time.",
		format_duration(stall->usual).text);
}

static void put_unknown(FILE *out, const struct answer *answer, const struct stall *stall)
{
	const struct overview *overview = answer->overview;

	fputs("The trace cannot tell", out);
	if (stall && stall->kind == STALL_BUSY) {
		fprintf(out, ". No chosen thread stalled, but %s was busy",
			thread_label(stall->thread).text);
		put_extent(out, stall);
		fprintf(out, " with a request from %s.", stall->caller->name);
	} else if (stall && stall->kind == STALL_WAITING) {
		fprintf(out,
			" in full, since the summaries lack figures for these threads. %s waited "
			"for a CPU",
			stall->thread->name);
		put_extent(out, stall);
		fputc('.', out);
	} else if (stall) {
		fprintf(out, " whether %s had work when it slept%s", stall->thread->name,
			reason_phrases[stall->reason]);
		put_extent(out, stall);
		fputs(". That is unusual for it", out);
		if (stall->root.thread)
			fprintf(out, ", and the time was mostly that of %s",
				thread_label(stall->root.thread).text);
		fputc('.', out);
	} else if (report_digest(answer->report)->longest_unlisted > 0) {
		fprintf(out, ". The summaries list no stall here, but leave out some of up to %s.",
			format_duration(report_digest(answer->report)->longest_unlisted).text);
	} else if (overview->is_partial) {
		fputs(", since it holds only part of the schedule.", out);
	} else if (count_cpus(answer->report) == 0) {
		fputs(", since it has no context switches. Its waits are unknown.", out);
	} else if (!overview->has_wakeups) {
		fputs(", since it has no wakeups.", out);
	} else {
		fprintf(out, ". Nothing stands out in what was recorded, but %s is in gaps.",
			format_duration(overview->gap_time).text);
	}
}

static bool has_much_steal(const struct answer *answer)
{
	return report_speed(answer->report)->stolen >=
	       MAX(NOTABLE_STALL, answer->total.time[TIME_RUN] / TELLING_SHARE);
}

/* The kernel counts stolen time as running, or as a wait for a CPU that is leaving idle. */
static void put_hypervisor(FILE *out, const struct answer *answer)
{
	const struct stall *stall =
		answer->verdict.kind < VERDICT_NONE ? answer->verdict.stall : NULL;
	uint64_t stolen = report_speed(answer->report)->stolen;
	const struct tally *total = &answer->total;

	if (stall && stall->root.stolen >= stall->held / TELLING_SHARE && stall->root.stolen > 0)
		fprintf(out, " The hypervisor took its CPU for %s of that.",
			format_duration(stall->root.stolen).text);
	else if (has_much_steal(answer))
		fprintf(out,
			" The hypervisor took the CPU for %s of the %s that counts as running.",
			format_duration(stolen).text, format_duration(total->time[TIME_RUN]).text);
	else if (answer->verdict.kind == VERDICT_WAITING &&
		 main_cause(total->causes) == CAUSE_IDLE &&
		 answer->overview->stolen >= total->causes[CAUSE_IDLE] / 2)
		fprintf(out,
			" The hypervisor may have kept that CPU, since it took %s from the host's.",
			format_duration(answer->overview->stolen).text);
}

static void put_none(FILE *out, const struct answer *answer, const struct stall *longest)
{
	bool has_other = answer->chose_victim && report_digest(answer->report)->elsewhere.count > 0;

	fprintf(out, "Nothing stands out%s%s: ", has_much_steal(answer) ? " in the schedule" : "",
		has_other ? " for the thread that waited most" : "");
	if (longest)
		fprintf(out, "the longest stall was %s.", format_duration(longest->held).text);
	else
		fprintf(out, "no stall reached %s.", format_duration(NOTABLE_STALL).text);
	if (!(answer->overview->categories & CATEGORY_SLEEP_KINDS))
		fputs(" The trace does not say why threads slept, so a held lock could hide in it.",
		      out);
}

char *verdict_text(const struct answer *answer)
{
	const struct stall *stall = answer->verdict.stall;
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	switch (answer->verdict.kind) {
	case VERDICT_WAITING:
		put_waiting(out, answer);
		break;
	case VERDICT_BLOCKED:
		put_blocked(out, answer, stall);
		break;
	case VERDICT_BUSY:
		put_busy(out, stall);
		break;
	case VERDICT_UNKNOWN:
		put_unknown(out, answer, stall);
		break;
	case VERDICT_NONE:
	case N_VERDICTS:
		put_none(out, answer, stall);
		break;
	}
	put_hypervisor(out, answer);
	return fclose(out) == 0 ? TAKE(text) : NULL;
}
