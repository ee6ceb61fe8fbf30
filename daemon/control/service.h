/* SPDX-License-Identifier: MIT */
#pragma once

/* The parts of a running daemon, which the socket's methods and the signals act on. */

#include "daemon/apps/apps.h"
#include "daemon/config/options.h"
#include "daemon/control/recording.h"
#include "daemon/live/live-analysis.h"
#include "daemon/storage/continuous.h"

struct service {
	sd_event *loop;
	const struct options *options;
	struct settings settings;
	uint64_t start_time;
	struct pod_names *pods;
	struct feed *feed;
	struct apps *apps;
	struct continuous *continuous;
	struct recordings recordings;
	struct monitor *monitor;
	struct live_analysis live;
	struct incidents *incidents;
	struct metrics *metrics;
	struct summaries *summaries;
	STAILQ_HEAD(, reload) reloads; /* the first is under way */
};
