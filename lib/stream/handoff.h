/* SPDX-License-Identifier: MIT */
#pragma once

/* Runs a sink on a thread of its own, so that the source can read ahead while it works. */

#include "model/event.h"

struct handoff;

/* The caller ends it with handoff_finish(). */
int handoff_new(event_sink_fn sink, void *userdata, struct handoff **ret);
/* An event_sink_fn whose userdata is the handoff. The sink's result comes a few calls late. */
int handoff_write(void *userdata, const struct event *events, size_t count);
/* Waits for the sink, frees the handoff, and returns the sink's first result other than 0. */
int handoff_finish(struct handoff *handoff);
