/* SPDX-License-Identifier: MIT */

#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <malloc.h>
#include <search.h>
#include <signal.h>

#include "base/units.h"
#include "symbols/unwind.h"

#define MAX_SPACES 1024
#define MEMORY_GOAL (48 * MIB)
/* Its files are held for this long after a process was last seen, or after it has exited. */
#define QUIET_TIME (30 * NS_PER_SEC)
#define EXITED_TIME NS_PER_SEC

struct symbolizer {
	struct binaries binaries;
	void *tree;
	TAILQ_HEAD(, address_space) spaces; /* the least recently used first */
	size_t n_spaces;
};

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct space_key));
}

static void drop_space(struct symbolizer *symbolizer, struct address_space *space)
{
	tdelete(space, &symbolizer->tree, compare_keys);
	TAILQ_REMOVE(&symbolizer->spaces, space, link);
	symbolizer->n_spaces--;
	address_space_done(space, &symbolizer->binaries);
	free(space);
}

static struct address_space *add_space(struct symbolizer *symbolizer, const struct space_key *key)
{
	struct address_space *space;

	if (symbolizer->n_spaces == MAX_SPACES)
		drop_space(symbolizer, TAILQ_FIRST(&symbolizer->spaces));
	space = malloc(sizeof(*space));
	if (!space)
		return NULL;
	*space = (struct address_space){*key, .perf_map_fd = -1};
	if (!tsearch(space, &symbolizer->tree, compare_keys)) {
		free(space);
		return NULL;
	}
	symbolizer->n_spaces++;
	return space;
}

/* NULL without memory, and for a process outside our PID namespace. */
static struct address_space *use_space(struct symbolizer *symbolizer, const struct stack_copy *copy)
{
	const struct space_key key = {copy->pid, copy->start_time, copy->start_code,
				      copy->start_stack};
	struct address_space **found = tfind(&key, &symbolizer->tree, compare_keys);
	struct address_space *space = found       ? *found
				      : copy->pid ? add_space(symbolizer, &key)
						  : NULL;

	if (!space)
		return NULL;
	if (found)
		TAILQ_REMOVE(&symbolizer->spaces, space, link);
	TAILQ_INSERT_TAIL(&symbolizer->spaces, space, link);
	space->used_at = boot_time();
	address_space_update(space, &symbolizer->binaries, copy);
	return space;
}

void symbolizer_prepare(struct symbolizer *symbolizer, const struct stack_copy *copy)
{
	use_space(symbolizer, copy);
}

/* Returns the name of its function, which may be in the buffer. */
static const char *name_in_file(struct binaries *binaries, const struct address_space *space,
				const struct mapping *mapping, uint64_t address, char *buffer,
				size_t size)
{
	uint64_t offset = address - mapping->start + mapping->offset;
	const char *function = NULL;

	if (mapping->binary) {
		binaries_blame(binaries, mapping->binary);
		offset = address - mapping->bias;
		function = binary_function(binaries, mapping->binary, offset, space->key.pid,
					   mapping->path);
		offset = function ? offset : binary_function_start(mapping->binary, offset);
		binaries_blame(binaries, NULL);
	}
	if (!function)
		snprintf(buffer, size, "%s+0x%" PRIx64, mapping->module, offset);
	return function ?: buffer;
}

void symbolizer_name(struct symbolizer *symbolizer, const struct stack_copy *copy,
		     struct bytes *text)
{
	struct address_space *space = use_space(symbolizer, copy);
	char buffer[NAME_MAX + 32];
	struct unwound frames;

	frames.count = 0;
	if (space)
		unwind(space, &symbolizer->binaries, copy, &frames);
	if (frames.count == 0) {
		stack_text_add(text, UNKNOWN_FUNCTION, "");
		return;
	}
	if (space->perf_map_fd >= 0)
		perf_map_update(&space->perf_map, space->perf_map_fd);

	for (size_t i = 0; i < frames.count; i++) {
		uint64_t address = frames.addresses[i];
		const struct mapping *mapping = address_space_find(space, address, copy->time);
		const char *function =
			!mapping ? NULL
			: mapping->is_jit
				? perf_map_find(&space->perf_map, address) ?: UNKNOWN_FUNCTION
				: name_in_file(&symbolizer->binaries, space, mapping, address,
					       buffer, sizeof(buffer));

		if (!function || !stack_text_add(text, function,
						 mapping->is_jit ? JIT_MODULE : mapping->module)) {
			frames.is_whole = false;
			break;
		}
		/* Go has no table that would say so. */
		frames.is_whole |=
			strncmp(function, "runtime.goexit", strlen("runtime.goexit")) == 0;
	}
	if (!frames.is_whole)
		stack_text_add(text, INCOMPLETE_FUNCTION, "");
}

static bool is_over_goal(void)
{
	const struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd > MEMORY_GOAL;
}

void symbolizer_tidy(struct symbolizer *symbolizer)
{
	struct address_space *space = TAILQ_FIRST(&symbolizer->spaces), *next;
	uint64_t now = boot_time();
	bool is_short = is_over_goal();

	for (; space && now - space->used_at > EXITED_TIME; space = next) {
		next = TAILQ_NEXT(space, link);
		if (is_short || now - space->used_at > QUIET_TIME ||
		    (kill((pid_t)space->key.pid, 0) < 0 && errno == ESRCH))
			drop_space(symbolizer, space);
	}
	if (!is_short)
		return;
	/* What libdw has cached is quickly found again. */
	TAILQ_FOREACH(space, &symbolizer->spaces, link)
		dwfl_end(TAKE(space->session));
	while (is_over_goal() && binaries_shed(&symbolizer->binaries, now - MIN(now, QUIET_TIME)))
		;
	malloc_trim(0);
}

struct symbolizer *symbolizer_new(const struct file_source *source)
{
	struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	if (!symbolizer)
		return NULL;
	symbolizer->binaries.source = source;
	binaries_init(&symbolizer->binaries);
	TAILQ_INIT(&symbolizer->spaces);
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (struct address_space *space = TAILQ_FIRST(&symbolizer->spaces), *next; space;
	     space = next) {
		next = TAILQ_NEXT(space, link);
		drop_space(symbolizer, space);
	}
	binaries_done(&symbolizer->binaries);
	free(symbolizer);
}
