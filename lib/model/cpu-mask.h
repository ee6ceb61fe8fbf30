/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/topology.h"

struct cpu_mask {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpu_mask_has(const struct cpu_mask *mask, unsigned cpu)
{
	return mask->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpu_mask_add(struct cpu_mask *mask, unsigned cpu)
{
	mask->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static inline void cpu_mask_remove(struct cpu_mask *mask, unsigned cpu)
{
	mask->words[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
}

/* Parses a list such as 0-4,6,8, which may end with a newline. */
int cpu_mask_parse(const char *text, struct cpu_mask *ret);
/* How many of its CPUs come before that one. */
int32_t cpu_mask_position(const struct cpu_mask *mask, unsigned cpu);
