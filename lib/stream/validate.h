/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Checks every promise in event.h, for the tests. It keeps its own account of the schedule, so that
 * it shares no mistake with the code that it checks.
 */

#include "model/event.h"

struct validator;

/* The sink may be NULL. NULL if out of memory. The caller frees it with validator_free(). */
struct validator *validator_new(event_sink_fn sink, void *userdata);
void validator_free(struct validator *validator);
DEFINE_CLEANUP(struct validator *, validator_free)

/* An event_sink_fn whose userdata is the validator. A broken promise gives ERROR_CORRUPT. */
int validator_write(void *userdata, const struct event *events, size_t count);

/* Which promise was broken, and by what event. NULL if none has been. */
const char *validator_failure(const struct validator *validator);
