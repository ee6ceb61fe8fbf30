/* SPDX-License-Identifier: MIT */
#pragma once

/* A report's rows as CSV, with the names and the values that its JSON has. Failures are logged. */

#include "client/output/rows.h"

void print_rows_as_csv(const struct rows *rows, size_t limit);

/* These take over the list, which is NULL if memory ran out. */
int print_hosts_as_csv(json_object *list);
int print_spans_as_csv(json_object *list);
int print_intervals_as_csv(json_object *list);
