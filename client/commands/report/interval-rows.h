/* SPDX-License-Identifier: MIT */
#pragma once

/* report --every. Failures are logged. */

#include "analysis/report/report.h"

int print_intervals(const struct report *report);
/* An array, which the caller puts. NULL without memory, which is not logged. */
json_object *intervals_to_json(const struct report *report);
