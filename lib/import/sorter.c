/* SPDX-License-Identifier: MIT */

#include "import/sorter.h"

#include <errno.h>
#include <string.h>

#include "base/io.h"

#define READ_SIZE ((size_t)32 * 1024)

struct item {
	struct sort_key key;
	uint32_t serial; /* within its run */
	uint32_t size;   /* with this header, and padded */
	char data[];
};

/* A sorted part of the file. It has a buffer only from its first item's turn until its last's. */
struct run {
	struct sort_key first, next;
	off_t start, at, end;
	char *buffer;
	size_t used, filled, capacity;
};

struct sorter {
	size_t memory, used;
	char *arena;
	struct item **items;
	size_t n_items, n_given;
	bool is_shuffled, is_giving;

	FILE *file;
	struct run *runs; /* those with items left come first, as a heap */
	size_t n_runs, n_left;
};

static inline int compare_keys(const struct sort_key *a, const struct sort_key *b)
{
	return COMPARE(a->time, b->time) ?: COMPARE(a->tie, b->tie);
}

static int compare_items(const void *first, const void *second)
{
	const struct item *a = *(struct item *const *)first, *b = *(struct item *const *)second;

	return compare_keys(&a->key, &b->key) ?: COMPARE(a->serial, b->serial);
}

static inline bool run_comes_before(const struct run *a, const struct run *b)
{
	return (compare_keys(&a->next, &b->next) ?: COMPARE(a->start, b->start)) < 0;
}

static void sort_in_memory(struct sorter *sorter)
{
	if (sorter->is_shuffled)
		qsort(sorter->items, sorter->n_items, sizeof(struct item *), compare_items);
	sorter->is_shuffled = false;
}

static void write_items(struct sorter *sorter)
{
	if (!sorter->is_shuffled) {
		fwrite_unlocked(sorter->arena, sorter->used, 1, sorter->file);
		return;
	}
	sort_in_memory(sorter);
	for (size_t i = 0; i < sorter->n_items; i++)
		fwrite_unlocked(sorter->items[i], sorter->items[i]->size, 1, sorter->file);
}

static int spill(struct sorter *sorter)
{
	struct run *runs = reallocarray(sorter->runs, sorter->n_runs + 1, sizeof(*runs));
	off_t start = sorter->n_runs > 0 && runs ? runs[sorter->n_runs - 1].end : 0;

	if (!runs)
		return -ENOMEM;
	sorter->runs = runs;
	if (!sorter->file && !(sorter->file = temporary_file()))
		return ERROR_TEMPORARY_FILE;
	write_items(sorter);
	if (fflush(sorter->file) != 0 || ferror(sorter->file))
		return ERROR_TEMPORARY_FILE;
	runs[sorter->n_runs++] = (struct run){sorter->items[0]->key, .start = start,
					      .end = start + (off_t)sorter->used};
	sorter->n_items = sorter->used = 0;
	return 0;
}

int sorter_add(struct sorter *sorter, struct sort_key key, const void *head, size_t head_size,
	       const void *tail, size_t tail_size)
{
	size_t size = roundup(sizeof(struct item) + head_size + tail_size, sizeof(uint64_t));
	int r = size > sorter->memory                  ? -EMSGSIZE
		: size > sorter->memory - sorter->used ? spill(sorter)
						       : 0;
	struct item *item;

	if (r < 0)
		return r;
	item = (struct item *)(sorter->arena + sorter->used);
	memset((char *)item + size - sizeof(uint64_t), 0, sizeof(uint64_t));
	*item = (struct item){key, sorter->n_items, size};
	memcpy(item->data, head, head_size);
	if (tail_size > 0)
		memcpy(item->data + head_size, tail, tail_size);
	if (sorter->n_items > 0)
		sorter->is_shuffled |=
			compare_keys(&key, &sorter->items[sorter->n_items - 1]->key) < 0;
	sorter->items[sorter->n_items++] = item;
	sorter->used += size;
	return 0;
}

static struct item *first_of(const struct run *run)
{
	return (struct item *)(run->buffer + run->used);
}

/* Returns 1 once its first item is whole in memory, or 0 if it has none. */
static int load(const struct sorter *sorter, struct run *run)
{
	for (;;) {
		size_t have = run->buffer ? run->filled - run->used : 0;
		size_t need =
			have < sizeof(struct item) ? sizeof(struct item) : first_of(run)->size;
		ssize_t n;

		if (have >= need)
			return 1;
		if (run->at == run->end)
			return 0;
		if (have > 0)
			memmove(run->buffer, run->buffer + run->used, have);
		if (need > run->capacity) {
			char *buffer = realloc(run->buffer, MAX(need, READ_SIZE));

			if (!buffer)
				return -ENOMEM;
			run->buffer = buffer;
			run->capacity = MAX(need, READ_SIZE);
		}
		n = pread(fileno(sorter->file), run->buffer + have,
			  MIN(run->capacity - have, (size_t)(run->end - run->at)), run->at);
		if (n <= 0)
			return n < 0 ? -errno : -EIO;
		run->at += n;
		run->used = 0;
		run->filled = have + n;
	}
}

static void swap_runs(struct run *a, struct run *b)
{
	struct run moved = *a;

	*a = *b;
	*b = moved;
}

static void sift_down(struct sorter *sorter, size_t at)
{
	struct run *runs = sorter->runs;

	for (size_t child; (child = 2 * at + 1) < sorter->n_left; at = child) {
		child += child + 1 < sorter->n_left &&
			 run_comes_before(&runs[child + 1], &runs[child]);
		if (run_comes_before(&runs[at], &runs[child]))
			return;
		swap_runs(&runs[at], &runs[child]);
	}
}

static void rewind_run(struct run *run)
{
	free(run->buffer);
	*run = (struct run){run->first, run->first, run->start, run->start, run->end};
}

static int begin_giving(struct sorter *sorter)
{
	int r = sorter->file && sorter->n_items > 0 ? spill(sorter) : 0;

	if (r < 0)
		return r;
	sort_in_memory(sorter);
	if (sorter->file) {
		free(TAKE(sorter->arena));
		free(TAKE(sorter->items));
	}
	sorter->is_giving = true;
	sorter->n_given = 0;
	sorter->n_left = sorter->n_runs;
	for (size_t i = 0; i < sorter->n_runs; i++)
		rewind_run(&sorter->runs[i]);
	for (size_t i = sorter->n_runs; i-- > 0;)
		sift_down(sorter, i);
	return 0;
}

static int move_on(struct sorter *sorter)
{
	struct run *top = &sorter->runs[0];
	int r;

	top->used += first_of(top)->size;
	r = load(sorter, top);
	if (r < 0)
		return r;
	if (r > 0) {
		top->next = first_of(top)->key;
	} else {
		rewind_run(top);
		swap_runs(top, &sorter->runs[--sorter->n_left]);
	}
	sift_down(sorter, 0);
	return 0;
}

void sorter_rewind(struct sorter *sorter)
{
	sorter->is_giving = false;
}

int sorter_next(struct sorter *sorter, uint64_t *ret_time, void **ret)
{
	int r = !sorter->is_giving   ? begin_giving(sorter)
		: sorter->n_left > 0 ? move_on(sorter)
				     : 0;
	struct item *item = NULL;

	if (r >= 0 && sorter->n_left > 0 && !sorter->runs[0].buffer)
		r = load(sorter, &sorter->runs[0]) ?: -EIO;
	if (r < 0)
		return r;
	if (sorter->n_left > 0)
		item = first_of(&sorter->runs[0]);
	else if (sorter->n_given < sorter->n_items)
		item = sorter->items[sorter->n_given++];
	if (!item)
		return 0;
	*ret_time = item->key.time;
	*ret = item->data;
	return 1;
}

struct sorter *sorter_new(size_t memory)
{
	struct sorter *sorter = calloc(1, sizeof(*sorter));

	if (!sorter)
		return NULL;
	sorter->memory = memory;
	sorter->arena = malloc(memory);
	sorter->items = calloc(memory / sizeof(struct item), sizeof(struct item *));
	if (!sorter->arena || !sorter->items)
		sorter_free(TAKE(sorter));
	return sorter;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	for (size_t i = 0; i < sorter->n_runs; i++)
		free(sorter->runs[i].buffer);
	if (sorter->file)
		fclose(sorter->file);
	free(sorter->runs);
	free(sorter->items);
	free(sorter->arena);
	free(sorter);
}
