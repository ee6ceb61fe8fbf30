/* SPDX-License-Identifier: MIT */

#include "client/commands/report/csv-rows.h"

#include <string.h>

#include "base/log.h"
#include "client/output/csv.h"

/* Each column is a key, or HEADING=POINTER for one that lies deeper in the row. */
#define CAUSE_COLUMNS \
	"throttled_ns=causes/throttled irq_ns=causes/irq idle_ns=causes/idle " \
	"kernel_ns=causes/kernel unknown_cause_ns=causes/unknown own_ns=causes/own " \
	"neighbour_ns=causes/neighbour"
#define TALLY_COLUMNS \
	" run_ns wait_ns sleep_ns uninterruptible_ns unknown_ns switches wakeups migrations " \
	"waits " \
	"partial_waits wait_p50_ns wait_p99_ns wait_max_ns partial_wait_max_ns " \
	"idle_elsewhere_ns " CAUSE_COLUMNS

static const char *const grouping_columns[N_GROUPINGS] = {
	[GROUP_THREAD] = "host tid pid name cgroup cgroup_name" TALLY_COLUMNS,
	[GROUP_PROCESS] = "host pid name cgroup cgroup_name threads" TALLY_COLUMNS,
	[GROUP_CGROUP] =
		"cgroup cgroup_name pod container container_id hosts worst_host" TALLY_COLUMNS,
	[GROUP_CPU] = "cpu busy_ns" TALLY_COLUMNS,
	[GROUP_UNIT... GROUP_NAMESPACE] = "name hosts worst_host" TALLY_COLUMNS,
};

static const char *next_column(const char *column)
{
	column += strcspn(column, " ");
	return column + strspn(column, " ");
}

static void print_heading(const char *columns)
{
	for (const char *at = columns; *at; at = next_column(at))
		printf("%s%.*s", at > columns ? "," : "", (int)strcspn(at, "= "), at);
	putchar('\n');
}

/* What is null or missing is an empty cell. */
static void print_row(const char *columns, json_object *row)
{
	for (const char *at = columns; *at; at = next_column(at)) {
		const char *equals = at + strcspn(at, "= "),
			   *key = *equals == '=' ? equals + 1 : at;
		json_object *value = NULL;

		json_pointer_getf(row, &value, "/%.*s", (int)strcspn(key, " "), key);
		print_csv_text(at > columns ? "," : "", value ? json_object_get_string(value) : "");
	}
	putchar('\n');
}

void print_rows_as_csv(const struct rows *rows, size_t limit)
{
	print_heading(grouping_columns[rows->grouping]);
	for (size_t i = 0; i < MIN(rows->count, limit); i++) {
		CLEANUP(json_object_put) json_object *row = row_to_json(rows, i);

		print_row(grouping_columns[rows->grouping], row);
	}
}

static int print_list(const char *columns, json_object *list)
{
	if (!list)
		return log_no_memory();
	print_heading(columns);
	for (size_t i = 0; i < json_length(list); i++)
		print_row(columns, json_object_array_get_idx(list, i));
	json_object_put(list);
	return 0;
}

int print_hosts_as_csv(json_object *list)
{
	return print_list("host times_median ranked_by cpus duration_ns gap_ns lost utilization "
			  "culprit_cgroup=culprit/cgroup culprit_ns=culprit/ns" TALLY_COLUMNS,
			  list);
}

int print_spans_as_csv(json_object *list)
{
	return print_list("name category count partial_count total_ns run_ns wait_ns sleep_ns "
			  "unknown_ns p50_ns p99_ns max_ns slowest_time=slowest/time "
			  "slowest_tid=slowest/tid " CAUSE_COLUMNS,
			  list);
}

int print_intervals_as_csv(json_object *list)
{
	return print_list(
		"start duration_ns summarized_ns gap_ns run_ns wait_ns stalled_ns waits "
		"wait_p99_ns wait_max_ns worst_stall_name=worst_stall/name "
		"worst_stall_kind=worst_stall/kind worst_stall_stalled_ns=worst_stall/stalled_ns "
		"first_mark=marks/0/text",
		list);
}
