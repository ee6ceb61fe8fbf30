/* SPDX-License-Identifier: MIT */
#pragma once

/* The methods of io.tracerd. */

#include "daemon/control/recording.h"
#include "daemon/options.h"
#include "daemon/storage/continuous.h"

/* What the methods act on: their userdata. */
struct service {
	const struct options *options;
	uint64_t start_time;
	struct feed *feed;
	struct continuous *continuous;
	struct recordings recordings;
};

extern const struct varlink_interface tracerd_interface;
