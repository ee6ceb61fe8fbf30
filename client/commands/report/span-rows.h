/* SPDX-License-Identifier: MIT */
#pragma once

/* What a report says of programs' spans. Failures are logged. */

#include "analysis/report/report.h"
#include "client/output/sorting.h"

int print_spans(const struct report *report, enum sort_key key, size_t limit);
/* An array, which the caller puts. NULL without memory, which is not logged. */
json_object *spans_to_json(const struct report *report, enum sort_key key, size_t limit);
