/* SPDX-License-Identifier: MIT */

#include "client/commands/why/lines.h"

#include "base/text.h"
#include "client/output/findings.h"

#define REASONS_SHOWN 4

void print_victim(const struct answer *answer, FILE *out)
{
	bool is_partial = analysis_overview(report_analysis(answer->report))->is_partial;
	const struct rows *victims = &answer->victims;

	if (count_cpus(answer->report) == 0)
		return;
	if (!answer->names_all_victims) {
		fputs("The chosen threads", out);
	} else if (victims->count == 1) {
		bool is_worst = answer->chose_victim && !is_partial;

		fputs(is_worst ? "The worst victim, " : "", out);
		print_escaped(out, thread_label(victims->list[0].thread).text);
		if (cgroup_label(victims->list[0].thread->id.cgroup).text[0]) {
			fputs(" in ", out);
			print_escaped(out, cgroup_label(victims->list[0].thread->id.cgroup).text);
		}
		print_host(answer, victims->list[0].host, out);
		fputs(is_worst ? "," : "", out);
	} else {
		fprintf(out, "%s threads", format_count(victims->count).text);
	}
	if (is_partial) {
		fprintf(out, " ran at least %s.\n",
			format_duration(answer->total.time[TIME_RUN]).text);
		return;
	}
	fprintf(out, " waited %s and ran %s.\n",
		format_duration(answer->total.time[TIME_WAIT]).text,
		format_duration(answer->total.time[TIME_RUN]).text);
	fprintf(out, "%s slept %s",
		victims->count == 1 && answer->names_all_victims ? "It" : "They",
		format_duration(tally_sleep(&answer->total)).text);
	fputs(tally_sleep(&answer->total) > 0 ? ": " : "", out);
	print_reasons(answer->total.reasons, REASONS_SHOWN, out);
	if (answer->total.time[TIME_UNKNOWN] > 0)
		fprintf(out, ". Another %s is unknown",
			format_duration(answer->total.time[TIME_UNKNOWN]).text);
	fputs(".\n", out);
	print_percentiles(&answer->total, out);
	fputs(".\n", out);
}

void print_speed(const struct answer *answer, FILE *out)
{
	const struct overview *overview = analysis_overview(report_analysis(answer->report));
	const struct cpu_speed *speed = report_speed(answer->report);

	if (speed->stolen > 0)
		fprintf(out, "The hypervisor took %s of that running, and %s from all CPUs.\n",
			format_duration(speed->stolen).text,
			format_duration(overview->stolen).text);
	if (speed->n_frequencies > 0)
		fprintf(out,
			"The CPUs ran that at %.1f GHz on average, in %s. The highest on the host "
			"was %.1f GHz.\n",
			(double)speed->khz_sum / (double)speed->n_frequencies / 1e6,
			format_counted(speed->n_frequencies, "reading").text,
			(double)overview->top_khz / 1e6);
}

void print_stall_elsewhere(const struct answer *answer, FILE *out)
{
	const struct digest *digest = report_digest(answer->report);
	const struct stall *stall = digest->elsewhere.count > 0 ? digest->elsewhere.stalls : NULL;

	if (!answer->chose_victim || !stall || stall->kind == STALL_WAITING ||
	    (answer->verdict.stall && answer->verdict.stall->held >= stall->held))
		return;
	fputs("Elsewhere, ", out);
	print_escaped(out, stall_label(stall).text);
	print_host(answer, stall->host, out);
	fprintf(out, ". See --pid %u.\n", stall->thread->id.pid);
}
