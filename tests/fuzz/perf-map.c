/* SPDX-License-Identifier: MIT */

#include "symbols/perf-map.h"

#include <fcntl.h>

#include "tests/fuzz/fuzz.h"

/* The file has its first half, and then all of it. */
void fuzz_perf_map(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = open(fuzz_file(data, size / 2), O_RDONLY | O_CLOEXEC);
	struct perf_map map = {};

	perf_map_update(&map, fd);
	fuzz_file(data, size);
	perf_map_update(&map, fd);
	for (uint64_t address = 0; address < 0x4000; address += 0x100)
		require(*(perf_map_find(&map, address) ?: "none"), "a name is empty");
	perf_map_done(&map);
}
