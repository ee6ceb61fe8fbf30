/* SPDX-License-Identifier: MIT */
#pragma once

/* A report's hosts, with the one that stands out most first. Failures are logged. */

#include "analysis/report/report.h"

int print_hosts(const struct report *report, size_t limit);
/* As a list of the object that is being printed. */
int print_hosts_as_json(const struct report *report, size_t limit);
