/* SPDX-License-Identifier: MIT */

#include "daemon/control/status.h"

#include <string.h>

#include "base/timestamp.h"
#include "daemon/control/monitor.h"
#include "daemon/incidents/incidents.h"
#include "daemon/metrics/metrics.h"
#include "daemon/summaries/summaries.h"

#define TEXT_SIZE (PATH_MAX + 256)

json_object *stored_path_to_json(const struct service *service, const struct stored_name *name)
{
	char path[TEXT_SIZE];

	snprintf(path, sizeof(path), "%s/%s", service->settings.store.directory, name->text);
	return json_text(*name->text ? path : NULL);
}

static void set_if_known(json_object *object, const char *key, bool known, uint64_t number)
{
	json_set(object, key, known ? json_object_new_uint64(number) : NULL);
}

static void add_storage(json_object *status, const struct service *service,
			const struct store_status *store)
{
	const struct store_options *options = &service->settings.store;
	const struct disk_usage *usage = &store->usage;
	uint64_t max_disk = usage->max_disk ?: options->limits.max_disk;
	uint64_t keep_free = usage->max_disk ? usage->keep_free : options->limits.keep_free;
	char text[TEXT_SIZE];

	json_set_text(status, "directory", options->directory);
	json_set_text(status, "compress", stored_formats[options->format].name);
	json_set(status, "current_file", stored_path_to_json(service, &store->open_file));
	json_set_number(status, "files", usage->files);
	json_set_number(status, "disk_used", usage->bytes);
	set_if_known(status, "max_disk", max_disk != AUTOMATIC, max_disk);
	set_if_known(status, "keep_free", keep_free != AUTOMATIC, keep_free);
	json_set_number(status, "max_age_ns", options->limits.max_age);
	json_set_text(status, "oldest",
		      usage->files ? format_rfc3339(usage->oldest_start).text : NULL);
	json_set_number(status, "history_ns",
			usage->files ? MAX((int64_t)boot_time() - usage->oldest_time, 0) : 0);
	set_if_known(status, "history_budget_ns", store->budget, store->budget);
	set_if_known(status, "packed_budget_ns", store->budget, store->packed_budget);

	store_explain(options->directory, store->error, text, sizeof(text));
	json_set_text(status, "storage_error", store->error ? text : NULL);
	json_set(status, "warnings", storage_warnings(store, options));
}

static void add_summaries(json_object *status, const struct service *service,
			  const struct store_status *store)
{
	const struct summaries_status summaries = summaries_status(service->summaries);
	const struct disk_usage *usage = &summaries.usage;
	char text[TEXT_SIZE];

	json_set_number(status, "summaries", usage->files);
	json_set_number(status, "summary_disk_used", usage->bytes);
	set_if_known(status, "summary_disk", store->usage.max_disk, store->usage.summary_disk);
	json_set_number(status, "summary_max_age_ns",
			service->settings.store.limits.summary_max_age);
	json_set_text(status, "oldest_summary",
		      usage->files ? format_rfc3339(usage->oldest_start).text : NULL);
	summaries_explain(service->settings.store.directory, summaries.error, text, sizeof(text));
	if (summaries.error && !store->error)
		json_append(json_get(status, "warnings", json_type_array), json_text(text));
}

static void add_stacks(json_object *status, const struct service *service, uint64_t skipped)
{
	const char *subjects = service->settings.store.categories.stacks;
	int error = feed_stack_error(service->feed);
	char text[TEXT_SIZE];

	json_set_text(status, "stacks", *subjects ? subjects : NULL);
	json_set_number(status, "stacks_skipped", skipped);
	snprintf(text, sizeof(text), NO_STACKS_WARNING "%s.", error_text(error));
	if (error && *subjects)
		json_append(json_get(status, "warnings", json_type_array), json_text(text));
}

static uint64_t resident_bytes(void)
{
	char pages[128] = "";

	read_attribute(pages, sizeof(pages), "/proc/self/statm");
	return strtoull(strchrnul(pages, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

json_object *status_to_json(const struct service *service)
{
	struct feed_status feed = feed_status(service->feed);
	struct store_status store = continuous_status(service->continuous);
	struct apps_status apps = apps_status(service->apps);
	struct rates rates = monitor_rates(service->monitor);
	json_object *status = json_object_new_object();

	feed.counts.lost += store.lost + continuous_skipped(service->continuous);
	json_set_bool(status, "recording", continuous_is_on(service->continuous));
	event_counts_to_json(&feed.counts, status);
	json_set(status, "lost_by_cpu", losses_to_json(feed.lost_on_cpu));
	json_set_number(status, "unreported_switches", feed.unreported_switches);
	json_set_number(status, "events_per_second", rates.events_per_second);
	json_set_bool(status, "attached", feed.attached);
	json_set_number(status, "clients", service->recordings.count);
	json_set_number(status, "programs", apps.programs);
	json_set_number(status, "programs_refused", apps.refused);
	json_set_number(status, "threads", feed.threads);
	json_set_number(status, "rings", feed.rings);
	json_set_number(status, "ring_size", feed.ring_size);
	add_storage(status, service, &store);
	add_summaries(status, service, &store);
	add_stacks(status, service, feed.stacks_skipped);
	metrics_add_warning(service->metrics, json_get(status, "warnings", json_type_array));
	monitor_add_warning(service->monitor, json_get(status, "warnings", json_type_array));
	json_set_text(status, "pod_names_error", pod_names_problem(service->pods));
	json_set_number(status, "unanalysed_events", service->live.consumer.total_skipped);
	json_set_number(status, "triggers", service->settings.triggers.count);
	json_set_number(status, "incidents", incidents_count(service->incidents));
	json_set_decimal(status, "cpu_percent", rates.cpu_percent, 3);
	json_set_number(status, "cpu_ns", clock_now(CLOCK_PROCESS_CPUTIME_ID));
	json_set_number(status, "memory", resident_bytes());
	json_set_text(status, "version", PACKAGE_VERSION);
	json_set_integer(status, "pid", getpid());
	json_set_number(status, "uptime_ns", boot_time() - service->start_time);
	return status;
}
