/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define PREFIX "tracerd_"
/* No path can be taken for it, since those begin with a slash. */
#define OTHERS "other"

static const struct {
	const char *name, *key, *help;
} of_status[] = {
	{"recording", "recording", "Whether continuous recording is on."},
	{"events_total", "events", "Events recorded."},
	{"lost_events_total", "lost", "Scheduler events lost."},
	{"lost_app_events_total", "app_lost", "Events that instrumented programs lost."},
	{"incidents_total", "incidents", "Incidents that triggers saved."},
	{"history_seconds", "history_ns", "How far back the rotating files reach."},
	{"history_budget_seconds", "history_budget_ns",
	 "How much history the disk limit holds at the recent rate."},
	{"disk_used_bytes", "disk_used", "What the files take up."},
	{"disk_limit_bytes", "max_disk", "What the files may take up."},
	{"process_cpu_seconds_total", "cpu_ns", "The daemon's own CPU time."},
	{"process_resident_memory_bytes", "memory", "The daemon's own memory."},
};

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
		type
			?: strstr(name, "_total") ? "counter"
						  : "gauge");
}

/* Ends a sample's line. The value of a name in seconds is in nanoseconds. */
static void print_value(FILE *out, const char *name, uint64_t value)
{
	if (strstr(name, "_seconds") && !strstr(name, "_bucket") && !strstr(name, "_count"))
		fprintf(out, " %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_SEC,
			value % NS_PER_SEC);
	else
		fprintf(out, " %" PRIu64 "\n", value);
}

static void print_metric(FILE *out, const char *name, uint64_t value, const char *help)
{
	print_family(out, name, NULL, help);
	fprintf(out, PREFIX "%s", name);
	print_value(out, name, value);
}

static void print_label(FILE *out, char before, const char *key, const char *value)
{
	fprintf(out, "%c%s=\"", before, key);
	for (const char *at = value; *at; at++)
		if (strchr("\\\"\n", *at))
			fprintf(out, "\\%c", *at == '\n' ? 'n' : *at);
		else
			fputc(*at, out);
	fputc('"', out);
}

/* key is that of a further label, or NULL. */
static void print_sample(FILE *out, const char *name, const struct series *series, const char *key,
			 const char *label, uint64_t value)
{
	char repaired[UTF8_REPAIRED_SIZE(sizeof(series->name.text))] = OTHERS;

	/* It may have been cut within a character, and one bad byte voids the whole file. */
	if (series->path)
		utf8_repair(repaired, series->name.text, strlen(series->name.text));
	fprintf(out, PREFIX "%s", name);
	print_label(out, '{', "cgroup", series->path ?: OTHERS);
	print_label(out, ',', "name", repaired);
	if (key)
		print_label(out, ',', key, label);
	fputc('}', out);
	print_value(out, name, value);
}

static void print_histogram(FILE *out, const char *name, const struct series *series)
{
	char bound[32];

	for (size_t i = 0; i < N_BOUNDS; i++) {
		snprintf(bound, sizeof(bound), "%g", (double)series_bounds[i] / NS_PER_SEC);
		print_sample(out, "cgroup_wait_seconds_bucket", series, "le", bound,
			     series->waits_below[i]);
	}
	print_sample(out, "cgroup_wait_seconds_bucket", series, "le", "+Inf", series->waits);
	print_sample(out, "cgroup_wait_seconds_sum", series, NULL, NULL, series->wait_time);
	print_sample(out, "cgroup_wait_seconds_count", series, NULL, NULL, series->waits);
}

static void print_causes(FILE *out, const char *name, const struct series *series)
{
	for (size_t i = 0; i < N_CAUSES; i++)
		print_sample(out, name, series, "cause", cause_names[i], series->causes[i]);
}

static void print_blocked(FILE *out, const char *name, const struct series *series)
{
	/* No thread is ever blocked on a timer. */
	for (size_t i = 0; i < N_REASONS; i++)
		if (i != REASON_TIMER)
			print_sample(out, name, series, "reason", reason_names[i],
				     series->blocked[i]);
}

static void print_run_time(FILE *out, const char *name, const struct series *series)
{
	print_sample(out, name, series, NULL, NULL, series->run_time);
}

static void print_peak_length(FILE *out, const char *name, const struct series *series)
{
	print_sample(out, name, series, NULL, NULL, series_peak(series).length);
}

static void print_peak_time(FILE *out, const char *name, const struct series *series)
{
	print_sample(out, name, series, NULL, NULL, series_peak(series).wall_start);
}

static const struct {
	const char *name, *type;
	void (*print)(FILE *out, const char *name, const struct series *series);
	const char *help;
} of_cgroups[] = {
	{"cgroup_wait_seconds", "histogram", print_histogram,
	 "Waits for a CPU, from becoming runnable to running."},
	{"cgroup_wait_cause_seconds_total", NULL, print_causes,
	 "Time spent waiting for a CPU, by its cause."},
	{"cgroup_blocked_seconds_total", NULL, print_blocked,
	 "Time in sleeps that held up work, by their reason."},
	{"cgroup_run_seconds_total", NULL, print_run_time, "Time spent on a CPU."},
	{"cgroup_longest_wait_seconds", NULL, print_peak_length,
	 "The longest wait of the last five minutes."},
	{"cgroup_longest_wait_timestamp_seconds", NULL, print_peak_time, "When that wait began."},
};

static void print_status(FILE *out, const json_object *status)
{
	print_family(out, "build_info", NULL, "The daemon's version.");
	fputs(PREFIX "build_info{version=\"" PACKAGE_VERSION "\"} 1\n", out);
	print_metric(out, "metrics_timestamp_seconds", wall_time(),
		     "When these metrics were written.");
	print_metric(out, "storage_failing", json_get_text(status, "storage_error") != NULL,
		     "Whether the rotating files cannot be written.");
	for (size_t i = 0; i < ELEMENTS(of_status); i++) {
		json_object *value = json_object_object_get(status, of_status[i].key);

		if (value)
			print_metric(out, of_status[i].name, json_object_get_uint64(value),
				     of_status[i].help);
	}
}

void exposition_print(const json_object *status, const struct host_figures *host,
		      const struct series_set *set, FILE *out)
{
	print_status(out, status);
	print_metric(out, "last_incident_timestamp_seconds", host->last_incident,
		     "When the wait of the latest incident began.");
	print_metric(out, "last_loss_timestamp_seconds", host->last_loss,
		     "When events were last found to be lost.");
	print_metric(out, "cpu_seconds_total", host->cpu_time, "Time observed, summed over CPUs.");
	print_metric(out, "cpu_busy_seconds_total", host->busy_time,
		     "The part of it in which a thread ran.");
	print_metric(out, "idle_while_overloaded_seconds_total", host->idle_while_overloaded,
		     "Time in which one CPU was idle while another had waiters.");
	print_metric(out, "unobserved_seconds_total", host->gap_time,
		     "Time in gaps, where the metrics miss waits.");

	for (size_t family = 0; family < ELEMENTS(of_cgroups); family++) {
		print_family(out, of_cgroups[family].name, of_cgroups[family].type,
			     of_cgroups[family].help);
		for (size_t i = 0; i <= set->count; i++)
			of_cgroups[family].print(out, of_cgroups[family].name,
						 i < set->count ? &set->list[i] : &set->others);
	}
}
