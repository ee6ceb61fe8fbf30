/* SPDX-License-Identifier: MIT */

#include "client/output/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/label.h"
#include "base/log.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/table.h"
#include "model/cgroup-path.h"

#define SPREAD_HEADINGS "|>HOSTS|WORST HOST"

static const struct {
	const char *name, *key;
	const char *headings, *last_heading, *host_headings;
	cgroup_label_fn sum_by;
} groupings[N_GROUPINGS] = {
	[GROUP_THREAD] = {"thread", "threads", "THREAD|>TID", "|CGROUP", "|HOST"},
	[GROUP_PROCESS] = {"process", "processes", "PROCESS|>PID", "|CGROUP", "|HOST"},
	[GROUP_CGROUP] = {"cgroup", "cgroups", "CGROUP", "", SPREAD_HEADINGS},
	[GROUP_CPU] = {"cpu", "cpus", ">CPU|>BUSY", "", ""},
	[GROUP_UNIT] = {"unit", "units", "UNIT", "", SPREAD_HEADINGS, unit_label},
	[GROUP_POD] = {"pod", "pods", "POD", "", SPREAD_HEADINGS, pod_label},
	[GROUP_WORKLOAD] = {"workload", "workloads", "WORKLOAD", "", SPREAD_HEADINGS,
			    workload_label},
	[GROUP_NAMESPACE] = {"namespace", "namespaces", "NAMESPACE", "", SPREAD_HEADINGS,
			     namespace_label},
};

cgroup_label_fn grouping_sum_by(enum grouping grouping)
{
	return groupings[grouping].sum_by;
}

bool report_has_grouping(const struct report *report, enum grouping grouping)
{
	return !groupings[grouping].sum_by ||
	       groupings[grouping].sum_by == report_options_of(report)->sum_by;
}

int grouping_option(const char *text, const char *others, enum grouping *ret)
{
	for (enum grouping grouping = 0; grouping < N_GROUPINGS; grouping++)
		if (strcmp(text, groupings[grouping].name) == 0) {
			*ret = grouping;
			return 0;
		}
	return log_error(EINVAL,
			 "--by: '%s' is not %sthread, process, cgroup, cpu, unit, pod, workload or "
			 "namespace.",
			 text, others);
}

/* Without a list, only counts. */
static void add_row(struct rows *rows, struct row row)
{
	if (rows->list)
		rows->list[rows->count] = row;
	rows->count++;
}

static void add_rows(struct rows *rows, const struct report *report)
{
	const struct analysis *analysis = report_analysis(report);

	rows->count = 0;
	if (rows->grouping == GROUP_CPU) {
		for (uint32_t i = 0; i < analysis_overview(analysis)->n_cpus; i++) {
			const struct cpu_figures *cpu = analysis_cpu(analysis, i);

			if (cpu->seen)
				add_row(rows, (struct row){report_cpu(report, i), .cpu = cpu,
							   .number = i});
		}
	} else if (rows->grouping == GROUP_CGROUP) {
		for (const struct cgroup_account *at = report_cgroups(report); at; at = at->next)
			if (at->selected && !tally_is_blank(&at->tally))
				add_row(rows, (struct row){&at->tally, .cgroup = at});
	} else if (grouping_sum_by(rows->grouping)) {
		for (const struct cgroup_sum *at = report_sums(report); at; at = at->next)
			if (!tally_is_blank(&at->tally))
				add_row(rows, (struct row){&at->tally, .sum = at});
	} else {
		for (const struct account *at = report_accounts(report); at; at = at->next)
			if (at->selected && !tally_is_blank(&at->tally))
				add_row(rows, (struct row){&at->tally, .thread = at->holder.thread,
							   .number = 1, .host = at->holder.host});
	}
}

static int compare_processes(const struct row *a, const struct row *b)
{
	if (a->host != b->host)
		return COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
	return COMPARE(a->thread->id.pid, b->thread->id.pid)
		       ?: COMPARE(a->thread->id.process_start_time,
				  b->thread->id.process_start_time);
}

/* The leader first, whose name is the process's latest. */
static int compare_by_process(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	return compare_processes(first, second)
		       ?: COMPARE(first->thread->id.tid != first->thread->id.pid,
				  second->thread->id.tid != second->thread->id.pid);
}

/* A process with one thread needs no sum of its own. */
static int sum_processes(struct rows *rows)
{
	size_t kept = 0, n_sums = 0;
	int r = 0;

	qsort(rows->list, rows->count, sizeof(*rows->list), compare_by_process);
	rows->sums = calloc(rows->count / 2 + 1, sizeof(*rows->sums));
	if (!rows->sums)
		return -ENOMEM;
	for (size_t i = 0; i < rows->count && r >= 0; i++) {
		struct row *process = kept > 0 ? &rows->list[kept - 1] : NULL;

		if (!process || compare_processes(process, &rows->list[i]) != 0) {
			rows->list[kept++] = rows->list[i];
			continue;
		}
		if (process->number++ == 1) {
			r = tally_merge(&rows->sums[n_sums], process->tally);
			process->tally = &rows->sums[n_sums++];
		}
		r = r ?: tally_merge(&rows->sums[n_sums - 1], rows->list[i].tally);
	}
	rows->count = kept;
	return r;
}

static int compare_by_wait(const void *a, const void *b)
{
	const struct tally *first = ((const struct row *)a)->tally,
			   *second = ((const struct row *)b)->tally;

	return COMPARE(second->time[TIME_WAIT], first->time[TIME_WAIT])
		       ?: COMPARE(second->time[TIME_RUN], first->time[TIME_RUN]);
}

int rows_init(struct rows *rows, const struct report *report, enum grouping grouping)
{
	*rows = (struct rows){grouping, .overview = analysis_overview(report_analysis(report)),
			      .several_hosts = has_several_hosts(report)};
	add_rows(rows, report);
	rows->list = calloc(rows->count + 1, sizeof(*rows->list));
	if (!rows->list)
		return log_no_memory();
	add_rows(rows, report);
	if (grouping == GROUP_PROCESS && sum_processes(rows) < 0)
		return log_no_memory();
	if (grouping != GROUP_CPU)
		qsort(rows->list, rows->count, sizeof(*rows->list), compare_by_wait);
	return 0;
}

void rows_done(struct rows *rows)
{
	for (size_t i = 0; rows->sums && i < rows->count; i++)
		if (rows->list[i].number > 1)
			tally_done(&rows->sums[rows->list[i].tally - rows->sums]);
	free(TAKE(rows->sums));
	free(TAKE(rows->list));
}

static const char *process_name(const struct thread_info *thread)
{
	return thread->id.tid == thread->id.pid ? thread->name : thread_info_process_name(thread);
}

/* Empty for a CPU. */
static struct label row_name(enum grouping grouping, const struct row *row)
{
	struct label label = {};

	if (grouping == GROUP_CGROUP)
		return cgroup_label(row->cgroup->info);
	if (grouping != GROUP_CPU)
		snprintf(label.text, sizeof(label.text), "%s",
			 grouping_sum_by(grouping)  ? row->sum->name
			 : grouping == GROUP_THREAD ? row->thread->name
						    : process_name(row->thread));
	return label;
}

static int compare_by_name(const void *a, const void *b, void *rows)
{
	enum grouping grouping = ((const struct rows *)rows)->grouping;

	return strverscmp(row_name(grouping, a).text, row_name(grouping, b).text)
		       ?: compare_by_wait(a, b);
}

static int compare_by_rank(const void *a, const void *b)
{
	return COMPARE(((const struct row *)b)->rank, ((const struct row *)a)->rank)
		       ?: compare_by_wait(a, b);
}

void rows_sort(struct rows *rows, enum sort_key key)
{
	if (key == SORT_DEFAULT || (key == SORT_NAME && rows->grouping == GROUP_CPU))
		return;
	for (struct row *row = rows->list; row < rows->list + rows->count; row++)
		row->rank = tally_sort_value(row->tally, key);
	if (key == SORT_NAME)
		qsort_r(rows->list, rows->count, sizeof(*rows->list), compare_by_name, rows);
	else
		qsort(rows->list, rows->count, sizeof(*rows->list), compare_by_rank);
}

static void add_name(struct table *table, const struct rows *rows, const struct row *row,
		     bool in_full)
{
	const struct label name = row_name(rows->grouping, row);

	if (rows->grouping == GROUP_CPU) {
		table_add(table, "%u", row->number);
		table_add(table, "%s",
			  rows->overview->is_partial
				  ? "?"
				  : format_share(
					    row->cpu->busy,
					    MAX(rows->overview->duration - rows->overview->gap_time,
						row->cpu->busy))
					    .text);
	} else if (rows->grouping == GROUP_CGROUP) {
		table_add_short(table, name.text, in_full ? 64 : 40);
	} else if (grouping_sum_by(rows->grouping)) {
		table_add_short(table, *name.text ? name.text : "(none)", in_full ? 64 : 40);
	} else {
		table_add_short(table, name.text, in_full ? 64 : 15);
		table_add(table, "%u",
			  rows->grouping == GROUP_THREAD ? row->thread->id.tid
							 : row->thread->id.pid);
	}
}

static void add_if_known(struct table *table, bool known, uint64_t count)
{
	if (known)
		table_add_count(table, count);
	else
		table_add(table, "?");
}

static void add_details(struct table *table, const struct tally *tally,
			const struct overview *overview)
{
	const uint64_t *migrations = tally->migrations;

	for (size_t kind = TIME_SLEEP; kind < N_TIME_KINDS; kind++)
		table_add_duration(table, tally->time[kind]);
	table_add_count(table, tally->switches);
	add_if_known(table, overview->has_wakeups, tally->wakeups);
	add_if_known(table, overview->has_migrations, tally_migrations(tally));
	table_add(table, "%" PRIu64 "/%" PRIu64 "/%" PRIu64, migrations[WITHIN_CORE],
		  migrations[WITHIN_CACHE], migrations[ACROSS_NODES]);
	table_add_duration(table, histogram_percentile(&tally->waits, 50));
}

/* NULL unless the row may hold several hosts. */
static const struct host_spread *hosts_of(enum grouping grouping, const struct row *row)
{
	return grouping == GROUP_CGROUP    ? &row->cgroup->hosts
	       : grouping_sum_by(grouping) ? &row->sum->hosts
					   : NULL;
}

static const char *worst_host_name(const struct host_spread *hosts)
{
	return hosts->worst ? hosts->worst->name : NULL;
}

static void add_hosts(struct table *table, enum grouping grouping, const struct row *row)
{
	const struct host_spread *hosts = hosts_of(grouping, row);

	if (hosts) {
		table_add_count(table, hosts->count);
		table_add(table, "%s", worst_host_name(hosts) ?: "");
	} else if (grouping != GROUP_CPU) {
		table_add(table, "%s", row->host ?: "?");
	}
}

int rows_print(const struct rows *rows, size_t limit, bool in_full, FILE *out)
{
	bool has_cgroup = *groupings[rows->grouping].last_heading;
	struct table table;
	char headings[256];

	snprintf(
		headings, sizeof(headings), "%s|>RUN|>WAIT%s|>P99|>MAX%s%s",
		groupings[rows->grouping].headings,
		in_full ? "|>SLEEP|>UNINTR|>UNKNOWN|>SWITCHES|>WAKEUPS|>MOVES|>CORE/CACHE/NUMA|>P50"
			: "",
		groupings[rows->grouping].last_heading,
		rows->several_hosts ? groupings[rows->grouping].host_headings : "");
	table = table_new(headings);
	for (const struct row *row = rows->list; row < rows->list + MIN(rows->count, limit);
	     row++) {
		add_name(&table, rows, row, in_full);
		table_add_duration(&table, row->tally->time[TIME_RUN]);
		table_add_duration(&table, row->tally->time[TIME_WAIT]);
		if (in_full)
			add_details(&table, row->tally, rows->overview);
		table_add_duration(&table, histogram_percentile(&row->tally->waits, 99));
		table_add(&table, "%s", format_longest_wait(row->tally).text);
		if (has_cgroup)
			table_add_short(&table, cgroup_label(row->thread->id.cgroup).text,
					in_full ? 64 : 20);
		if (rows->several_hosts)
			add_hosts(&table, rows->grouping, row);
	}
	return table_finish(&table, out);
}

const char *rows_key(const struct rows *rows)
{
	return groupings[rows->grouping].key;
}

static void set_container(json_object *object, const struct cgroup_info *cgroup)
{
	const char *path = cgroup ? cgroup->path : "";
	const char *id = cgroup_container_in_pod(path).id ?: cgroup_container(path).id;
	const struct machine machine = cgroup_machine(path);

	json_set_text(object, "pod", cgroup ? cgroup->pod : NULL);
	json_set_text(object, "container",
		      cgroup && cgroup->container ? cgroup->container
		      : machine.runtime           ? machine.name
						  : NULL);
	json_set(object, "container_id",
		 id ? json_object_new_string_len(id, CONTAINER_ID_LENGTH) : NULL);
}

json_object *row_to_json(const struct rows *rows, size_t index)
{
	json_object *object = json_object_new_object();
	const struct row *row = &rows->list[index];
	const struct host_spread *hosts = hosts_of(rows->grouping, row);

	switch (rows->grouping) {
	case GROUP_THREAD:
		json_set_thread(object, row->thread);
		json_set_text(object, "host", row->host);
		break;
	case GROUP_PROCESS:
		json_set_number(object, "pid", row->thread->id.pid);
		json_set_text(object, "name", process_name(row->thread));
		json_set_cgroup(object, row->thread->id.cgroup);
		json_set_number(object, "threads", row->number);
		json_set_text(object, "host", row->host);
		break;
	case GROUP_CGROUP:
		json_set_cgroup(object, row->cgroup->info);
		set_container(object, row->cgroup->info);
		break;
	case GROUP_CPU:
		json_set_number(object, "cpu", row->number);
		json_set(object, "busy_ns",
			 rows->overview->is_partial ? NULL
						    : json_object_new_uint64(row->cpu->busy));
		break;
	default:
		json_set_text(object, "name", *row->sum->name ? row->sum->name : NULL);
		break;
	}
	if (hosts) {
		json_set_number(object, "hosts", MAX(hosts->count, 1));
		json_set_text(object, "worst_host", worst_host_name(hosts));
	}
	json_set_tally(object, row->tally, rows->overview);
	return object;
}
