/* SPDX-License-Identifier: MIT */
#pragma once

/* What kept each cgroup's threads waiting. Failures are logged. */

#include "analysis/report/report.h"

int print_blame(const struct report *report, size_t limit);
