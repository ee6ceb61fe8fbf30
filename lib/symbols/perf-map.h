/* SPDX-License-Identifier: MIT */
#pragma once

/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: START SIZE NAME on each line.
 */

#include <stdint.h>
#include <sys/types.h>

#define TAIL_SIZE 64

/* Starts out as zeros. */
struct perf_map {
	void *tree;
	size_t bytes; /* that the tree takes */
	/* How far the file has been read. Its last bytes show whether it has been written anew. */
	off_t offset;
	char tail[TAIL_SIZE];
};

/* Reads what has been added. A later line replaces any that it overlaps. */
void perf_map_update(struct perf_map *map, int fd);
/* NULL if no line covers it. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);
/* Leaves it as zeros. */
void perf_map_done(struct perf_map *map);
