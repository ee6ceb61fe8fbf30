/* SPDX-License-Identifier: MIT */

#include "analysis/summary/shares.h"

#include <string.h>

static bool is_same(const struct share *a, const struct share *b)
{
	const struct thread_info *first = a->holder.thread, *second = b->holder.thread;

	if (a->cgroup)
		return b->cgroup && strcmp(a->cgroup->path, b->cgroup->path) == 0;
	if (!first || !second)
		return first == second && a->holder.interrupt == b->holder.interrupt &&
		       a->holder.soft == b->holder.soft;
	return first == second ||
	       (first->id.tid == second->id.tid && first->id.start_time == second->id.start_time);
}

static bool is_alike(const struct thread_info *a, const struct thread_info *b)
{
	return a && b && strcmp(a->name, b->name) == 0 &&
	       strcmp(cgroup_path_of(a), cgroup_path_of(b)) == 0;
}

static void share_done(struct share *share)
{
	thread_info_unref(share->holder.thread);
	cgroup_info_unref(share->cgroup);
}

/* The youngest stands for them all, so that each new one is counted once. */
static void count_alike(struct holder *holder, const struct holder *other)
{
	if (other->thread->id.start_time <= holder->thread->id.start_time) {
		holder->n_alike = MAX(MAX(holder->n_alike, other->n_alike), 2);
		return;
	}
	holder->n_alike = MAX(holder->n_alike, 1) + MAX(other->n_alike, 1);
	thread_info_unref(holder->thread);
	holder->thread = thread_info_ref(other->thread);
}

static struct share *find(struct shares *shares, const struct share *share, bool is_newborn)
{
	struct share *end = shares->list + shares->count;

	for (struct share *at = shares->list; at < end; at++)
		if (is_same(at, share)) {
			at->holder.n_alike = MAX(at->holder.n_alike, share->holder.n_alike);
			return at;
		}
	for (struct share *at = shares->list; (is_newborn || share->holder.n_alike) && at < end;
	     at++)
		if (is_alike(at->holder.thread, share->holder.thread)) {
			count_alike(&at->holder, &share->holder);
			return at;
		}
	return NULL;
}

int shares_add(struct shares *shares, uint32_t capacity, const struct share *share, bool is_newborn)
{
	uint64_t ns = share->holder.ns, lead = ns;
	struct share *place;

	if (!shares->list && !(shares->list = calloc(shares->capacity = capacity, sizeof(*share))))
		return -ENOMEM;
	place = find(shares, share, is_newborn);
	if (place) {
		place->holder.ns += ns;
		place->holder.realtime = share->holder.realtime;
		place->lead += ns;
		return 0;
	}
	if (shares->count < shares->capacity) {
		place = &shares->list[shares->count++];
	} else {
		place = shares->list;
		for (struct share *at = shares->list; at < shares->list + shares->count; at++)
			place = at->lead < place->lead ? at : place;
		if (place->lead >= ns) {
			place->lead -= ns;
			return 0;
		}
		lead -= place->lead;
		share_done(place);
	}
	*place = (struct share){share->holder, cgroup_info_ref(share->cgroup), lead};
	thread_info_ref(place->holder.thread);
	return 0;
}

static int compare_shares(const void *a, const void *b)
{
	return COMPARE(((const struct share *)b)->holder.ns, ((const struct share *)a)->holder.ns);
}

void shares_sort(struct shares *shares)
{
	if (shares->count > 1)
		qsort(shares->list, shares->count, sizeof(*shares->list), compare_shares);
}

void shares_done(struct shares *shares)
{
	while (shares->count > 0)
		share_done(&shares->list[--shares->count]);
	free(TAKE(shares->list));
}
