/* SPDX-License-Identifier: MIT */
#pragma once

/* A path as a tree, in which each thread has those that it slept for below it. */

#include "analysis/stalls/path.h"

/* Prints the rows with the most time, in the order in which the path met them. Logs a failure. */
int print_chain(const struct timeline *timeline, struct track *track, uint64_t since,
		uint64_t until, size_t limit);
