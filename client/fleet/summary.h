/* SPDX-License-Identifier: MIT */
#pragma once

/* What became of each host. Failures are logged. */

#include "base/json.h"

int print_fleet_files(const json_object *manifest, const char *directory);
int print_fleet_status(const json_object *manifest);
void log_fleet_warnings(const json_object *manifest);

/* How many hosts pass the test, with the first few of their names. */
struct host_names {
	size_t count;
	char text[400];
};

struct host_names name_hosts(const json_object *manifest, bool (*test)(const json_object *host));
