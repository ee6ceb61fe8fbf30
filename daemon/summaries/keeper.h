/* SPDX-License-Identifier: MIT */
#pragma once

/* The directory of summaries: storing them, and merging them as they age. One thread uses it. */

#include "analysis/summary/stored.h"
#include "daemon/storage/trace-directory.h"

/* Starts out as zeros, and ends with keeper_close(). */
struct keeper {
	struct trace_directory *directory;
	struct id_table unreadable;      /* the low bits of their numbers; they are never merged */
	const _Atomic bool *is_stopping; /* may be NULL; it then puts off merging */
};

/* Within that of the rotating files. If it is open there already, only the limits change. */
int keeper_open(struct keeper *keeper, const char *parent, const struct disk_limits *limits);
void keeper_close(struct keeper *keeper);

/* A summary is there whole or not at all, whenever the daemon or the host dies. */
int keeper_store(struct keeper *keeper, struct summary *summary);
/* Whether so much of its room is used that summaries should be merged before their time. */
bool keeper_is_crowded(const struct keeper *keeper);
/* Merges those that are due at this wall time. */
int keeper_coarsen(struct keeper *keeper, uint64_t now);
/* The wall time at which the newest ends, or 0. */
uint64_t keeper_newest_end(const struct keeper *keeper);
