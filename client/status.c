/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "client/command.h"
#include "client/daemon-link.h"
#include "control/protocol.h"

static void print_status(const json_object *status)
{
	uint64_t max_disk = json_get_number(status, "max_disk");
	uint64_t clients = json_get_number(status, "clients");

	print_field("Recording", !json_get_bool(status, "recording")      ? "paused"
				 : json_get_text(status, "storage_error") ? "on, but failing"
									  : "on");
	print_field("Problem", json_get_text(status, "storage_error"));
	print_label("Events");
	printf("%s recorded, %s lost\n", format_count(json_get_number(status, "events")).text,
	       format_count(json_get_number(status, "lost")).text);
	if (clients > 0) {
		print_label("Clients");
		printf("%" PRIu64 " recording\n", clients);
	}

	print_field("Directory", json_get_text(status, "directory"));
	print_field("Open file", json_get_text(status, "current_file"));
	if (max_disk > 0) {
		print_label("Disk");
		printf("%s of %s; files: %s\n",
		       format_size(json_get_number(status, "disk_used")).text,
		       format_size(max_disk).text,
		       format_count(json_get_number(status, "files")).text);
	}

	print_label("Probes");
	if (json_get_bool(status, "attached"))
		printf("attached; %s threads; %" PRIu64 " x %s of rings\n",
		       format_count(json_get_number(status, "threads")).text,
		       json_get_number(status, "rings"),
		       format_size(json_get_number(status, "ring_size")).text);
	else
		puts("detached");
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
