/* SPDX-License-Identifier: MIT */
#pragma once

/* A profile as other programs take it. Each returns -ENOMEM, or else leaves errors in the stream.
 */

#include "client/commands/profile/view.h"

/* A line for each stack, from the thread's name inwards, and its microseconds. */
int write_folded(const struct profile_view *view, FILE *out);
int write_pprof(const struct profile_view *view, FILE *out);
/* One page that needs nothing else. */
int write_flame_graph(const struct profile_view *view, FILE *out);

/* A FlameData, as flame.js describes it. The caller puts it. NULL without memory. */
json_object *flame_graph_to_json(const struct profile_view *view);
