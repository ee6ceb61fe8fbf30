/* SPDX-License-Identifier: MIT */
#pragma once

/* The metrics in Prometheus's text format. docs/fleets.md lists them. */

#include "daemon/metrics/series.h"

/* Since the metrics began. */
struct host_figures {
	uint64_t cpu_time, busy_time, idle_while_overloaded;
	uint64_t gap_time;                 /* that the analysis did not see */
	uint64_t last_incident, last_loss; /* wall time; 0 if there has been none */
};

/* status is as the control socket gives it. */
void exposition_print(const json_object *status, const struct host_figures *host,
		      const struct series_set *set, FILE *out);
