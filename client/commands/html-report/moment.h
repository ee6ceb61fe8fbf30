/* SPDX-License-Identifier: MIT */
#pragma once

/* Where in the report's timeline something lies. */

#include "base/json.h"
#include "client/output/html/timeline-file.h"

/*
 * Sets "moment" as the terminal would show it, and "at_ns" from the timeline's start, which is
 * negative for the time of summaries. The wall time is 0 if it is not known.
 */
void json_set_moment(json_object *object, const struct timeline_facts *timeline, uint64_t wall_time,
		     uint64_t boot_time);
/* For the time of an interval or of one of its marks, which is a wall time if there is a clock. */
void json_set_interval_moment(json_object *object, const struct timeline_facts *timeline,
			      bool is_wall_time, uint64_t time);
