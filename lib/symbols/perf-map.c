/* SPDX-License-Identifier: MIT */

#include "symbols/perf-map.h"

#include <search.h>
#include <string.h>

#include "base/macros.h"
#include "base/units.h"

#define MAX_MAP_BYTES (32 * MIB)
#define CHUNK_SIZE (64 * KIB)
/* Of a file that has grown for months, or is endless. */
#define MAX_FILE_SIZE (256 * MIB)
#define NODE_OVERHEAD 64

struct code {
	uint64_t start, end;
	char name[];
};

/* Two that overlap are equal, and the tree has no such two. */
static int compare_code(const void *a, const void *b)
{
	const struct code *first = a, *second = b;

	return first->end <= second->start ? -1 : first->start >= second->end;
}

static void take_line(struct perf_map *map, char *line)
{
	struct code key, *code, **found;
	char *name;

	key.start = strtoull(line, &name, 16);
	key.end = key.start + strtoull(name, &name, 16);
	if (key.end <= key.start || *name != ' ')
		return;
	while ((found = tfind(&key, &map->tree, compare_code))) {
		code = *found;
		tdelete(code, &map->tree, compare_code);
		map->bytes -= NODE_OVERHEAD + strlen(code->name);
		free(code);
	}

	name += strspn(name, " ");
	name[strcspn(name, "\r")] = '\0';
	code = *name && map->bytes < MAX_MAP_BYTES ? malloc(sizeof(*code) + strlen(name) + 1)
						   : NULL;
	if (!code)
		return;
	*code = key;
	stpcpy(code->name, name);
	if (tsearch(code, &map->tree, compare_code))
		map->bytes += NODE_OVERHEAD + strlen(name);
	else
		free(code);
}

static bool read_tail(int fd, off_t end, char ret[static TAIL_SIZE])
{
	ssize_t size = MIN(end, TAIL_SIZE);

	memset(ret, 0, TAIL_SIZE);
	return pread(fd, ret, size, end - size) == size;
}

void perf_map_update(struct perf_map *map, int fd)
{
	char tail[TAIL_SIZE], chunk[CHUNK_SIZE];
	ssize_t size;

	if (!read_tail(fd, map->offset, tail) || memcmp(tail, map->tail, TAIL_SIZE) != 0)
		perf_map_done(map);
	while (map->offset < (off_t)MAX_FILE_SIZE &&
	       (size = pread(fd, chunk, sizeof(chunk), map->offset)) > 0) {
		char *line = chunk, *end;

		for (; (end = memchr(line, '\n', chunk + size - line)); line = end + 1) {
			*end = '\0';
			take_line(map, line);
		}
		/* The last line may be only half written. */
		if (line == chunk && size < (ssize_t)sizeof(chunk))
			break;
		map->offset += line > chunk ? line - chunk : size;
	}
	read_tail(fd, map->offset, map->tail);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	/* Lines that have not been read may have replaced any of these. */
	struct code *const *found =
		map->offset < (off_t)MAX_FILE_SIZE
			? tfind(&(struct code){address, address + 1}, &map->tree, compare_code)
			: NULL;

	return found ? (*found)->name : NULL;
}

void perf_map_done(struct perf_map *map)
{
	tdestroy(map->tree, free);
	*map = (struct perf_map){};
}
