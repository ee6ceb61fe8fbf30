/* SPDX-License-Identifier: MIT */

#include "client/commands/diff/changes.h"

#include <stdarg.h>
#include <string.h>

#include "client/output/stall-rows.h"
#include "client/output/table.h"

/* Less is noise: as a ratio, as time in each second, as a percentile, and as its count. */
#define LEAST_RATIO 1.5
#define LEAST_TIME (5 * NS_PER_MS)
#define LEAST_P99 (100 * NS_PER_US)
#define LEAST_WAITS 20
/* A culprit counts from a fifth of the wait, and has gone at a twentieth of its old blame. */
#define CULPRIT_SHARE 5
#define GONE_SHARE 20
#define CULPRITS_COMPARED 3

/* The time that it stands for, without gaps; with several hosts, the average. */
static uint64_t recorded_time(const struct answer *answer)
{
	const struct overview *overview = answer->overview;

	return (overview->duration - MIN(overview->duration, overview->gap_time)) /
	       MAX(overview->n_hosts, 1);
}

uint64_t per_second(const struct answer *answer, uint64_t sum)
{
	return (uint64_t)MIN((unsigned __int128)sum * NS_PER_SEC / MAX(recorded_time(answer), 1),
			     UINT64_MAX);
}

uint64_t stalled_time(const struct answer *answer, enum stall_kind kind)
{
	return report_digest(answer->report)->notable_ns[kind];
}

static PRINTF_LIKE(3, 4) void add_change(struct changes *changes, double weight, const char *format,
					 ...)
{
	size_t at = MIN(changes->count, MAX_CHANGES - 1);
	va_list arguments;

	if (changes->count == MAX_CHANGES && weight <= changes->list[at].weight)
		return;
	changes->count = at + 1;
	for (; at > 0 && changes->list[at - 1].weight < weight; at--)
		changes->list[at] = changes->list[at - 1];
	changes->list[at].weight = weight;
	va_start(arguments, format);
	vsnprintf(changes->list[at].text.text, sizeof(struct label), format, arguments);
	va_end(arguments);
}

static bool differs(uint64_t a, uint64_t b, uint64_t least)
{
	return MAX(a, b) >= least && (double)MAX(a, b) >= LEAST_RATIO * (double)MIN(a, b);
}

static double distance(uint64_t a, uint64_t b)
{
	return (double)(MAX(a, b) - MIN(a, b)) / NS_PER_SEC;
}

/* The percentile is what people look for, so it leads the other changes of waiting. */
static void compare_waits(struct changes *changes, const struct answer *before,
			  const struct answer *after)
{
	const struct tally *old = &before->total, *new = &after->total;
	uint64_t old_p99 = histogram_percentile(&old->waits, 99),
		 new_p99 = histogram_percentile(&new->waits, 99);
	uint64_t old_wait = per_second(before, old->time[TIME_WAIT]),
		 new_wait = per_second(after, new->time[TIME_WAIT]);
	double weight = distance(old_wait, new_wait);

	if (MIN(old->waits.count, new->waits.count) >= LEAST_WAITS &&
	    differs(old_p99, new_p99, LEAST_P99))
		add_change(changes, weight + distance(old_p99, new_p99), "p99 %s to %s",
			   format_duration(old_p99).text, format_duration(new_p99).text);
	if (differs(old_wait, new_wait, LEAST_TIME))
		add_change(changes, weight / 2, "waiting %s to %s a second",
			   format_duration(old_wait).text, format_duration(new_wait).text);
}

static const struct stall *worst_of(const struct answer *answer, enum stall_kind kind)
{
	const struct stall_list *list = &report_digest(answer->report)->notable;

	for (size_t i = 0; i < list->count; i++)
		if (list->stalls[i].kind == kind)
			return &list->stalls[i];
	return NULL;
}

static void compare_stalls(struct changes *changes, const struct answer *before,
			   const struct answer *after, enum stall_kind kind)
{
	uint64_t old = per_second(before, stalled_time(before, kind)),
		 new = per_second(after, stalled_time(after, kind));
	const struct stall *worst = worst_of(new > old ? after : before, kind);
	struct label why = {};

	if (!worst || !differs(old, new, MIN(old, new) > 0 ? LEAST_TIME : 1))
		return;
	if (kind == STALL_BLOCKED && worst->root.thread)
		snprintf(why.text, sizeof(why.text), " behind %.200s",
			 stall_root_label(worst).text);
	else if (kind == STALL_BLOCKED)
		snprintf(why.text, sizeof(why.text), " (%s)", stall_reason_name(worst));
	if (MIN(old, new) == 0)
		add_change(changes, distance(old, new), "%s is %s %s for %s%.300s",
			   worst->thread->name, new ? "now" : "no longer", stall_kind_names[kind],
			   format_stall_length(worst).text, why.text);
	else
		add_change(changes, distance(old, new), "%s %s to %s a second, the worst%.300s",
			   stall_kind_names[kind], format_duration(old).text,
			   format_duration(new).text, *why.text ? why.text : " in a long run");
}

/* A culprit is a neighbour's cgroup, or else all processes of a name: their ids need not last. */
static struct label culprit_name(const struct answer *answer, const struct holder *holder)
{
	struct label label = holder_label(holder);

	if (holder->thread)
		snprintf(label.text, sizeof(label.text), "%s",
			 thread_info_process_name(holder->thread));
	return label;
}

/* A container that is restarted has a new cgroup, and the same name. */
static bool has_name(const struct cgroup_info *cgroup, const char *name)
{
	return strcmp(cgroup_label(cgroup).text, name) == 0;
}

static uint64_t blame_of_cgroup(const struct answer *answer, const char *name)
{
	uint64_t sum = 0;

	for (const struct cgroup_account *at = report_cgroups(answer->report); at; at = at->next)
		if (has_name(at->info, name))
			sum += at->blame - MIN(at->blame, at->tally.causes[CAUSE_OWN]);
	return sum;
}

static uint64_t blame_of_process(const struct answer *answer, const char *name)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < answer->n_culprits; i++)
		if (strcmp(culprit_name(answer, &answer->culprits[i]).text, name) == 0)
			sum += answer->culprits[i].ns;
	return sum;
}

static bool cgroup_has_run(const struct answer *answer, const char *name)
{
	for (const struct cgroup_account *at = report_cgroups(answer->report); at; at = at->next)
		if (at->has_run && has_name(at->info, name))
			return true;
	return false;
}

/* It may have been among those that were folded. */
static bool process_has_run(const struct answer *answer, const char *name)
{
	for (const struct account *at = report_accounts(answer->report); at; at = at->next)
		if ((at->has_run || !at->holder.thread) &&
		    strcmp(culprit_name(answer, &at->holder).text, name) == 0)
			return true;
	return report_folded_threads(answer->report) > 0;
}

static const struct culprit_kind {
	uint64_t (*blame)(const struct answer *answer, const char *name);
	bool (*has_run)(const struct answer *answer, const char *name);
} as_cgroup = {blame_of_cgroup, cgroup_has_run}, as_process = {blame_of_process, process_has_run};

/* Returns whether it is a main culprit on the one side, whatever it is on the other. */
static bool compare_culprit(struct changes *changes, const struct answer *with,
			    const struct answer *without, bool is_new, const char *name,
			    const struct culprit_kind *kind)
{
	uint64_t blame = kind->blame(with, name), rate = per_second(with, blame);
	const char *does;

	if (blame == 0 || blame < with->total.time[TIME_WAIT] / CULPRIT_SHARE)
		return false;
	if (rate < LEAST_TIME ||
	    per_second(without, kind->blame(without, name)) > rate / GONE_SHARE)
		return true;
	does = without->overview->summarized > 0 || kind->has_run(without, name) ? "gets in the way"
										 : "runs here";
	add_change(changes, (double)rate / NS_PER_SEC * 0.9,
		   is_new ? "%.300s now %s, and causes %s of the wait"
			  : "%.300s no longer %s (it caused %s of the wait)",
		   name, does, format_share(blame, with->total.time[TIME_WAIT]).text);
	return true;
}

static void compare_culprits(struct changes *changes, const struct answer *with,
			     const struct answer *without, bool is_new)
{
	bool has_neighbour = false;

	for (size_t i = 0; i < MIN(with->n_cgroups, CULPRITS_COMPARED); i++) {
		const struct label name = cgroup_label(with->cgroups[i].info);
		size_t earlier = 0;

		while (!has_name(with->cgroups[earlier].info, name.text))
			earlier++;
		if (earlier == i)
			has_neighbour |= compare_culprit(changes, with, without, is_new, name.text,
							 &as_cgroup);
	}
	for (size_t i = 0; !has_neighbour && i < MIN(with->n_groups, CULPRITS_COMPARED); i++) {
		const struct label name = culprit_name(with, &with->groups[i].holder);
		size_t earlier = 0;

		while (strcmp(culprit_name(with, &with->groups[earlier].holder).text, name.text) !=
		       0)
			earlier++;
		if (earlier == i)
			compare_culprit(changes, with, without, is_new, name.text, &as_process);
	}
}

static void compare_time(struct changes *changes, const char *what, uint64_t old, uint64_t new,
			 double discount)
{
	if (differs(old, new, LEAST_TIME))
		add_change(changes, distance(old, new) * discount, "%s %s to %s a second", what,
			   format_duration(old).text, format_duration(new).text);
}

struct changes find_changes(const struct answer *before, const struct answer *after)
{
	struct changes changes = {};

	compare_waits(&changes, before, after);
	compare_stalls(&changes, before, after, STALL_BLOCKED);
	compare_stalls(&changes, before, after, STALL_BUSY);
	compare_culprits(&changes, before, after, false);
	compare_culprits(&changes, after, before, true);
	compare_time(&changes, "throttled",
		     per_second(before, before->total.causes[CAUSE_THROTTLED]),
		     per_second(after, after->total.causes[CAUSE_THROTTLED]), 0.9);
	/* More work may be the reason for the rest, but is no harm in itself. */
	compare_time(&changes, "running", per_second(before, before->total.time[TIME_RUN]),
		     per_second(after, after->total.time[TIME_RUN]), 0.1);
	return changes;
}
