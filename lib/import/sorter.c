/* SPDX-License-Identifier: MIT */

#include "import/sorter.h"

#include <errno.h>
#include <string.h>

#include "base/io.h"

#define READ_SIZE ((size_t)32 * 1024)

struct item {
	struct sort_key key;
	uint64_t serial, size; /* with this header, and padded */
	char data[];
};

/* A sorted part of the file, and what has been read of it. */
struct run {
	off_t at, end;
	char *buffer;
	size_t used, filled, capacity;
};

struct sorter {
	size_t memory, used;
	char *arena;
	struct item **items;
	size_t n_items, n_given;
	uint64_t serial;
	bool sorted;

	FILE *file;
	struct run *runs; /* a heap, once sorted */
	size_t n_runs;
};

static int compare(const struct item *a, const struct item *b)
{
	if (a->key.time != b->key.time)
		return a->key.time < b->key.time ? -1 : 1;
	if (a->key.tie != b->key.tie)
		return a->key.tie < b->key.tie ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

static int compare_pointers(const void *a, const void *b)
{
	return compare(*(struct item *const *)a, *(struct item *const *)b);
}

static void sort_in_memory(struct sorter *sorter)
{
	if (sorter->n_items > 0)
		qsort(sorter->items, sorter->n_items, sizeof(struct item *), compare_pointers);
}

static int spill(struct sorter *sorter)
{
	struct run *runs = reallocarray(sorter->runs, sorter->n_runs + 1, sizeof(*runs));
	off_t start = sorter->n_runs > 0 && runs ? runs[sorter->n_runs - 1].end : 0;

	if (!runs)
		return -ENOMEM;
	sorter->runs = runs;
	if (!sorter->file && !(sorter->file = temporary_file()))
		return -errno;
	sort_in_memory(sorter);
	for (size_t i = 0; i < sorter->n_items; i++)
		fwrite_unlocked(sorter->items[i], sorter->items[i]->size, 1, sorter->file);
	if (fflush(sorter->file) != 0 || ferror(sorter->file))
		return errno > 0 ? -errno : -EIO;
	runs[sorter->n_runs++] = (struct run){start, start + (off_t)sorter->used};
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
	*item = (struct item){key, sorter->serial++, size};
	memcpy(item->data, head, head_size);
	if (tail_size > 0)
		memcpy(item->data + head_size, tail, tail_size);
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
		size_t have = run->filled - run->used;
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

static void sift_down(struct sorter *sorter, size_t at)
{
	struct run *runs = sorter->runs, moved;

	for (size_t child; (child = 2 * at + 1) < sorter->n_runs; at = child) {
		child += child + 1 < sorter->n_runs &&
			 compare(first_of(&runs[child + 1]), first_of(&runs[child])) < 0;
		if (compare(first_of(&runs[at]), first_of(&runs[child])) < 0)
			return;
		moved = runs[at];
		runs[at] = runs[child];
		runs[child] = moved;
	}
}

static int begin_merge(struct sorter *sorter)
{
	int r = spill(sorter);

	for (size_t i = 0; i < sorter->n_runs && r >= 0; i++)
		r = load(sorter, &sorter->runs[i]) ?: -EIO;
	for (size_t i = sorter->n_runs; r >= 0 && i-- > 0;)
		sift_down(sorter, i);
	return r;
}

static int move_on(struct sorter *sorter)
{
	struct run *top = &sorter->runs[0];
	int r;

	top->used += first_of(top)->size;
	r = load(sorter, top);
	if (r == 0) {
		free(top->buffer);
		*top = sorter->runs[--sorter->n_runs];
	}
	if (r >= 0)
		sift_down(sorter, 0);
	return r;
}

int sorter_next(struct sorter *sorter, uint64_t *ret_time, void **ret)
{
	struct item *item = NULL;
	int r = 0;

	if (!sorter->sorted && !sorter->file)
		sort_in_memory(sorter);
	else if (!sorter->sorted)
		r = begin_merge(sorter);
	else if (sorter->n_runs > 0)
		r = move_on(sorter);
	sorter->sorted = true;
	if (r < 0)
		return r;
	if (sorter->n_runs > 0)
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
