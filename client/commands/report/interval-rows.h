/* SPDX-License-Identifier: MIT */
#pragma once

/* report --every. Failures are logged. */

#include "analysis/report/report.h"

int print_intervals(const struct report *report);
/* Nothing unless the report has intervals. */
int print_intervals_as_json(const struct report *report);
