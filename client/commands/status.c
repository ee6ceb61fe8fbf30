/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/timestamp.h"
#include "client/input/daemon-link.h"
#include "client/options/command.h"
#include "control/protocol.h"

#define CPUS_SHOWN 8

static void print_loss_by_cpu(const json_object *losses)
{
	size_t count = json_length(losses);

	for (size_t i = 0; i < MIN(count, CPUS_SHOWN); i++) {
		const json_object *loss = json_object_array_get_idx(losses, i);

		print_label(i == 0 ? "Lost" : "");
		printf("%s on CPU %" PRIu64 "\n", format_count(json_get_number(loss, "lost")).text,
		       json_get_number(loss, "cpu"));
	}
	if (count > CPUS_SHOWN) {
		print_label("");
		printf("and on %zu more CPUs, which --json lists\n", count - CPUS_SHOWN);
	}
}

static void print_storage(const json_object *status)
{
	uint64_t max_disk = json_get_number(status, "max_disk"), since;
	uint64_t budget = json_get_number(status, "history_budget_ns");
	const char *oldest = json_get_text(status, "oldest");

	if (oldest && parse_timestamp(oldest, 0, &since) >= 0) {
		print_label("History");
		printf("%s, back to %s\n",
		       format_duration(json_get_number(status, "history_ns")).text,
		       format_local_time(since).text);
	}
	if (max_disk > 0) {
		print_label("Disk");
		printf("%s of %s; files: %s",
		       format_size(json_get_number(status, "disk_used")).text,
		       format_size(max_disk).text,
		       format_count(json_get_number(status, "files")).text);
		if (budget > 0)
			printf("; room for %s at this rate", format_duration(budget).text);
		putchar('\n');
	}
	oldest = json_get_text(status, "oldest_summary");
	if (oldest && parse_timestamp(oldest, 0, &since) >= 0) {
		print_label("Summaries");
		printf("back to %s; %s of the %s set aside\n", format_local_time(since).text,
		       format_size(json_get_number(status, "summary_disk_used")).text,
		       format_size(json_get_number(status, "summary_disk")).text);
	}
	print_field("Directory", json_get_text(status, "directory"));
	print_field("Open file", json_get_text(status, "current_file"));
}

static void print_status(const json_object *status)
{
	const json_object *warnings = json_get(status, "warnings", json_type_array);
	uint64_t clients = json_get_number(status, "clients");

	print_field("Recording", !json_get_bool(status, "recording")      ? "paused"
				 : json_get_text(status, "storage_error") ? "on, but failing"
									  : "on");
	print_field("Problem", json_get_text(status, "storage_error"));
	for (size_t i = 0; i < json_length(warnings); i++)
		print_field("Warning", json_text_at(warnings, i));
	print_label("Events");
	printf("%s a second; %s recorded, %s lost\n",
	       format_count(json_get_number(status, "events_per_second")).text,
	       format_count(json_get_number(status, "events")).text,
	       format_count(json_get_number(status, "lost")).text);
	print_loss_by_cpu(json_get(status, "lost_by_cpu", json_type_array));
	if (clients > 0) {
		print_label("Clients");
		printf("%" PRIu64 " recording\n", clients);
	}

	if (json_get_number(status, "programs") + json_get_number(status, "app_events") +
		    json_get_number(status, "programs_refused") >
	    0) {
		print_label("Programs");
		printf("%" PRIu64 " connected, %" PRIu64 " refused; %s, %s lost\n",
		       json_get_number(status, "programs"),
		       json_get_number(status, "programs_refused"),
		       format_counted(json_get_number(status, "app_events"), "event").text,
		       format_count(json_get_number(status, "app_lost")).text);
	}
	print_storage(status);

	if (json_get_number(status, "triggers") > 0) {
		print_label("Triggers");
		printf("%" PRIu64 "; incidents since the start: %" PRIu64 "\n",
		       json_get_number(status, "triggers"), json_get_number(status, "incidents"));
	}
	print_label("Probes");
	if (json_get_bool(status, "attached"))
		printf("attached; %s threads; %" PRIu64 " x %s of rings\n",
		       format_count(json_get_number(status, "threads")).text,
		       json_get_number(status, "rings"),
		       format_size(json_get_number(status, "ring_size")).text);
	else
		puts("detached");
	print_label("Cost");
	printf("%.2f%% of a core, %s of memory\n",
	       json_object_get_double(json_object_object_get(status, "cpu_percent")),
	       format_size(json_get_number(status, "memory")).text);
	print_label("Daemon");
	printf("pid %" PRIu64 ", up %s\n", json_get_number(status, "pid"),
	       format_duration(json_get_number(status, "uptime_ns")).text);
	print_field("Version", json_get_text(status, "version"));
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *status = NULL;

	if (parse_plain(invocation, 0) < 0)
		return EXIT_USAGE;
	if (daemon_call(invocation->socket, INTERFACE ".GetStatus", &status) < 0)
		return EXIT_FAILURE;
	if (invocation->json)
		print_json(status);
	else
		print_status(status);
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show what the daemon is doing",
	.arguments = "[OPTION...]",
	.run = run,
};
