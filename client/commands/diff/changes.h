/* SPDX-License-Identifier: MIT */
#pragma once

/* What differs between two answers. Sums are compared for each second, since lengths may differ. */

#include "client/commands/why/answer.h"

#define MAX_CHANGES 8

struct change {
	double weight; /* roughly, the part of a thread's time that it is about */
	struct label text;
};

/* The weightiest first. */
struct changes {
	struct change list[MAX_CHANGES];
	size_t count;
};

struct changes find_changes(const struct answer *before, const struct answer *after);

uint64_t per_second(const struct answer *answer, uint64_t sum);
/* In notable stalls of that kind. */
uint64_t stalled_time(const struct answer *answer, enum stall_kind kind);
