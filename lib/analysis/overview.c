/* SPDX-License-Identifier: MIT */

#include "analysis/analysis.h"

void overview_take_clock(struct overview *overview, const struct event *event)
{
	bool is_first = overview->wall_offset == 0;

	overview->wall_offset = event->wall_time - event->time;
	if (!overview->wall_start ||
	    (is_first && overview->start + overview->wall_offset < overview->wall_start))
		overview->wall_start = overview->start + overview->wall_offset;
}

void overview_add(struct overview *overview, const struct overview *more)
{
	overview->wall_start =
		MIN(overview->wall_start ?: more->wall_start, more->wall_start ?: UINT64_MAX);
	overview->duration += more->duration;
	overview->gap_time += more->gap_time;
	overview->lost += more->lost;
	overview->app_lost += more->app_lost;
	overview->categories &= more->categories;
	overview->last_cpus = MAX(overview->last_cpus, more->last_cpus);
	overview->load.cpu_time += more->load.cpu_time;
	overview->load.busy_time += more->load.busy_time;
	overview->load.wall += more->load.wall;
	overview->load.per_cpu += more->load.per_cpu;
	overview->load.per_thread += more->load.per_thread;
}
