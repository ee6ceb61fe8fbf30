/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The events as model.js reads them. Each is a tag, the time since the last and its fields, all
 * varints. Text is its size and then its bytes.
 */

#include "model/state.h"
#include "protobuf/writer.h"

/* With the state as it was before. *time is that of the last event that it has put. */
void timeline_put(struct protobuf *out, uint64_t *time, const struct event *event,
		  const struct sched_state *state);

/* Says at that moment that the thread's state has been unknown since an earlier one. */
void timeline_put_unknown(struct protobuf *out, uint64_t *time, uint32_t tid, uint64_t now,
			  uint64_t since);
