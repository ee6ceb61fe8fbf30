/* SPDX-License-Identifier: MIT */
#pragma once

/* One HTML file, which needs no network, with what why says and the timeline that shows it. */

#include "client/input/query.h"
#include "client/output/output.h"

/* Before the query is opened, so that the page repeats what that warns of. */
void html_report_keep_warnings(void);

/*
 * The query's source must be readable more than once. It leaves the output unfinished, and logs
 * its failures.
 */
int write_html_report(struct query *query, struct output *output, struct event_counts *ret_counts);
