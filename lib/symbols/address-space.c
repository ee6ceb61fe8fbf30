/* SPDX-License-Identifier: MIT */

#include "symbols/address-space.h"

#include <fnmatch.h>
#include <string.h>

#include "base/bytes.h"

/* One library may replace another of the same size, which nothing else would show. */
#define MAX_MAPPINGS_AGE NS_PER_SEC
#define DELETED " (deleted)"

static int open_file(const struct address_space *space, const struct binaries *binaries,
		     enum file_kind kind, const struct mapping *mapping)
{
	return binaries->source->open(
		binaries->source->userdata,
		&(struct file_request){kind, space->key.pid,
				       mapping ? mapping->start : space->key.start_code,
				       mapping ? mapping->end : space->key.start_stack});
}

/* Two that overlap are equal. */
static int compare_mappings(const void *a, const void *b)
{
	const struct mapping *first = a, *second = b;

	return first->end <= second->start ? -1 : first->start >= second->end;
}

static const struct mapping *find_overlap(const struct address_space *space,
					  const struct mapping *range)
{
	return space->n_mappings > 0 ? bsearch(range, space->mappings, space->n_mappings,
					       sizeof(*range), compare_mappings)
				     : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
					 uint64_t time)
{
	const struct mapping *mapping =
		find_overlap(space, &(struct mapping){address, address + 1});

	return mapping && time >= mapping->trusted_since ? mapping : NULL;
}

/* For a line of /proc/PID/maps. Returns whether it is of code. The caller frees the path. */
static bool parse_mapping(char *line, struct mapping *ret)
{
	char *fields[5], *path = line, *end;
	size_t length;

	for (size_t i = 0; i < ELEMENTS(fields); i++)
		if (!(fields[i] = strsep(&path, " \n")))
			return false;
	if (!path || strlen(fields[1]) < 3 || fields[1][2] != 'x')
		return false;
	*ret = (struct mapping){strtoull(fields[0], &end, 16)};
	ret->end = strtoull(end + (*end == '-'), NULL, 16);
	ret->offset = strtoull(fields[2], NULL, 16);
	ret->inode = strtoull(fields[4], NULL, 10);

	path += strspn(path, " ");
	length = strcspn(path, "\n");
	if (length > strlen(DELETED) &&
	    memcmp(path + length - strlen(DELETED), DELETED, strlen(DELETED)) == 0)
		length -= strlen(DELETED);
	ret->path = strndup(path, length);
	ret->module = ret->path ? basename(ret->path) : NULL;
	return ret->path;
}

/* Through the mapping, which leads to the very file that runs, whatever is at its path now. */
static void open_binary(const struct address_space *space, struct binaries *binaries,
			struct mapping *mapping)
{
	CLEANUP(close) int fd = -1;
	uint64_t address;

	if (strcmp(mapping->path, "[vdso]") == 0) {
		mapping->binary = binary_use(binaries->vdso);
	} else if (mapping->inode == 0) {
		mapping->is_jit = true;
	} else {
		fd = open_file(space, binaries, FILE_MAPPED, mapping);
		mapping->is_jit = fd == -ENOEXEC;
		if (fd >= 0)
			binary_open(binaries, fd, &mapping->binary);
	}
	if (mapping->binary && binary_code_address(mapping->binary, mapping->offset, &address))
		mapping->bias = mapping->start - address;
	else
		binary_release(binaries, TAKE(mapping->binary));
}

/* Returns whether it brings a binary that the space did not have there. */
static bool fill_mapping(const struct address_space *space, struct binaries *binaries,
			 struct mapping *mapping)
{
	const struct mapping *old = find_overlap(space, mapping);
	bool is_same =
		old && old->inode == mapping->inode &&
		(old->inode == 0 ? strcmp(old->path, mapping->path) == 0
				 : old->start - old->offset == mapping->start - mapping->offset);

	mapping->trusted_since = !old      ? 0
				 : is_same ? MIN(old->trusted_since, space->read_at)
					   : space->read_at;
	if (!is_same || old->start != mapping->start || old->end != mapping->end ||
	    strcmp(old->path, mapping->path) != 0 || !(old->binary || old->is_jit)) {
		open_binary(space, binaries, mapping);
		return mapping->binary;
	}
	mapping->is_jit = old->is_jit;
	mapping->binary = binary_use(old->binary);
	mapping->bias = old->bias;
	return false;
}

static void free_mappings(struct binaries *binaries, struct mapping *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		binary_release(binaries, mappings[i].binary);
		free(mappings[i].path);
	}
	free(mappings);
}

/* Its pid may be another's by now, or it may have called exec. */
static bool is_still_there(const struct address_space *space, const struct binaries *binaries)
{
	CLEANUP(close) int fd = open_file(space, binaries, FILE_MAPS, NULL);

	return fd >= 0;
}

static size_t count_binaries(const struct mapping *mappings, size_t count)
{
	size_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += mappings[i].binary != NULL;
	return sum;
}

/* Returns whether it has. */
static bool read_mappings(struct address_space *space, struct binaries *binaries)
{
	int fd = open_file(space, binaries, FILE_MAPS, NULL);
	CLEANUP(fclose) FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
	CLEANUP(free) char *line = NULL;
	struct mapping mapping, *mappings;
	bool has_changed = false;
	struct bytes list = {};
	size_t size, count;

	if (!stream) {
		close_fd(fd);
		return false;
	}
	while (getline(&line, &size, stream) > 0)
		if (parse_mapping(line, &mapping)) {
			bytes_put(&list, &mapping, sizeof(mapping));
			if (list.failed)
				free(mapping.path);
		}
	mappings = (struct mapping *)list.data;
	count = list.size / sizeof(mapping);
	for (size_t i = 0; i < count; i++)
		has_changed |= fill_mapping(space, binaries, &mappings[i]);
	/* The list is of the right program, but what has been opened since might not be. */
	if (list.failed || ferror(stream) || count == 0 ||
	    (has_changed && !is_still_there(space, binaries))) {
		free_mappings(binaries, mappings, count);
		return false;
	}

	if (has_changed ||
	    count_binaries(mappings, count) != count_binaries(space->mappings, space->n_mappings))
		dwfl_end(TAKE(space->session));
	free_mappings(binaries, space->mappings, space->n_mappings);
	space->mappings = mappings;
	space->n_mappings = count;
	return true;
}

/* One from before the process began is that of an earlier owner of its pid. */
static void open_perf_map(struct address_space *space, const struct binaries *binaries)
{
	CLEANUP(close) int fd = open_file(space, binaries, FILE_PERF_MAP, NULL);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    timespec_ns(status.st_mtim) < wall_time_at(space->key.start_time))
		return;
	close_fd(space->perf_map_fd);
	space->perf_map_fd = TAKE_FD(fd);
}

/* For a process that has changed its libraries, and is gone. The loader and libc stay where they
 * are. */
static void distrust_libraries(struct address_space *space)
{
	for (struct mapping *at = space->mappings; at < space->mappings + space->n_mappings; at++)
		if (at->inode != 0 &&
		    !(at->start <= space->key.start_code && space->key.start_code < at->end) &&
		    fnmatch("@(libc.so|ld-)*", at->module, FNM_EXTMATCH) != 0)
			at->trusted_since = UINT64_MAX;
}

void address_space_update(struct address_space *space, struct binaries *binaries,
			  const struct stack_copy *copy)
{
	bool has_jit = false;

	if (copy->time <= space->read_at ||
	    (space->read_at && copy->code_pages == space->code_pages &&
	     copy->time < space->read_at + MAX_MAPPINGS_AGE))
		return;
	space->read_at = boot_time();
	if (!read_mappings(space, binaries)) {
		if (copy->code_pages != space->code_pages)
			distrust_libraries(space);
		return;
	}
	space->code_pages = copy->code_pages;
	for (size_t i = 0; i < space->n_mappings; i++)
		has_jit |= space->mappings[i].is_jit &&
			   strcmp(space->mappings[i].path, "[vsyscall]") != 0;
	if (has_jit)
		open_perf_map(space, binaries);
}

void address_space_done(struct address_space *space, struct binaries *binaries)
{
	dwfl_end(space->session);
	free_mappings(binaries, space->mappings, space->n_mappings);
	perf_map_done(&space->perf_map);
	close_fd(space->perf_map_fd);
}
