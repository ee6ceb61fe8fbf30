/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading a window of the retained history, with messages that say what is missing. */

#include "client/input/summary-plan.h"

struct history_input;

/*
 * With a NULL directory, reads that of the daemon on the socket. Failures are logged. The caller
 * frees *ret with history_input_free(), which accepts NULL.
 */
int history_input_open(const char *socket, const char *directory, const struct window *window,
		       enum summary_use use, struct history_input **ret);
void history_input_free(struct history_input *input);
DEFINE_CLEANUP(struct history_input *, history_input_free)

/*
 * Gives the pipeline the files, and finishes it. The first time, it warns of each
 * part that is not kept. It fails if none is, in a summary either. Failures are logged, except
 * those of the pipeline.
 */
int history_input_read(struct history_input *input, struct pipeline *pipeline);

struct range history_input_range(const struct history_input *input);
/* For the time before that of the files. NULL if there are none. It stays the input's. */
struct summary_input *history_input_summaries(const struct history_input *input);
bool history_input_is_corrupt(const struct history_input *input);

/* The missing parts, as a list that the caller puts. */
json_object *holes_to_json(const struct coverage *coverage);
