/* SPDX-License-Identifier: MIT */
#pragma once

/* The analysis as JSON. The caller puts what these return. */

#include "analysis/report/blame.h"

/* Adds tid, pid, name, cgroup and cgroup_name. */
void json_set_thread(json_object *object, const struct thread_info *thread);
/* Adds cgroup and cgroup_name. */
void json_set_cgroup(json_object *object, const struct cgroup_info *cgroup);
void json_set_tally(json_object *object, const struct tally *tally,
		    const struct overview *overview);
/* Adds what holds for the trace as a whole. */
void json_set_overview(json_object *object, const struct report *report);

/* Null for a wall time of 0. */
void json_set_time(json_object *object, const char *key, uint64_t wall_time);

json_object *causes_to_json(const uint64_t causes[static N_CAUSES]);
json_object *reasons_to_json(const uint64_t reasons[static N_REASONS]);
/* These three give null for NULL. */
json_object *cgroup_to_json(const struct cgroup_info *cgroup);
json_object *thread_to_json(const struct thread_info *thread);
json_object *holder_to_json(const struct holder *holder);
json_object *wait_to_json(const struct wait_record *wait);
json_object *worst_waits_to_json(const struct report *report);
json_object *histogram_to_json(const struct histogram *histogram);
json_object *blame_to_json(const struct blame *blame);
