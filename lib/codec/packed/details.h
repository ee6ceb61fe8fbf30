/* SPDX-License-Identifier: MIT */
#pragma once

/* What is too rare to have a column: shapes' definitions, and the fields of most kinds of event. */

#include "codec/packed/prediction.h"
#include "model/state.h"

void details_put_shape(struct bytes *details, const struct shape *shape);
struct shape details_take_shape(struct cursor *details);

/* Puts nothing for the kinds that have columns, nor for a stack. The state is as before the event.
 */
void details_put_event(struct bytes *details, const struct event *event,
		       const struct sched_state *state);
/*
 * Fills in an event that has its kind and time. On success, the caller has a reference to what
 * it points to. *last_cgroup is a reference or NULL, and lets threads share their cgroup.
 */
int details_take_event(struct cursor *details, struct event *event,
		       struct cgroup_info **last_cgroup);
