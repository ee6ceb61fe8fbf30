/* SPDX-License-Identifier: MIT */

#include "client/commands/report/blame-rows.h"

#include <errno.h>
#include <string.h>

#include "analysis/label.h"
#include "analysis/report/blame.h"
#include "base/log.h"
#include "client/output/table.h"

#define NAME_WIDTH 28
/* A second name needs this part of the time. */
#define NAMED_SHARE 5

struct name_share {
	const char *name;
	uint64_t ns;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct name_share *)a)->name, ((const struct name_share *)b)->name);
}

static int compare_shares(const void *a, const void *b)
{
	return COMPARE(((const struct name_share *)b)->ns, ((const struct name_share *)a)->ns);
}

/* Adds up those of one name, and puts the largest first. Returns how many are left. */
static size_t merge_names(struct name_share *list, size_t count)
{
	size_t n_names = 0;

	qsort(list, count, sizeof(*list), compare_names);
	for (size_t i = 0; i < count; i++)
		if (n_names > 0 && compare_names(&list[n_names - 1], &list[i]) == 0)
			list[n_names - 1].ns += list[i].ns;
		else
			list[n_names++] = list[i];
	qsort(list, n_names, sizeof(*list), compare_shares);
	return n_names;
}

/* The processes of a cgroup that waited most behind their own, or that most made their own wait. */
static int add_processes(struct table *table, const struct report *report,
			 const struct blame *blame, bool culprits)
{
	CLEANUP(free) struct name_share *list = NULL;
	size_t count = 1, n_shown;
	struct label label;

	for (const struct account *at = report_accounts(report); at; at = at->next)
		count++;
	list = calloc(count, sizeof(*list));
	if (!list)
		return log_no_memory();
	count = 0;
	for (const struct account *at = report_accounts(report); at; at = at->next) {
		uint64_t ns = culprits ? at->own_blame : at->tally.causes[CAUSE_OWN];

		if (ns > 0 &&
		    strcmp(cgroup_path_of(at->holder.thread), blame->victim->info->path) == 0)
			list[count++] = (struct name_share){
				thread_info_process_name(at->holder.thread), ns};
	}
	count = merge_names(list, count);
	n_shown = count > 1 && list[1].ns >= blame->ns / NAMED_SHARE ? 2 : 1;

	label = cgroup_label(blame->victim->info);
	if (count > 0)
		snprintf(label.text, sizeof(label.text), "%s%s%s%s%.0zu", list[0].name,
			 n_shown > 1 ? ", " : "", n_shown > 1 ? list[1].name : "",
			 count > n_shown ? " +" : "", count - n_shown);
	table_add_short(table, label.text, NAME_WIDTH);
	return 0;
}

/* The main one, with its share unless that is nearly all; or if none stands out, that there are
 * many. */
static struct label neighbours_label(const struct blame *blame)
{
	struct label label = {"many cgroups"};

	if (blame->largest_ns >= blame->ns - blame->ns / 10)
		return cgroup_label(blame->largest->info);
	if (blame->largest_ns >= blame->ns / 10 && blame->largest)
		snprintf(label.text, sizeof(label.text), "%.400s (%s)",
			 cgroup_label(blame->largest->info).text,
			 format_share(blame->largest_ns, blame->ns).text);
	return label;
}

static int add_row(struct table *table, const struct report *report, const struct blame *blame)
{
	const struct cgroup_info *culprit =
		blame->cause == CAUSE_THROTTLED ? blame->victim->quota : NULL;
	bool is_own = blame->cause == CAUSE_OWN;
	int r = 0;

	if (is_own)
		r = add_processes(table, report, blame, false);
	else
		table_add_short(table,
				blame->victim->info ? cgroup_label(blame->victim->info).text : "?",
				NAME_WIDTH);
	table_add_duration(table, blame->ns);
	table_add(table, "%s", cause_names[blame->cause]);
	if (is_own)
		return r ?: add_processes(table, report, blame, true);
	table_add_short(
		table,
		(blame->cause == CAUSE_NEIGHBOUR ? neighbours_label(blame) : cgroup_label(culprit))
			.text,
		NAME_WIDTH);
	return 0;
}

int print_blame(const struct report *report, size_t limit)
{
	CLEANUP(free) struct blame *list = NULL;
	struct table table;
	size_t count;
	int r = 0;

	if (report_blame(report, ONE_FOR_ALL_NEIGHBOURS, &list, &count) < 0)
		return log_no_memory();
	table = table_new("VICTIM|>WAIT|CAUSE|CULPRIT");
	for (size_t i = 0; i < MIN(count, limit) && r >= 0; i++)
		r = add_row(&table, report, &list[i]);
	return table_finish(&table, stdout) ?: r;
}
