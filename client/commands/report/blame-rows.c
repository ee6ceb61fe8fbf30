/* SPDX-License-Identifier: MIT */

#include "client/commands/report/blame-rows.h"

#include <errno.h>
#include <string.h>

#include "analysis/label.h"
#include "base/log.h"
#include "client/output/table.h"

#define NAME_WIDTH 28
/* A process is named if it has this part of the time. */
#define NAMED_SHARE 5

struct process_share {
	uint32_t pid;
	uint64_t ns;
	const struct thread_info *thread;
};

/* The processes of a cgroup that waited most behind their own, or that most made their own wait. */
static int add_processes(struct table *table, const struct report *report,
			 const struct blame *blame, bool culprits)
{
	struct id_table processes = ID_TABLE(struct process_share);
	struct process_share *process, top[2] = {};
	struct label label;

	for (const struct account *at = report_accounts(report); at; at = at->next) {
		const struct thread_info *thread = at->holder.thread;
		uint64_t ns = culprits ? at->own_blame : at->tally.causes[CAUSE_OWN];

		if (ns == 0 || !thread->id.cgroup ||
		    strcmp(thread->id.cgroup->path, blame->victim->info->path) != 0)
			continue;
		process = id_table_ensure(&processes, thread->id.pid ?: thread->id.tid);
		if (!process) {
			id_table_clear(&processes);
			return log_no_memory();
		}
		process->ns += ns;
		process->thread = thread;
	}
	ID_TABLE_FOREACH(process, &processes)
		if (process->ns > top[0].ns) {
			top[1] = top[0];
			top[0] = *process;
		} else if (process->ns > top[1].ns) {
			top[1] = *process;
		}
	if (top[1].ns < blame->ns / NAMED_SHARE || !top[1].thread ||
	    strcmp(thread_info_process_name(top[0].thread),
		   thread_info_process_name(top[1].thread)) == 0)
		top[1].thread = NULL;

	if (!top[0].thread)
		label = cgroup_label(blame->victim->info);
	else if (processes.count > 1U + !!top[1].thread)
		snprintf(label.text, sizeof(label.text), "%s%s%s +%u",
			 thread_info_process_name(top[0].thread), top[1].thread ? ", " : "",
			 top[1].thread ? thread_info_process_name(top[1].thread) : "",
			 processes.count - 1 - !!top[1].thread);
	else
		snprintf(label.text, sizeof(label.text), "%s%s%s",
			 thread_info_process_name(top[0].thread), top[1].thread ? ", " : "",
			 top[1].thread ? thread_info_process_name(top[1].thread) : "");
	table_add_short(table, label.text, NAME_WIDTH);
	id_table_clear(&processes);
	return 0;
}

static int add_row(struct table *table, const struct report *report, const struct blame *blame)
{
	const struct cgroup_info *culprit = blame->cause == CAUSE_THROTTLED ? blame->victim->quota
					    : blame->culprit                ? blame->culprit->info
									    : NULL;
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
	table_add_short(table, cgroup_label(culprit).text, NAME_WIDTH);
	return 0;
}

int print_blame(const struct report *report, size_t limit)
{
	CLEANUP(free) struct blame *list = NULL;
	struct table table;
	size_t count;
	int r = 0;

	if (report_blame(report, &list, &count) < 0)
		return log_no_memory();
	table = table_new("VICTIM|>WAIT|CAUSE|CULPRIT");
	for (size_t i = 0; i < MIN(count, limit) && r >= 0; i++)
		r = add_row(&table, report, &list[i]);
	return table_finish(&table, stdout) ?: r;
}
