/* SPDX-License-Identifier: MIT */
#pragma once

/* Stalls in tables and as JSON. Failures are logged. */

#include "analysis/label.h"
#include "analysis/stalls/digest.h"
#include "base/json.h"
#include "base/units.h"

/* With ">" before it if it is partial. */
struct short_text format_stall_length(const struct stall *stall);
/* The function to tell people of, or NULL. One in the kernel is news only for some reasons. */
const char *telling_function(const struct code *code, enum time_kind state, uint8_t reason);
/* Where the stalled thread was, and where its root was if that is another thread. */
const char *stall_function(const struct stall *stall);
const char *stall_root_function(const struct stall *stall);
/* The root's function, or the stalled thread's if no other held it up. */
const char *function_at_root(const struct stall *stall);
/* Who held it up and how, such as "flusher (9): disk". Empty if nobody else did. */
struct label stall_root_label(const struct stall *stall);

/* Those that one thread released together share a row. Nothing for an empty list. */
int print_worst_stalls(const struct stall_list *list, size_t limit, bool with_host, FILE *out);
/* How many other threads in the list were released together with this one. */
size_t count_companions(const struct stall_list *list, const struct stall *stall);
/* Whether one of those comes before it in the list. */
bool shares_earlier_row(const struct stall_list *list, const struct stall *stall);

/* The caller puts what these return. */
json_object *stall_to_json(const struct stall *stall);
json_object *stalls_to_json(const struct stall_list *list, size_t limit);
