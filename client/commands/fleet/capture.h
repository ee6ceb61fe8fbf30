/* SPDX-License-Identifier: MIT */
#pragma once

/* The rounds of a fleet's recording or snapshot. Failures are logged, but for -ECANCELED. */

#include "client/commands/fleet/round.h"

/* Arms every host, waits, and collects. With a start of 0, begins as soon as all can. */
int fleet_record(struct fleet *fleet, json_object *parameters, uint64_t start, uint64_t duration);
/* Fetches the manifest's window from each host that has no file yet. */
int fleet_collect(struct fleet *fleet);
