/* SPDX-License-Identifier: MIT */
#pragma once

/* A report's hosts, by default with the one that stands out most first. Failures are logged. */

#include "analysis/report/report.h"
#include "client/output/sorting.h"

int print_hosts(const struct report *report, enum sort_key key, size_t limit);
/* An array, which the caller puts. NULL without memory, which is not logged. */
json_object *hosts_to_json(const struct report *report, enum sort_key key, size_t limit);
