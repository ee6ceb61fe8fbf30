/* SPDX-License-Identifier: MIT */
#pragma once

/* The memory of the per-CPU rings: one for each CPU that is online, and none for the others. */

#include "daemon/capture/drain.h"
#include "daemon/capture/probes.h"

struct rings;

/* The caller frees *ret with rings_free(), which accepts NULL. */
int rings_new(struct probes *probes, struct merge *merge, uint32_t slots, struct rings **ret);
void rings_free(struct rings *rings);

/*
 * Gives a ring to each of these CPUs, and stops the programs writing to any other. That waits for
 * one RCU grace period if there is anything to do.
 */
int rings_follow(struct rings *rings, const struct topology *topology);
/* Frees the rings that are no longer written to. Drain them first. */
void rings_release_retired(struct rings *rings);
