/* SPDX-License-Identifier: MIT */
#pragma once

/* The report's worst stalls, each with its path. */

#include "client/commands/why/answer.h"
#include "client/input/query.h"
#include "client/output/html/timeline-file.h"

/*
 * Those of the answer come first, and then the others in the report of all chosen threads. It reads
 * the source again for their paths. Failures are logged.
 */
int json_set_stalls(json_object *findings, const struct query *query, const struct answer *answer,
		    const struct report *all, const struct timeline_facts *timeline);
