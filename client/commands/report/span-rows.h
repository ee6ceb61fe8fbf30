/* SPDX-License-Identifier: MIT */
#pragma once

/* What a report says of programs' spans. Failures are logged. */

#include "analysis/report/report.h"

int print_spans(const struct report *report, size_t limit);
/* As the next list of a JSON object that is being printed. */
int print_spans_as_json(const struct report *report, size_t limit);
