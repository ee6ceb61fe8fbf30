/* SPDX-License-Identifier: MIT */

#include "client/commands/report/interval-rows.h"

#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/stall-rows.h"
#include "client/output/table.h"

#define BAR_WIDTH 12
/* The bar is full at no less than this part of one thread's time, so that a calm day looks calm. */
#define LEAST_SCALE 0.01
/* A row says that it is longer than the others, or has gaps, from this part of its length. */
#define NOTABLE_PART 10

static bool has_wall_clock(const struct report *report)
{
	return analysis_overview(report_analysis(report))->wall_start != 0;
}

static double held_up(const struct interval_row *row)
{
	return (double)(row->wait + row->stalled) / (double)MAX(row->end - row->start, 1);
}

/* With the date where the rows may span days, and as precise as their length needs. */
static struct short_text format_start(uint64_t start, uint64_t span, uint64_t every)
{
	size_t from = span > NS_PER_DAY / 2 ? strlen("YYYY-") : strlen("YYYY-MM-DD ");
	size_t to = every % NS_PER_MINUTE == 0 ? strlen("YYYY-MM-DD HH:MM")
		    : every % NS_PER_SEC == 0  ? strlen("YYYY-MM-DD HH:MM:SS")
					       : strlen("YYYY-MM-DD HH:MM:SS.mmm");
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.*s", (int)(to - from),
		 format_local_milliseconds(start).text + from);
	return out;
}

static void add_notes(struct table *table, const struct interval_row *row, uint64_t every)
{
	uint64_t length = row->end - row->start;
	CLEANUP(free) char *text = NULL;
	const char *separator = "";
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out && row->gap >= length && row->run == 0) {
		fprintf(out, "(%s is missing)", format_duration(length).text);
	} else if (out &&
		   (length > every + every / NOTABLE_PART || row->gap > length / NOTABLE_PART)) {
		fprintf(out, row->gap > length / NOTABLE_PART ? "(%s, with %s in gaps)" : "(%s)",
			format_duration(length).text, format_duration(row->gap).text);
		separator = " ";
	}
	for (size_t i = 0; out && i < MIN(row->n_marks, MAX_INTERVAL_MARKS); i++, separator = "; ")
		fprintf(out, "%s%s", separator, row->marks[i].text);
	if (out && row->n_marks > MAX_INTERVAL_MARKS)
		fprintf(out, "; and %u more", row->n_marks - MAX_INTERVAL_MARKS);
	table->failed |= !out || fclose(out) != 0;
	table_add(table, "%s", text ?: "");
}

static void add_figures(struct table *table, const struct interval_row *row, double scale)
{
	static const char bar[BAR_WIDTH + 1] = "############";
	const struct stall *worst = &row->worst;
	struct label label = {};

	table_add_duration(table, row->wait);
	table_add_duration(table, histogram_percentile(&row->waits, 99));
	table_add_duration(table, row->stalled);
	table_add(table, "%.*s", (int)(MIN(held_up(row) / scale, 1) * BAR_WIDTH + 0.5), bar);
	if (worst->thread)
		snprintf(label.text, sizeof(label.text), "%s %s %s",
			 format_stall_length(worst).text, worst->thread->name,
			 stall_kind_names[worst->kind]);
	table_add_short(table, label.text, 36);
	if (worst->thread)
		label = stall_root_label(worst);
	if (worst->thread && !*label.text && stall_reason_name(worst))
		snprintf(label.text, sizeof(label.text), "(%s)", stall_reason_name(worst));
	table_add_short(table, label.text, 30);
}

int print_intervals(const struct report *report)
{
	CLEANUP(free) struct interval_row *rows = NULL;
	uint64_t every = report_options_of(report)->every;
	double scale = LEAST_SCALE;
	struct table table;
	size_t count;

	if (intervals_list(report_intervals(report), &rows, &count) < 0)
		return log_no_memory();
	/* A sliver at either end may be all stall, and must not flatten the others. */
	for (const struct interval_row *row = rows; row < rows + count; row++)
		if (row->end - row->start >= every / NOTABLE_PART || count <= 2)
			scale = MAX(scale, held_up(row));
	table = table_new("FROM|>WAIT|>P99|>STALLED|HELD UP|WORST STALL|BEHIND|MARKS");
	for (const struct interval_row *row = rows; row < rows + count; row++) {
		table_add(
			&table, "%s",
			has_wall_clock(report)
				? format_start(row->start, rows[count - 1].end - rows->start, every)
					  .text
				: format_moment(0, row->start).text);
		if (row->gap < row->end - row->start || row->run > 0)
			add_figures(&table, row, scale);
		else
			for (size_t column = 2; column < table.n_columns; column++)
				table_add(&table, "%s", "");
		add_notes(&table, row, every);
	}
	return table_finish(&table, stdout);
}

static json_object *interval_to_json(const struct interval_row *row, bool is_wall_time)
{
	json_object *object = json_object_new_object(), *marks = json_object_new_array();

	json_set_time(object, "start", is_wall_time ? row->start : 0);
	json_set_number(object, "duration_ns", row->end - row->start);
	json_set_number(object, "summarized_ns", row->summarized);
	json_set_number(object, "gap_ns", row->gap);
	json_set_number(object, "run_ns", row->run);
	json_set_number(object, "wait_ns", row->wait);
	json_set_number(object, "stalled_ns", row->stalled);
	json_set_number(object, "waits", row->waits.count);
	json_set_number(object, "wait_p99_ns", histogram_percentile(&row->waits, 99));
	json_set_number(object, "wait_max_ns", row->waits.max);
	json_set(object, "worst_stall", row->worst.thread ? stall_to_json(&row->worst) : NULL);
	for (size_t i = 0; i < MIN(row->n_marks, MAX_INTERVAL_MARKS); i++) {
		json_object *mark = json_object_new_object();

		json_set_time(mark, "time", is_wall_time ? row->marks[i].wall_time : 0);
		json_set_text(mark, "text", row->marks[i].text);
		json_append(marks, mark);
	}
	json_set(object, "marks", marks);
	return object;
}

json_object *intervals_to_json(const struct report *report)
{
	CLEANUP(free) struct interval_row *rows = NULL;
	json_object *list;
	size_t count;

	if (intervals_list(report_intervals(report), &rows, &count) < 0)
		return NULL;
	list = json_object_new_array();
	for (size_t i = 0; i < count; i++)
		json_append(list, interval_to_json(&rows[i], has_wall_clock(report)));
	return list;
}
