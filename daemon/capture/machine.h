/* SPDX-License-Identifier: MIT */
#pragma once

/* What /sys and /proc say about the CPUs. root is "" for this machine. */

#include "events/topology.h"

struct cpu_mask {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpu_mask_has(const struct cpu_mask *mask, unsigned cpu)
{
	return mask->words[cpu / 64] >> cpu % 64 & 1;
}

/* Parses a list such as 0-4,6,8. */
int cpu_mask_parse(const char *text, struct cpu_mask *ret);
/* which is "online" or "possible". */
int machine_read_cpus(const char *root, const char *which, struct cpu_mask *ret);
/* What cannot be read is unknown. The caller owns the reference in *ret. */
int machine_read_topology(const char *root, const struct cpu_mask *cpus, struct topology **ret);
