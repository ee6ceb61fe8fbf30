/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/summary.h"

#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/manifest.h"
#include "client/output/table.h"

void log_fleet_warnings(const json_object *manifest)
{
	const json_object *hosts = manifest_hosts(manifest);

	for (size_t i = 0; i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);
		const json_object *warnings =
			json_get(json_get(host, "status", json_type_object) ?: host, "warnings",
				 json_type_array);

		for (size_t k = 0; k < json_length(warnings); k++)
			log_warning(0, "%s: %s", host_name(host), json_text_at(warnings, k));
	}
}

/* Last, where they stay in sight. */
static int print_failures(const json_object *hosts, bool after_table)
{
	struct table table = table_new("FAILED|WHY");
	bool any = false;

	for (size_t i = 0; i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);

		if (host_state(host) == HOST_OK)
			continue;
		any = true;
		table_add(&table, "%s", host_name(host));
		table_add(&table, "%s", json_get_text(host, "error") ?: "Not collected.");
	}
	fputs(any && after_table ? "\n" : "", stdout);
	return table_finish(&table, stdout);
}

int print_fleet_files(const json_object *manifest, const char *directory)
{
	const json_object *hosts = manifest_hosts(manifest);
	struct table table = table_new("HOST|>SIZE|>EVENTS|>LOST|>CLOCK");
	struct window window = manifest_window(manifest);
	uint64_t size = 0, count = 0;
	int r;

	for (size_t i = 0; i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);

		if (!host_has_file(host))
			continue;
		count++;
		size += json_get_number(host, "size");
		table_add(&table, "%s", host_name(host));
		table_add(&table, "%s", format_size(json_get_number(host, "size")).text);
		table_add_count(&table, json_get_number(host, "events"));
		table_add_count(&table,
				json_get_number(host, "lost") + json_get_number(host, "app_lost"));
		table_add(&table, "%s", format_host_clock(host).text);
	}
	r = table_finish(&table, stdout) ?: print_failures(hosts, count > 0);
	if (count > 0)
		printf("\nWrote %s (%s): %s from %s, of %s of %s.\n", directory,
		       format_size(size).text, format_duration(window.until - window.since).text,
		       format_local_milliseconds(window.since).text, format_count(count).text,
		       format_counted(json_length(hosts), "host").text);
	return r;
}

int print_fleet_status(const json_object *manifest)
{
	const json_object *hosts = manifest_hosts(manifest);
	struct table table = table_new(
		"HOST|RECORDING|>EVENTS/S|>LOST|>HISTORY|>DISK|>INCIDENTS|>CPU|>CLOCK|VERSION");
	bool any = false;

	for (size_t i = 0; i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);
		const json_object *status = json_get(host, "status", json_type_object);

		if (!status)
			continue;
		any = true;
		table_add(&table, "%s", host_name(host));
		table_add(&table, "%s",
			  !json_get_bool(status, "recording")      ? "paused"
			  : json_get_text(status, "storage_error") ? "failing"
								   : "on");
		table_add_count(&table, json_get_number(status, "events_per_second"));
		table_add_count(&table, json_get_number(status, "lost"));
		table_add_duration(&table, json_get_number(status, "history_ns"));
		table_add(&table, "%s", format_size(json_get_number(status, "disk_used")).text);
		table_add_count(&table, json_get_number(status, "incidents"));
		table_add(&table, "%.2f%%",
			  json_object_get_double(json_object_object_get(status, "cpu_percent")));
		table_add(&table, "%s", format_host_clock(host).text);
		table_add(&table, "%s", json_get_text(status, "version") ?: "");
	}
	return table_finish(&table, stdout) ?: print_failures(hosts, any);
}
