/* SPDX-License-Identifier: MIT */

#include "analysis/report/blame.h"

#include "analysis/report/books.h"

#define MANY_NEIGHBOURS 16
/* Among many, one with less than this part of a victim's wait for neighbours is small. */
#define SMALL_SHARE 20

struct blame_list {
	struct id_table cgroups;
	struct blame *entries;
	size_t count, capacity;
};

static int add_entry(struct blame_list *list, struct blame entry)
{
	if (entry.ns == 0)
		return 0;
	if (list->count == list->capacity) {
		struct blame *entries =
			reallocarray(list->entries, 2 * list->count + 1, sizeof(*entries));

		if (!entries)
			return -ENOMEM;
		list->entries = entries;
		list->capacity = 2 * list->count + 1;
	}
	list->entries[list->count++] = entry;
	return 0;
}

static uint64_t least_own_entry(const struct cgroup_account *victim, enum neighbour_entries entries)
{
	size_t count = 0;

	for (uint32_t i = 0; i < victim->neighbours.capacity; i++)
		count += victim->neighbours.slots[i].ns > 0;
	if (entries == ONE_FOR_ALL_NEIGHBOURS)
		return UINT64_MAX;
	return entries == ONE_FOR_SMALL_NEIGHBOURS && count > MANY_NEIGHBOURS
		       ? victim->tally.causes[CAUSE_NEIGHBOUR] / SMALL_SHARE
		       : 0;
}

static int add_neighbours(struct blame_list *list, const struct cgroup_account *victim,
			  enum neighbour_entries entries)
{
	struct blame rest = {victim, NULL, CAUSE_NEIGHBOUR, victim->tally.causes[CAUSE_NEIGHBOUR]};
	uint64_t least = least_own_entry(victim, entries);
	int r = 0;

	for (uint32_t i = 0; i < victim->neighbours.capacity && r >= 0; i++) {
		const struct neighbour *slot = &victim->neighbours.slots[i];
		const struct numbered_cgroup *culprit = id_table_find(&list->cgroups, slot->number);
		uint64_t ns = MIN(slot->ns, rest.ns);

		if (!culprit || ns == 0)
			continue;
		if (ns >= least) {
			r = add_entry(list, (struct blame){victim, culprit->account,
							   CAUSE_NEIGHBOUR, ns});
			rest.ns -= ns;
			continue;
		}
		if (ns > rest.largest_ns) {
			rest.largest = culprit->account;
			rest.largest_ns = ns;
		}
	}
	return r ?: add_entry(list, rest);
}

static int compare_blame(const void *a, const void *b)
{
	return COMPARE(((const struct blame *)b)->ns, ((const struct blame *)a)->ns);
}

static int fill_list(struct blame_list *list, const struct report *report,
		     enum neighbour_entries entries)
{
	const struct cgroup_account *cgroup;
	int r = number_cgroups(report, &list->cgroups);

	for (cgroup = report->cgroups; cgroup && r >= 0; cgroup = cgroup->next)
		r = add_neighbours(list, cgroup, entries);
	for (cgroup = report->cgroups; cgroup; cgroup = cgroup->next)
		for (enum cause cause = 0; cause < N_CAUSES && r >= 0; cause++)
			if (cause != CAUSE_NEIGHBOUR)
				r = add_entry(list,
					      (struct blame){cgroup,
							     cause == CAUSE_OWN ? cgroup : NULL,
							     cause, cgroup->tally.causes[cause]});
	return r;
}

int report_blame(const struct report *report, enum neighbour_entries entries, struct blame **ret,
		 size_t *ret_count)
{
	struct blame_list list = {};
	int r = fill_list(&list, report, entries);

	id_table_clear(&list.cgroups);
	if (r < 0) {
		free(list.entries);
		return r;
	}
	if (list.count > 0)
		qsort(list.entries, list.count, sizeof(*list.entries), compare_blame);
	*ret = list.entries;
	*ret_count = list.count;
	return 0;
}
