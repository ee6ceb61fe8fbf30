/* SPDX-License-Identifier: MIT */

#include "client/commands/html-report/findings.h"

#include <string.h>

#include "base/log.h"
#include "client/commands/html-report/moment.h"
#include "client/commands/html-report/stalls.h"
#include "client/commands/profile/files.h"
#include "client/commands/report/host-rows.h"
#include "client/commands/report/span-rows.h"
#include "client/commands/why/lines.h"
#include "client/commands/why/verdict.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"

#define LIST_ROWS 10
#define TABLE_ROWS 50
#define MAX_INTERVALS 120

static void print_overview_of(const struct answer *answer, FILE *out)
{
	print_overview(answer->report, out);
	if (count_cpus(answer->report) > 0)
		print_caveats(answer->overview, out);
}

static void print_subject(const struct answer *answer, FILE *out)
{
	print_victim(answer, out);
	print_speed(answer, out);
}

/* So that the page says it in the terminal's own words. */
static void set_lines(json_object *object, const char *key, const struct answer *answer,
		      void (*print)(const struct answer *answer, FILE *out))
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out)
		print(answer, out);
	json_set_text(object, key, out && fclose(out) == 0 ? text : "");
}

static json_object *tally_to_json(const struct tally *tally, const struct overview *overview)
{
	json_object *object = json_object_new_object();

	json_set_tally(object, tally, overview);
	json_set_text(object, "longest_wait", format_longest_wait(tally).text);
	return object;
}

static json_object *culprits_to_json(const struct answer *answer)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < MIN(answer->n_groups, LIST_ROWS); i++) {
		json_object *entry = holder_to_json(&answer->groups[i].holder);

		json_set_text(entry, "label", group_label(&answer->groups[i]).text);
		json_append(list, entry);
	}
	return list;
}

static json_object *cgroups_to_json(const struct culprit_cgroup *cgroups, size_t count)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < MIN(count, LIST_ROWS); i++)
		json_append(list, culprit_cgroup_to_json(&cgroups[i]));
	return list;
}

static int set_answer(json_object *findings, const struct answer *answer)
{
	CLEANUP(free) char *verdict = verdict_text(answer);

	if (!verdict)
		return log_no_memory();
	json_set_text(findings, "verdict", verdict_names[answer->verdict.kind]);
	json_set_text(findings, "summary", verdict);
	set_lines(findings, "elsewhere", answer, print_stall_elsewhere);
	set_lines(findings, "overview", answer, print_overview_of);
	set_lines(findings, "subject_lines", answer, print_subject);
	json_set(findings, "victim", thread_to_json(report_options_of(answer->report)->only));
	json_set(findings, "subject", tally_to_json(&answer->total, answer->overview));
	json_set(findings, "culprits", culprits_to_json(answer));
	json_set(findings, "culprit_cgroups", cgroups_to_json(answer->cgroups, answer->n_cgroups));
	json_set(findings, "quotas", cgroups_to_json(answer->quotas, answer->n_quotas));
	return 0;
}

static json_object *waits_to_json(const struct report *report,
				  const struct timeline_facts *timeline)
{
	json_object *list = json_object_new_array();
	size_t count;
	const struct wait_record *waits = report_worst_waits(report, &count);

	for (const struct wait_record *wait = waits; wait < waits + count; wait++) {
		json_object *entry = wait_to_json(wait);

		json_set_moment(entry, timeline, wait->wall_start, wait->start);
		json_append(list, entry);
	}
	return list;
}

static int set_threads(json_object *findings, const struct report *report)
{
	CLEANUP(rows_done) struct rows rows = {};
	json_object *list = json_object_new_array();
	int r = rows_init(&rows, report, GROUP_THREAD);

	for (size_t i = 0; r >= 0 && i < MIN(rows.count, TABLE_ROWS); i++) {
		json_object *entry = row_to_json(&rows, i);

		json_set_text(entry, "longest_wait", format_longest_wait(rows.list[i].tally).text);
		json_append(list, entry);
	}
	json_set(findings, "threads", list);
	json_set_number(findings, "thread_count", rows.count + report_folded_threads(report));
	return r;
}

static int set_tables(json_object *findings, const struct report *report,
		      const struct timeline_facts *timeline)
{
	json_object *blame = json_object_new_array();
	CLEANUP(free) struct blame *list = NULL;
	struct tally total;
	size_t count = 0;
	int r = report_total(report, &total)
			?: report_blame(report, ONE_FOR_SMALL_NEIGHBOURS, &list, &count);

	for (size_t i = 0; i < MIN(count, LIST_ROWS); i++)
		json_append(blame, blame_to_json(&list[i]));
	json_set(findings, "blame", blame);
	json_set(findings, "histogram", histogram_to_json(&total.waits));
	json_set_number(findings, "partial_waits", total.partial_waits);
	json_set(findings, "worst_waits", waits_to_json(report, timeline));
	json_set(findings, "spans", spans_to_json(report, SORT_DEFAULT, TABLE_ROWS));
	tally_done(&total);
	return r < 0 ? log_no_memory() : set_threads(findings, report);
}

static json_object *interval_to_json(const struct interval_row *row, bool is_wall_time,
				     const struct timeline_facts *timeline)
{
	json_object *object = json_object_new_object(), *marks = json_object_new_array();

	json_set_interval_moment(object, timeline, is_wall_time, row->start);
	json_set_number(object, "duration_ns", row->end - row->start);
	json_set_number(object, "gap_ns", row->gap);
	json_set_number(object, "wait_ns", row->wait);
	json_set_number(object, "stalled_ns", row->stalled);
	json_set_text(object, "worst_stall",
		      row->worst.thread ? stall_label(&row->worst).text : NULL);
	for (size_t i = 0; i < MIN(row->n_marks, MAX_INTERVAL_MARKS); i++) {
		json_object *mark = json_object_new_object();

		json_set_interval_moment(mark, timeline, is_wall_time, row->marks[i].wall_time);
		json_set_text(mark, "text", row->marks[i].text);
		json_append(marks, mark);
	}
	json_set(object, "marks", marks);
	return object;
}

static int set_intervals(json_object *findings, const struct report *report,
			 const struct timeline_facts *timeline)
{
	bool is_wall_time = analysis_overview(report_analysis(report))->wall_start != 0;
	CLEANUP(free) struct interval_row *rows = NULL;
	json_object *list;
	size_t count = 0;

	if (report_intervals(report) && intervals_list(report_intervals(report), &rows, &count) < 0)
		return log_no_memory();
	list = json_object_new_array();
	for (size_t i = 0; i < count; i++)
		json_append(list, interval_to_json(&rows[i], is_wall_time, timeline));
	json_set(findings, "intervals", list);
	return 0;
}

/* The shortest round length that divides the events and the summaries into few enough. */
static uint64_t interval_length(const struct query *query, const struct timeline_facts *timeline)
{
	static const uint64_t units[] = {NS_PER_MS, NS_PER_SEC, NS_PER_MINUTE, NS_PER_HOUR};
	static const unsigned factors[] = {1, 2, 5, 10, 20, 50, 100, 200, 500};
	struct summary_reach reach = source_summary_reach(query->source);
	uint64_t least = (timeline->end - timeline->start + reach.last.end - reach.first.start) /
			 MAX_INTERVALS;

	for (size_t unit = 0; unit < ELEMENTS(units); unit++)
		for (size_t i = 0; i < ELEMENTS(factors); i++) {
			uint64_t length = factors[i] * units[unit];

			if (length >= least &&
			    (unit + 1 == ELEMENTS(units) || 2 * length <= units[unit + 1]))
				return length;
		}
	return least;
}

static int set_flame_graph(json_object *findings, struct profiler *profiler,
			   const struct overview *overview)
{
	struct profile_view view = {profiler_finish(profiler), overview, .is_mixed = true};

	if (!view.profile)
		return log_no_memory();
	profile_view_add_up(&view);
	if (view.n_samples + view.n_sleeps == 0)
		return 0;
	json_set(findings, "flame", flame_graph_to_json(&view));
	json_set_bool(findings, "has_samples", view.n_samples > 0);
	return 0;
}

/* Without a choice of threads, the answer is about the one that waited most, as that of why is. */
static int answer_from(json_object *findings, struct query *query, const struct report *all,
		       const struct timeline_facts *timeline)
{
	const struct account *victim = query->selector.criteria ? NULL : worst_victim(all);
	CLEANUP(report_free) struct report *of_victim = NULL;
	CLEANUP(answer_done) struct answer answer = {};
	int r = 0;

	if (victim)
		r = query_report(query,
				 &(struct report_options){&query->selector, victim->holder.thread,
							  1, victim->holder.host,
							  .with_stalls = true},
				 &of_victim);
	r = r ?: answer_init(&answer, of_victim ?: all, !query->selector.criteria);
	return r ?: set_answer(findings, &answer) ?: json_set_stalls(findings, query, &answer, all, timeline);
}

static void set_extent(json_object *findings, const struct query *query,
		       const struct overview *overview, const struct timeline_facts *timeline)
{
	json_set_text(findings, "who", who_text(query->who));
	json_set(findings, "metadata",
		 json_object_get(json_get(overview->header, "metadata", json_type_object)));
	json_set_number(findings, "origin_ns", timeline->start);
	json_set_number(findings, "timeline_ns", timeline->end - timeline->start);
	json_set_bool(findings, "too_large", timeline->is_too_large);
	json_set_number(findings, "events", event_counts_recorded(&timeline->counts));
	json_set_number(findings, "max_events", MAX_TIMELINE_EVENTS);
}

int gather_findings(struct query *query, struct timeline_file *timeline, json_object **ret)
{
	const struct timeline_facts *facts =
		timeline ? timeline_file_facts(timeline) : &(struct timeline_facts){};
	CLEANUP(json_object_put) json_object *findings = json_object_new_object();
	CLEANUP(profiler_free) struct profiler *profiler = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	CLEANUP(report_free) struct report *all = NULL;
	int r;

	if (!findings || analysis_new(&analysis) < 0 ||
	    (facts->has_stacks &&
	     profiler_new(analysis, &query->selector, PROFILE_WORKING, &profiler) < 0))
		return log_no_memory();
	r = query_report(
		query,
		&(struct report_options){&query->selector, .n_worst = LIST_ROWS,
					 .with_stalls = true, .with_spans = true,
					 .every = timeline ? interval_length(query, facts) : 0,
					 .analysis = analysis},
		&all);
	if (r < 0)
		return r;
	json_set_overview(findings, all);
	json_set_bool(findings, "has_switches", count_cpus(all) > 0);
	set_extent(findings, query, analysis_overview(analysis), facts);
	json_set(findings, "hosts", timeline ? NULL : hosts_to_json(all, SORT_DEFAULT, SIZE_MAX));
	json_set(findings, "heat", timeline ? timeline_file_heat(timeline) : NULL);
	r = profiler ? set_flame_graph(findings, profiler, analysis_overview(analysis)) : 0;
	r = r ?: set_tables(findings, all, facts) ?: set_intervals(findings, all, facts);
	r = r ?: answer_from(findings, query, all, facts);
	if (r >= 0)
		*ret = TAKE(findings);
	return r;
}
