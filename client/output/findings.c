/* SPDX-License-Identifier: MIT */

#include "client/output/findings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/label.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/output/table.h"
#include "model/categories.h"

#define CAUSES_SHOWN 3

uint64_t decade_limit(size_t decade)
{
	uint64_t limit = NS_PER_US;

	if (decade == N_DECADES - 1)
		return UINT64_MAX;
	while (decade-- > 0)
		limit *= 10;
	return limit;
}

uint64_t waits_in_decade(const struct histogram *histogram, size_t decade)
{
	return histogram_count_below(histogram, decade_limit(decade)) -
	       (decade > 0 ? histogram_count_below(histogram, decade_limit(decade - 1)) : 0);
}

static bool moments_have_dates;

void format_moments_for(uint64_t span)
{
	moments_have_dates |= span > NS_PER_DAY / 2;
}

struct short_text format_moment(uint64_t wall_time, uint64_t boot_time)
{
	size_t from = moments_have_dates ? strlen("YYYY-") : strlen("YYYY-MM-DD ");
	struct short_text out;

	if (wall_time)
		snprintf(out.text, sizeof(out.text), "%.*s",
			 (int)(strlen("YYYY-MM-DD HH:MM:SS.mmm") - from),
			 format_local_milliseconds(wall_time).text + from);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%03" PRIu64,
			 boot_time / NS_PER_SEC, boot_time % NS_PER_SEC / NS_PER_MS);
	return out;
}

struct short_text format_wait_time(const struct wait_record *wait)
{
	return format_moment(wait->wall_start, wait->start);
}

struct short_text format_wait_length(const struct wait_record *wait)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%.32s", wait->partial ? ">" : "",
		 format_duration(wait->length).text);
	return out;
}

bool has_several_hosts(const struct report *report)
{
	return report_hosts(report) && report_hosts(report)->next;
}

uint64_t report_duration(const struct report *report)
{
	uint64_t longest = 0;

	for (const struct host_account *host = report_hosts(report); host; host = host->next)
		longest = MAX(longest, host->duration);
	return longest ?: analysis_overview(report_analysis(report))->duration;
}

unsigned count_cpus(const struct report *report)
{
	const struct analysis *analysis = report_analysis(report);
	unsigned seen = 0, on_hosts = 0;

	for (unsigned i = 0; i < analysis_overview(analysis)->n_cpus; i++)
		seen += analysis_cpu(analysis, i)->seen;
	for (const struct host_account *host = report_hosts(report); host; host = host->next)
		on_hosts += host->cpus;
	return MAX(seen, on_hosts);
}

/* All of a partial schedule counts as a gap, but is not called one. */
static bool has_gaps(const struct overview *overview)
{
	return !overview->is_partial && (overview->gap_time > 0 || overview->lost > 0);
}

/* A gap need not come with a count of lost events. */
static struct short_text loss_clause(const struct overview *overview)
{
	struct short_text clause = {};

	if (overview->lost > 0)
		snprintf(clause.text, sizeof(clause.text), "; %.45s",
			 format_loss(overview->lost).text);
	return clause;
}

void print_summary_caveats(const struct report *report, FILE *out)
{
	const struct unnamed_time unnamed = report_unnamed_time(report);
	const struct overview *overview = analysis_overview(report_analysis(report));

	if (overview->summarized > 0)
		fprintf(out,
			"%s%s is from summaries, which know cgroups and their main threads only.\n",
			overview->summarized == overview->duration ? "All of it"
			: overview->n_hosts > 1                    ? "Part of it"
								   : "The first ",
			overview->summarized == overview->duration || overview->n_hosts > 1
				? ""
				: format_duration(overview->summarized).text);
	if (unnamed.ns > 0)
		fprintf(out,
			"They do not name the threads behind %s of the running and waiting, so %s "
			"may be too low.\n",
			format_duration(unnamed.ns).text,
			unnamed.may_be_selected ? "these figures" : "figures by thread or process");
}

void print_overview(const struct report *report, FILE *out)
{
	const struct overview *overview = analysis_overview(report_analysis(report));
	unsigned cpus = count_cpus(report);

	if (overview->n_hosts > 1)
		fprintf(out, "%u hosts", overview->n_hosts);
	else
		print_escaped(out, json_get_text(overview->header, "host") ?: "Unknown host");
	fprintf(out, ", %s", format_duration(report_duration(report)).text);
	if (overview->wall_start)
		fprintf(out, " from %s", format_local_time(overview->wall_start).text);
	if (cpus == 0)
		fputs(": no context switches, so run times and waits are unknown.\n", out);
	else if (overview->is_partial)
		fputs(": only part of the schedule, so waits and the use of CPUs are unknown.\n",
		      out);
	else
		fprintf(out, ": %s, %.0f%% busy.\n", format_counted(cpus, "CPU").text,
			100 * load_utilization(&overview->load));
	print_summary_caveats(report, out);
	if (has_gaps(overview))
		fprintf(out, "%s%s is in gaps and counts as unknown%s.\n",
			overview->n_hosts > 1 ? "Over all hosts, " : "",
			format_duration(overview->gap_time).text, loss_clause(overview).text);
	if (overview->app_lost > 0)
		fprintf(out, "Programs lost %s of their events.\n",
			format_count(overview->app_lost).text);
}

void print_folded(const struct report *report, FILE *out)
{
	if (report_folded_threads(report) > 0)
		fprintf(out, "The totals include %s that waited least and are not listed.\n",
			format_counted(report_folded_threads(report), "past thread").text);
}

void print_percentiles(const struct tally *tally, FILE *out)
{
	const struct histogram *waits = &tally->waits;

	fputs(format_counted(waits->count, "wait").text, out);
	if (waits->count > 0)
		fprintf(out, ": p50 %s, p99 %s, max %s",
			format_duration(histogram_percentile(waits, 50)).text,
			format_duration(histogram_percentile(waits, 99)).text,
			format_duration(waits->max).text);
	if (tally->partial_waits > 0)
		fprintf(out, "; %s more seen in part", format_count(tally->partial_waits).text);
	if (tally->longest_partial > waits->max)
		fprintf(out, ", %s>%s", tally->partial_waits > 1 ? "one " : "",
			format_duration(tally->longest_partial).text);
}

struct short_text format_longest_wait(const struct tally *tally)
{
	uint64_t longest = MAX(tally->waits.max, tally->longest_partial);
	struct short_text out = {"-"};

	if (longest > 0)
		snprintf(out.text, sizeof(out.text), "%s%.32s",
			 longest > tally->waits.max ? ">" : "", format_duration(longest).text);
	return out;
}

void print_caveats(const struct overview *overview, FILE *out)
{
	if (overview->is_partial) {
		fputs("The trace holds only part of the schedule, so no wait is known.\n", out);
		return;
	}
	if (!overview->has_wakeups)
		fputs("The trace has no wakeups, so only waits after a preemption are known.\n",
		      out);
	if (overview->lacks_flags)
		fputs("The trace lacks the kernel's flags, so a waker may be only the thread that "
		      "an interrupt landed on.\n",
		      out);
	if (!(overview->categories & CATEGORY_THROTTLING))
		fputs("Throttling could not be recorded in full, so a quota may hide behind any "
		      "cause.\n",
		      out);
}

void warn_of_blind_spots(const struct overview *overview, const char *noun)
{
	fflush(stdout);
	if (has_gaps(overview))
		log_warning(0, "%s is in gaps, where no %s is known%s.",
			    format_duration(overview->gap_time).text, noun,
			    loss_clause(overview).text);
	print_caveats(overview, stderr);
}

void print_reasons(const uint64_t reasons[static N_REASONS], size_t limit, FILE *out)
{
	uint64_t left[N_REASONS];

	memcpy(left, reasons, sizeof(left));
	for (size_t i = 0; i < limit && left[main_reason(left)] > 0; i++) {
		enum sleep_reason reason = main_reason(left);

		fprintf(out, "%s%s %s", i > 0 ? ", " : "", reason_names[reason],
			format_duration(left[reason]).text);
		left[reason] = 0;
	}
}

void print_wait_summary(const struct report *report, const struct tally *total, FILE *out)
{
	uint64_t causes[N_CAUSES], wait = total->time[TIME_WAIT];

	if (analysis_overview(report_analysis(report))->is_partial || count_cpus(report) == 0)
		return;
	memcpy(causes, total->causes, sizeof(causes));
	fprintf(out, "Threads waited %s for a CPU", format_duration(wait).text);
	for (size_t i = 0; i < CAUSES_SHOWN; i++) {
		enum cause cause = main_cause(causes);

		if (causes[cause] > wait / 200)
			fprintf(out, "%s %s %s", i == 0 ? ":" : ",",
				format_share(causes[cause], wait).text, cause_names[cause]);
		causes[cause] = 0;
	}
	fputs(".\n", out);
	print_percentiles(total, out);
	fputs(".\n", out);
	print_caveats(analysis_overview(report_analysis(report)), out);
}

int print_histogram(const struct histogram *histogram, FILE *out)
{
	struct table table =
		table_new("WAITS|><1us|><10us|><100us|><1ms|><10ms|><100ms|><1s|>LONGER");

	table_add(&table, "%s", "");
	for (size_t decade = 0; decade < N_DECADES; decade++)
		table_add_count(&table, waits_in_decade(histogram, decade));
	return table_finish(&table, out);
}

int print_worst_waits(const struct report *report, size_t limit, FILE *out)
{
	struct table table =
		table_new(has_several_hosts(report) ? "WORST AT|>WAIT|THREAD|CAUSE|CULPRIT|HOST"
						    : "WORST AT|>WAIT|THREAD|CAUSE|CULPRIT");
	size_t count;
	const struct wait_record *waits = report_worst_waits(report, &count);

	for (const struct wait_record *wait = waits; wait < waits + MIN(count, limit); wait++) {
		table_add(&table, "%s", format_wait_time(wait).text);
		table_add(&table, "%s", format_wait_length(wait).text);
		table_add_short(&table, thread_label(wait->thread).text, 23);
		table_add(&table, "%s", cause_names[main_cause(wait->causes)]);
		table_add_short(&table, holder_label(wait_record_culprit(wait)).text, 21);
		if (has_several_hosts(report))
			table_add(&table, "%s", wait->host ?: "?");
	}
	return table_finish(&table, out);
}

int print_brief(const struct report *report, FILE *out)
{
	size_t count;
	const struct wait_record *worst = report_worst_waits(report, &count);
	struct tally total;
	int r = report_total(report, &total);

	if (r >= 0)
		print_wait_summary(report, &total, out);
	tally_done(&total);
	if (r < 0)
		return log_no_memory();
	if (count > 0) {
		fprintf(out, "Worst, at %s: ", format_wait_time(worst).text);
		print_escaped(out, wait_label(worst).text);
		fputs(".\n", out);
	}
	return 0;
}
