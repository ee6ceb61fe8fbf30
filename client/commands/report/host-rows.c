/* SPDX-License-Identifier: MIT */

#include "client/commands/report/host-rows.h"

#include <errno.h>
#include <string.h>

#include "analysis/label.h"
#include "base/clock.h"
#include "base/log.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/table.h"

/* A few long waits show in the first, and steady overload in the second. */
enum measure {
	MEASURE_P99,
	MEASURE_WAIT, /* for each second of a CPU, so that large and small hosts compare */
	N_MEASURES,
};

static const struct {
	const char *name;
	double floor; /* beside a median of next to nothing, every host would be an outlier */
} measures[N_MEASURES] = {
	[MEASURE_P99] = {"p99", 10.0 * NS_PER_US},
	[MEASURE_WAIT] = {"wait", 0.001},
};

struct host_row {
	const struct host_account *host;
	double values[N_MEASURES];
	double ratio; /* to the median host, by the measure where that is greater */
	enum measure measure;
};

static int compare_by_measure(const void *a, const void *b, void *measure)
{
	double first = ((const struct host_row *)a)->values[*(enum measure *)measure],
	       second = ((const struct host_row *)b)->values[*(enum measure *)measure];

	return COMPARE(first, second);
}

static int compare_by_key(const void *a, const void *b, void *userdata)
{
	const struct host_row *first = a, *second = b;
	enum sort_key key = *(enum sort_key *)userdata;

	if (key == SORT_NAME)
		return strverscmp(first->host->name ?: "", second->host->name ?: "");
	return COMPARE(tally_sort_value(&second->host->tally, key),
		       tally_sort_value(&first->host->tally, key))
		       ?: COMPARE(second->ratio, first->ratio)
		       ?: COMPARE(second->host->tally.time[TIME_WAIT],
				  first->host->tally.time[TIME_WAIT]);
}

static void compare_with_median(struct host_row *rows, size_t count, enum measure measure)
{
	double median;

	qsort_r(rows, count, sizeof(*rows), compare_by_measure, &measure);
	median = MAX(rows[(count - 1) / 2].values[measure], measures[measure].floor);
	for (struct host_row *row = rows; row < rows + count; row++)
		if (row->values[measure] / median > row->ratio) {
			row->ratio = row->values[measure] / median;
			row->measure = measure;
		}
}

/* The caller frees them. NULL without memory. */
static struct host_row *rank_hosts(const struct report *report, enum sort_key key,
				   size_t *ret_count)
{
	const struct host_account *host;
	struct host_row *rows;
	size_t count = 0;

	for (host = report_hosts(report); host; host = host->next)
		count++;
	rows = calloc(count + 1, sizeof(*rows));
	if (!rows)
		return NULL;
	count = 0;
	/* Those on which no selected thread ran have nothing to compare. */
	for (host = report_hosts(report); host; host = host->next)
		if (host->tally.time[TIME_RUN] + host->tally.time[TIME_WAIT] > 0)
			rows[count++] = (struct host_row){
				host,
				{(double)histogram_percentile(&host->tally.waits, 99),
				 (double)host->tally.time[TIME_WAIT] /
					 (double)MAX(host->load.cpu_time, 1)}};
	for (enum measure measure = 0; count > 0 && measure < N_MEASURES; measure++)
		compare_with_median(rows, count, measure);
	qsort_r(rows, count, sizeof(*rows), compare_by_key, &key);
	*ret_count = count;
	return rows;
}

int print_hosts(const struct report *report, enum sort_key key, size_t limit)
{
	size_t count;
	CLEANUP(free) struct host_row *rows = rank_hosts(report, key, &count);
	struct table table;
	int r;

	if (!rows)
		return log_no_memory();
	table = table_new("HOST|>VS MEDIAN|>CPUS|>BUSY|>WAIT|>P50|>P99|>MAX|>LOST|CAUSE|CULPRIT");
	for (const struct host_row *row = rows; row < rows + MIN(count, limit); row++) {
		const struct host_account *host = row->host;
		enum cause cause = main_cause(host->tally.causes);

		table_add(&table, "%s", host->name ?: "?");
		table_add(&table, "%.1fx %-4s", row->ratio, measures[row->measure].name);
		table_add_count(&table, host->cpus);
		table_add(&table, "%s",
			  format_share(host->load.busy_time, host->load.cpu_time).text);
		table_add_duration(&table, host->tally.time[TIME_WAIT]);
		table_add_duration(&table, histogram_percentile(&host->tally.waits, 50));
		table_add_duration(&table, histogram_percentile(&host->tally.waits, 99));
		table_add(&table, "%s", format_longest_wait(&host->tally).text);
		table_add_count(&table, host->lost);
		table_add(&table, "%s", host->tally.time[TIME_WAIT] ? cause_names[cause] : "");
		table_add_short(&table,
				cause == CAUSE_NEIGHBOUR ? cgroup_label(host->culprit).text : "",
				28);
	}
	r = table_finish(&table, stdout);
	if (r >= 0 && count > limit)
		printf("and %s more, which '--limit all' shows\n",
		       format_count(count - limit).text);
	return r;
}

static json_object *host_to_json(const struct host_row *row, const struct overview *overview)
{
	const struct host_account *host = row->host;
	json_object *object = json_object_new_object();
	json_object *culprit = host->culprit ? json_object_new_object() : NULL;

	json_set_text(object, "host", host->name);
	json_set_decimal(object, "times_median", row->ratio, 3);
	json_set_text(object, "ranked_by", measures[row->measure].name);
	json_set_number(object, "cpus", host->cpus);
	json_set_number(object, "duration_ns", host->duration);
	json_set_number(object, "gap_ns", host->gap_time);
	json_set_number(object, "lost", host->lost);
	json_set_decimal(object, "utilization", load_utilization(&host->load), 6);
	json_set_tally(object, &host->tally, overview);
	if (culprit) {
		json_set_cgroup(culprit, host->culprit);
		json_set_number(culprit, "ns", host->culprit_ns);
	}
	json_set(object, "culprit", culprit);
	return object;
}

json_object *hosts_to_json(const struct report *report, enum sort_key key, size_t limit)
{
	size_t count;
	CLEANUP(free) struct host_row *rows = rank_hosts(report, key, &count);
	json_object *list = rows ? json_object_new_array() : NULL;

	for (size_t i = 0; list && i < MIN(count, limit); i++)
		json_append(list,
			    host_to_json(&rows[i], analysis_overview(report_analysis(report))));
	return list;
}
