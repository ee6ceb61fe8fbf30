/* SPDX-License-Identifier: MIT */
#pragma once

/* All that the report says of one host, or of a whole fleet, as report.js describes it. */

#include "client/input/query.h"
#include "client/output/html/timeline-file.h"

/* The timeline is finished, or NULL for a fleet. Failures are logged. The caller puts *ret. */
int gather_findings(struct query *query, struct timeline_file *timeline, json_object **ret);
