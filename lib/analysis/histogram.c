/* SPDX-License-Identifier: MIT */

#include "analysis/histogram.h"

#include <errno.h>
#include <string.h>

#include "base/macros.h"

#define PAGE_BITS 6
#define PAGE_BUCKETS (1U << PAGE_BITS)
#define N_PAGES (64 - PAGE_BITS + 1)
#define N_BUCKETS (N_PAGES * PAGE_BUCKETS)
#define MIN_LIST 8
#define MAX_LIST 256

/* storage is a list of bucket numbers up to MAX_LIST, and then a page for each power of two. */
struct pages {
	uint32_t *counts[N_PAGES];
	struct pages *carries; /* the counts' upper halves, which a large host's week needs */
};

static inline unsigned bucket_of(uint64_t value)
{
	unsigned shift = 63 - PAGE_BITS - __builtin_clzll(value | PAGE_BUCKETS);

	return (shift << PAGE_BITS) + (unsigned)(value >> shift);
}

static uint64_t middle_of(unsigned bucket)
{
	unsigned shift = MAX(bucket >> PAGE_BITS, 1) - 1;

	return ((uint64_t)(bucket - (shift << PAGE_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

static inline uint32_t *count_at(struct pages *pages, unsigned bucket)
{
	uint32_t **page = &pages->counts[bucket >> PAGE_BITS];

	if (unlikely(!*page) && !(*page = calloc(PAGE_BUCKETS, sizeof(**page))))
		return NULL;
	return &(*page)[bucket % PAGE_BUCKETS];
}

static inline int add_to_pages(struct pages *pages, unsigned bucket, uint64_t count)
{
	uint32_t *low = count_at(pages, bucket), *high;

	if (unlikely(!low))
		return -ENOMEM;
	count += *low;
	*low = (uint32_t)count;
	if (likely(count <= UINT32_MAX))
		return 0;
	pages->carries = pages->carries ?: calloc(1, sizeof(*pages));
	high = pages->carries ? count_at(pages->carries, bucket) : NULL;
	if (!high)
		return -ENOMEM;
	*high += count >> 32;
	return 0;
}

static void free_pages(struct pages *pages)
{
	for (struct pages *carries; pages; pages = carries) {
		carries = pages->carries;
		for (size_t i = 0; i < N_PAGES; i++)
			free(pages->counts[i]);
		free(pages);
	}
}

/* Turns a full list and one more into pages. */
static int outgrow_list(struct histogram *histogram, unsigned bucket)
{
	struct pages *pages = calloc(1, sizeof(*pages));
	uint16_t *list = histogram->storage;
	int r = pages ? add_to_pages(pages, bucket, 1) : -ENOMEM;

	for (size_t i = 0; i < MAX_LIST && r >= 0; i++)
		r = add_to_pages(pages, list[i], 1);
	if (r < 0) {
		free_pages(pages);
		return r;
	}
	free(list);
	histogram->storage = pages;
	return 0;
}

static int add_to_list(struct histogram *histogram, unsigned bucket)
{
	uint64_t count = histogram->count;
	uint16_t *list = histogram->storage;

	if (count == MAX_LIST)
		return outgrow_list(histogram, bucket);
	if (count == 0 || (count >= MIN_LIST && powerof2(count)))
		list = reallocarray(list, MAX(2 * count, MIN_LIST), sizeof(*list));
	if (!list)
		return -ENOMEM;
	list[count] = bucket;
	histogram->storage = list;
	return 0;
}

static __attribute__((noinline)) int add_to_bucket(struct histogram *histogram, unsigned bucket,
						   uint64_t count)
{
	int r = 0;

	for (; r >= 0 && count > 0 && unlikely(histogram->count <= MAX_LIST); count--) {
		r = add_to_list(histogram, bucket);
		histogram->count += r >= 0;
	}
	if (r >= 0 && count > 0 && (r = add_to_pages(histogram->storage, bucket, count)) >= 0)
		histogram->count += count;
	return r;
}

static inline int add_many(struct histogram *histogram, unsigned bucket, uint64_t count)
{
	if (unlikely(histogram->count <= MAX_LIST))
		return add_to_bucket(histogram, bucket, count);
	histogram->count += count;
	return add_to_pages(histogram->storage, bucket, count);
}

int histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram->max = MAX(histogram->max, value);
	return add_many(histogram, bucket_of(value), 1);
}

/* Each pass fetches what the next needs, so that they wait for memory side by side. */
int histograms_add(const struct histogram_entry *entries, size_t count)
{
	int r = 0;

	for (const struct histogram_entry *at = entries; at < entries + count; at++) {
		const struct histogram *histogram = at->histogram;

		if (histogram->count > MAX_LIST)
			__builtin_prefetch(&((struct pages *)histogram->storage)
						    ->counts[bucket_of(at->value) >> PAGE_BITS]);
		else if (histogram->count > 0)
			__builtin_prefetch((uint16_t *)histogram->storage + histogram->count, 1);
	}
	for (const struct histogram_entry *at = entries; at < entries + count; at++) {
		const struct pages *pages = at->histogram->storage;
		unsigned bucket = bucket_of(at->value);

		if (at->histogram->count > MAX_LIST && pages->counts[bucket >> PAGE_BITS])
			__builtin_prefetch(
				&pages->counts[bucket >> PAGE_BITS][bucket % PAGE_BUCKETS], 1);
	}
	for (const struct histogram_entry *at = entries; at < entries + count && r >= 0; at++)
		r = histogram_add(at->histogram, at->value);
	return r;
}

static int compare_buckets(const void *a, const void *b)
{
	return *(const uint16_t *)a - *(const uint16_t *)b;
}

/* Goes through the buckets that are in use, upwards. */
struct walk {
	const struct histogram *histogram;
	bool in_any_order;
	unsigned position, bucket;
	uint64_t count;
};

static bool next_bucket(struct walk *walk)
{
	const struct histogram *histogram = walk->histogram;
	const struct pages *pages = histogram->storage;
	uint16_t *list = histogram->storage;

	if (histogram->count <= MAX_LIST) {
		if (walk->position == histogram->count)
			return false;
		if (walk->position == 0 && !walk->in_any_order)
			qsort(list, histogram->count, sizeof(*list), compare_buckets);
		walk->bucket = list[walk->position++];
		walk->count = 1;
		return true;
	}
	while (walk->position < N_BUCKETS) {
		const uint32_t *page = pages->counts[walk->position >> PAGE_BITS];

		walk->bucket = walk->position;
		walk->count = page ? page[walk->bucket % PAGE_BUCKETS] : 0;
		if (unlikely(pages->carries) && pages->carries->counts[walk->bucket >> PAGE_BITS])
			walk->count += (uint64_t)pages->carries->counts[walk->bucket >> PAGE_BITS]
								       [walk->bucket % PAGE_BUCKETS]
				       << 32;
		walk->position += page ? 1 : PAGE_BUCKETS;
		if (walk->count > 0)
			return true;
	}
	return false;
}

int histogram_merge(struct histogram *histogram, const struct histogram *other)
{
	int r = 0;

	for (struct walk walk = {other, true}; r >= 0 && next_bucket(&walk);)
		r = add_many(histogram, walk.bucket, walk.count);
	histogram->max = MAX(histogram->max, other->max);
	return r;
}

/* Each bucket in use is its count, after a zero and a distance if any before it are skipped. */
void bytes_put_histogram(struct bytes *bytes, const struct histogram *histogram)
{
	struct walk walk = {histogram};
	unsigned expected = 0;

	bytes_put_number(bytes, histogram->count);
	bytes_put_number(bytes, histogram->max);
	for (bool more = next_bucket(&walk); more;) {
		unsigned bucket = walk.bucket;
		uint64_t count = 0;

		for (; more && walk.bucket == bucket; more = next_bucket(&walk))
			count += walk.count;
		if (bucket > expected) {
			bytes_put_number(bytes, 0);
			bytes_put_number(bytes, bucket - expected);
		}
		bytes_put_number(bytes, count);
		expected = bucket + 1;
	}
}

int histogram_add_from(struct histogram *histogram, struct cursor *cursor)
{
	uint64_t left = cursor_number(cursor), max = cursor_number(cursor), bucket = 0;
	int r = 0;

	while (left > 0 && r >= 0 && !cursor->failed) {
		uint64_t count = cursor_number(cursor);

		if (count == 0)
			bucket += cursor_number_below(cursor, (uint64_t)N_BUCKETS);
		else if (count > left || bucket >= (uint64_t)N_BUCKETS ||
			 (histogram && count > UINT64_MAX / 100 - histogram->count))
			cursor_fail(cursor);
		else if (histogram)
			r = add_many(histogram, bucket, count);
		bucket += count > 0;
		left -= count;
	}
	if (histogram)
		histogram->max = MAX(histogram->max, max);
	return r;
}

void histogram_done(struct histogram *histogram)
{
	if (histogram->count > MAX_LIST)
		free_pages(histogram->storage);
	else
		free(histogram->storage);
	*histogram = (struct histogram){};
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = howmany(histogram->count * percent, 100), seen = 0;

	for (struct walk walk = {histogram}; rank < histogram->count && next_bucket(&walk);)
		if ((seen += walk.count) >= rank)
			return MIN(middle_of(walk.bucket), histogram->max);
	return histogram->max;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
	uint64_t count = 0;

	for (struct walk walk = {histogram}; next_bucket(&walk) && middle_of(walk.bucket) < limit;)
		count += walk.count;
	return count;
}
