/* SPDX-License-Identifier: MIT */

#include "client/commands/why/groups.h"

#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "client/output/findings.h"

#define MIN_MEMBERS 5
/* One that has this part of a group's blame is worth a row of its own. */
#define OWN_ROW_SHARE 4
/* Tids are reused, so a line of parents could go in a circle. */
#define MAX_GENERATIONS 64
#define FIRST_ORDINARY_PID 3 /* init adopts orphans, and kthreadd's children are no family */

struct process {
	uint32_t pid;
	struct thread_info *thread; /* its leader, if that was seen */
	bool is_new;                /* it was started within the window */
	uint64_t own, family;       /* its blame, and that with its new descendants' */
	size_t n_members;           /* of the group that it heads */
	struct culprit_group *group;
};

static struct process *parent_of(const struct id_table *processes, const struct process *child)
{
	uint32_t pid = child->thread->id.parent_pid;
	struct process *parent =
		child->is_new && pid >= FIRST_ORDINARY_PID ? id_table_find(processes, pid) : NULL;

	return parent && strcmp(cgroup_path_of(parent->thread), cgroup_path_of(child->thread)) == 0
		       ? parent
		       : NULL;
}

/* The highest ancestor whose blame is spread over several children's families, or NULL. */
static struct process *head_of(const struct id_table *processes, const struct process *process)
{
	struct process *head = NULL, *parent;

	for (int i = 0; i < MAX_GENERATIONS && (parent = parent_of(processes, process));
	     i++, process = parent)
		if (process->family < parent->family / OWN_ROW_SHARE)
			head = parent;
	return head;
}

static int find_families(const struct report *report, struct id_table *processes)
{
	uint64_t start = analysis_overview(report_analysis(report))->start;
	struct process *process, *at;

	for (const struct account *account = report_accounts(report); account;
	     account = account->next) {
		struct thread_info *thread = account->holder.thread;

		if (!thread || thread->id.pid == 0 || account->holder.n_alike > 1)
			continue;
		process = id_table_ensure(processes, thread->id.pid);
		if (!process)
			return -ENOMEM;
		if (!process->thread || thread->id.tid == thread->id.pid)
			process->thread = thread;
		process->is_new = thread->id.process_start_time > start;
		process->own += account->holder.ns;
	}
	ID_TABLE_FOREACH(process, processes) {
		at = process;
		for (int i = 0; i < MAX_GENERATIONS && at; i++, at = parent_of(processes, at))
			at->family += process->own;
	}
	ID_TABLE_FOREACH(process, processes)
		if (process->own > 0 && (at = head_of(processes, process)))
			at->n_members++;
	return 0;
}

static size_t group_by_parent(const struct id_table *processes, const struct holder *culprits,
			      size_t count, struct culprit_group *groups)
{
	size_t n_groups = 0;

	for (const struct holder *culprit = culprits; culprit < culprits + count; culprit++) {
		struct process *process =
			culprit->thread ? id_table_find(processes, culprit->thread->id.pid) : NULL;
		struct process *head = process ? head_of(processes, process) ?: process : NULL;

		if (culprit->n_alike > 1) {
			groups[n_groups++] =
				(struct culprit_group){*culprit, GROUPED_BY_NAME, culprit->n_alike};
			continue;
		}
		if (head && head->n_members < MIN_MEMBERS)
			head = process;
		if (!head || head->n_members < MIN_MEMBERS) {
			groups[n_groups++] = (struct culprit_group){*culprit, GROUPED_ALONE, 1};
			continue;
		}
		if (!head->group) {
			head->group = &groups[n_groups++];
			*head->group = (struct culprit_group){{head->thread, .host = culprit->host},
							      GROUPED_BY_PARENT,
							      head->n_members};
		}
		head->group->holder.ns += culprit->ns;
	}
	return n_groups;
}

static bool is_lone_process(const struct culprit_group *group)
{
	const struct thread_info *thread = group->holder.thread;

	return group->by == GROUPED_ALONE && thread && thread->id.tid == thread->id.pid;
}

static int compare_names(const struct culprit_group *a, const struct culprit_group *b)
{
	if (!is_lone_process(a) || !is_lone_process(b))
		return is_lone_process(b) - is_lone_process(a);
	return strcmp(a->holder.thread->name, b->holder.thread->name)
		       ?: strcmp(cgroup_path_of(a->holder.thread), cgroup_path_of(b->holder.thread))
		       ?: strcmp(a->holder.host ?: "", b->holder.host ?: "");
}

static int compare_blame(const void *a, const void *b)
{
	return COMPARE(((const struct culprit_group *)b)->holder.ns,
		       ((const struct culprit_group *)a)->holder.ns);
}

static int compare_names_then_blame(const void *a, const void *b)
{
	return compare_names(a, b) ?: compare_blame(a, b);
}

static size_t group_by_name(struct culprit_group *groups, size_t count)
{
	size_t n_groups = 0;

	qsort(groups, count, sizeof(*groups), compare_names_then_blame);
	for (size_t first = 0, end = 0; first < count;) {
		uint64_t sum = 0;

		for (end = first; end < count && is_lone_process(&groups[end]) &&
				  compare_names(&groups[first], &groups[end]) == 0;
		     end++)
			sum += groups[end].holder.ns;
		groups[n_groups] = groups[first];
		if (end - first >= MIN_MEMBERS && groups[first].holder.ns < sum / OWN_ROW_SHARE) {
			groups[n_groups].holder.ns = sum;
			groups[n_groups].by = GROUPED_BY_NAME;
			groups[n_groups].n_processes = end - first;
			first = end;
		} else {
			first++;
		}
		n_groups++;
	}
	return n_groups;
}

int group_culprits(const struct report *report, const struct holder *culprits, size_t count,
		   struct culprit_group **ret, size_t *ret_count)
{
	CLEANUP(free) struct culprit_group *groups = calloc(count + 1, sizeof(*groups));
	struct id_table processes = ID_TABLE(struct process);
	/* Several hosts have the same pids. */
	int r = !groups                     ? -ENOMEM
		: has_several_hosts(report) ? 0
					    : find_families(report, &processes);

	if (r >= 0) {
		*ret_count =
			group_by_name(groups, group_by_parent(&processes, culprits, count, groups));
		qsort(groups, *ret_count, sizeof(*groups), compare_blame);
		*ret = TAKE(groups);
	}
	id_table_clear(&processes);
	return r;
}

struct label group_label(const struct culprit_group *group)
{
	struct label label;

	if (group->by == GROUPED_ALONE)
		return holder_label(&group->holder);
	if (group->by == GROUPED_BY_PARENT)
		snprintf(label.text, sizeof(label.text), "%s (%u) and %s children",
			 thread_info_process_name(group->holder.thread),
			 group->holder.thread->id.pid, format_count(group->n_processes).text);
	else
		snprintf(label.text, sizeof(label.text), "%s %s named %s",
			 format_count(group->n_processes).text,
			 group->holder.thread->id.tid == group->holder.thread->id.pid ? "processes"
										      : "threads",
			 group->holder.thread->name);
	return label;
}
