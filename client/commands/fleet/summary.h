/* SPDX-License-Identifier: MIT */
#pragma once

/* What became of each host. Failures are logged. */

#include "base/json.h"

int print_fleet_files(const json_object *manifest, const char *directory);
int print_fleet_status(const json_object *manifest);
void log_fleet_warnings(const json_object *manifest);
