/* SPDX-License-Identifier: MIT */
#pragma once

/* What a command says of the file that it has written. */

#include "client/output/output.h"
#include "model/event.h"

/* Standard output, unless the file has gone there. */
FILE *result_stream(const struct output *output);
/* The caller adds its own keys, and puts it. */
json_object *result_to_json(const struct output *output, const struct event_counts *counts,
			    uint64_t left_out);
/* extent follows the number of events, as " in 10s" would. */
void print_written(FILE *out, const struct output *output, const struct event_counts *counts,
		   uint64_t left_out, const char *extent);
