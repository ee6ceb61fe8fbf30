/* SPDX-License-Identifier: MIT */

#include "client/commands/why/waiting.h"

#include "base/text.h"
#include "client/output/findings.h"
#include "client/output/table.h"
#include "model/categories.h"

/* Without --limit, these keep the answer to one screen. */
#define DEFAULT_ROWS 5
#define LEAST_CULPRITS 3
#define DEFAULT_WAITS 2
#define LEAST_SHARE 200
#define QUOTAS_SHOWN 3

static bool is_shown(const struct answer *answer, size_t limit, size_t index, uint64_t ns)
{
	return limit ? index < limit
		     : index < DEFAULT_ROWS && ns > answer->total.time[TIME_WAIT] / LEAST_SHARE;
}

/* Each cause after the first takes a culprit's line. */
static size_t culprit_rows(const struct answer *answer)
{
	size_t rows = DEFAULT_ROWS + 1;

	for (enum cause cause = 0; cause < N_CAUSES && rows > LEAST_CULPRITS; cause++)
		rows -= is_shown(answer, 0, 0, answer->total.causes[cause]);
	return rows;
}

static int print_causes(const struct answer *answer, size_t limit)
{
	static const char *const meanings[N_CAUSES] = {
		[CAUSE_THROTTLED] = "its cgroup, or one above it, was out of CPU quota",
		[CAUSE_IRQ] = "its CPU served interrupts",
		[CAUSE_IDLE] = "its CPU was idle, or leaving idle",
		[CAUSE_KERNEL] = "its CPU ran a kernel thread",
		[CAUSE_UNKNOWN] = "its CPU ran another thread, and their cgroups are not known",
		[CAUSE_OWN] = "its CPU ran another thread of the same cgroup",
		[CAUSE_NEIGHBOUR] = "its CPU ran a thread of another cgroup",
	};
	struct table table = table_new("CAUSE|>WAIT|>SHARE|");
	uint64_t wait = answer->total.time[TIME_WAIT];
	struct tally left = answer->total;
	int r;

	for (enum cause cause;
	     left.causes[cause = main_cause(left.causes)] > (limit ? 0 : wait / LEAST_SHARE);
	     left.causes[cause] = 0) {
		table_add(&table, "%s", cause_names[cause]);
		table_add_duration(&table, left.causes[cause]);
		table_add(&table, "%s", format_share(left.causes[cause], wait).text);
		table_add(&table, "%s",
			  cause == CAUSE_THROTTLED && answer_is_out_of_budget(answer)
				  ? "it was out of real-time or deadline budget"
				  : meanings[cause]);
	}
	r = table_finish(&table, stdout);
	for (size_t i = 0; i < MIN(answer->n_quotas, QUOTAS_SHOWN); i++) {
		fputs("The quota of ", stdout);
		print_escaped(stdout, cgroup_label(answer->quotas[i].info).text);
		printf(" throttled it for %s.\n", format_duration(answer->quotas[i].ns).text);
	}
	printf("Another CPU was idle for %s of the wait (%s).\n",
	       format_duration(answer->total.idle_elsewhere).text,
	       format_share(answer->total.idle_elsewhere, wait).text);
	if (!(answer->overview->categories & CATEGORY_IRQ))
		puts("Interrupts were not recorded, so they count for whatever they interrupted.");
	print_caveats(answer->overview, stdout);
	return r;
}

static int print_culprits(const struct answer *answer, size_t limit)
{
	bool with_host = has_several_hosts(answer->report);
	struct table threads = table_new(with_host ? "CULPRIT|>WAIT|>SHARE|CGROUP|HOST"
						   : "CULPRIT|>WAIT|>SHARE|CGROUP");
	struct table cgroups = table_new("CULPRIT CGROUP|>WAIT|>SHARE");
	/* Without a neighbour, they would only be the victims' own. */
	size_t n_cgroups = is_shown(answer, limit, 0, answer->total.causes[CAUSE_NEIGHBOUR]) &&
					   answer->total.causes[CAUSE_NEIGHBOUR] > 0
				   ? answer->n_cgroups
				   : 0;
	size_t n_groups = MIN(answer->n_groups, limit ?: culprit_rows(answer));
	uint64_t wait = answer->total.time[TIME_WAIT];
	int r;

	for (size_t i = 0; i < n_groups && is_shown(answer, limit, i, answer->groups[i].holder.ns);
	     i++) {
		const struct holder *culprit = &answer->groups[i].holder;

		table_add(&threads, "%s%s", group_label(&answer->groups[i]).text,
			  culprit->realtime ? ", real-time" : "");
		table_add_duration(&threads, culprit->ns);
		table_add(&threads, "%s", format_share(culprit->ns, wait).text);
		table_add(&threads, "%s",
			  !culprit->thread ? ""
			  : culprit->thread->id.kernel
				  ? "(kernel)"
				  : cgroup_label(culprit->thread->id.cgroup).text);
		if (with_host)
			table_add(&threads, "%s", culprit->host ?: "");
	}
	for (size_t i = 0; i < n_cgroups && is_shown(answer, limit, i, answer->cgroups[i].ns);
	     i++) {
		table_add(&cgroups, "%s", cgroup_label(answer->cgroups[i].info).text);
		table_add_duration(&cgroups, answer->cgroups[i].ns);
		table_add(&cgroups, "%s", format_share(answer->cgroups[i].ns, wait).text);
	}
	fputs(table_has_rows(&threads) ? "\n" : "", stdout);
	r = table_finish(&threads, stdout);
	fputs(table_has_rows(&cgroups) ? "\n" : "", stdout);
	return table_finish(&cgroups, stdout) ?: r;
}

static void print_beginning(const struct wait_record *wait)
{
	if (wait->preempted) {
		fputs(", preempted", stdout);
	} else if (wait->waker) {
		fputs(", woken by ", stdout);
		print_escaped(stdout, thread_label(wait->waker).text);
	} else if (wait->waker_kind != WAKER_UNKNOWN) {
		printf(", woken by a %s", waker_kind_names[wait->waker_kind]);
	}
}

static void print_wait(const struct answer *answer, const struct wait_record *wait)
{
	static const enum cause faceless[] = {CAUSE_THROTTLED, CAUSE_IDLE};
	const char *separator = "";

	printf("%s  %s  ", format_wait_time(wait).text, format_wait_length(wait).text);
	print_escaped(stdout, thread_label(wait->thread).text);
	printf(" on CPU %u", wait->cpu);
	print_host(answer, wait->host, stdout);
	print_beginning(wait);
	fputs("\n    meanwhile: ", stdout);
	for (size_t i = 0; i < ELEMENTS(faceless); i++)
		if (wait->causes[faceless[i]] > 0) {
			printf("%s%s %s", separator, cause_names[faceless[i]],
			       format_duration(wait->causes[faceless[i]]).text);
			separator = ", ";
		}
	for (size_t i = 0; i < wait->n_culprits; i++, separator = ", ") {
		fputs(separator, stdout);
		print_escaped(stdout, holder_label(&wait->culprits[i]).text);
		printf(" %s", format_duration(wait->culprits[i].ns).text);
	}
	putchar('\n');
}

int print_waiting(const struct answer *answer, size_t limit)
{
	size_t count;
	const struct wait_record *waits = report_worst_waits(answer->report, &count);
	int r = print_causes(answer, limit) ?: print_culprits(answer, limit);

	puts("\nWORST WAITS");
	for (size_t i = 0; i < MIN(count, limit ?: DEFAULT_WAITS); i++)
		print_wait(answer, &waits[i]);
	return r;
}
