/* SPDX-License-Identifier: MIT */

#include "analysis/summary/summary.h"

#include <search.h>
#include <string.h>

#include "base/text.h"
#include "model/header.h"

struct summary *summary_new(void)
{
	struct summary *summary = calloc(1, sizeof(*summary));

	if (summary)
		summary->overview.categories = UINT32_MAX;
	return summary;
}

static int compare_rows(const void *a, const void *b)
{
	const struct summary_row *first = a, *second = b;

	if (first->thread)
		return COMPARE(first->thread->id.tid, second->thread->id.tid)
			       ?: COMPARE(first->thread->id.start_time,
					  second->thread->id.start_time)
 ?: strcmp(cgroup_path_of(first->thread), cgroup_path_of(second->thread));
	return strcmp(first->cgroup ? first->cgroup->path : "",
		      second->cgroup ? second->cgroup->path : "");
}

static struct summary_row *find_row(const struct summary_rows *rows, const struct summary_row *key)
{
	struct summary_row **found = tfind(key, &rows->tree, compare_rows);

	return found ? *found : NULL;
}

static struct summary_row *row_for(struct summary_rows *rows, struct cgroup_info *cgroup,
				   struct thread_info *thread)
{
	struct summary_row key, *row;

	key.cgroup = cgroup;
	key.thread = thread;
	row = find_row(rows, &key);
	if (row)
		return row;
	if (rows->count == rows->capacity) {
		struct summary_row **list =
			reallocarray(rows->list, 2 * rows->count + 1, sizeof(void *));

		if (!list)
			return NULL;
		rows->list = list;
		rows->capacity = 2 * rows->count + 1;
	}
	row = malloc(sizeof(*row));
	if (row)
		*row = (struct summary_row){cgroup, thread};
	if (!row || !tsearch(row, &rows->tree, compare_rows)) {
		free(row);
		return NULL;
	}
	cgroup_info_ref(cgroup);
	thread_info_ref(thread);
	return rows->list[rows->count++] = row;
}

struct summary_row *summary_cgroup(struct summary *summary, struct cgroup_info *cgroup)
{
	struct summary_row *row = row_for(&summary->cgroups, cgroup, NULL);

	if (row)
		cgroup_learn_names(&row->cgroup, cgroup);
	return row;
}

/* It goes by its latest name. */
struct summary_row *summary_thread(struct summary *summary, struct thread_info *thread)
{
	struct summary_row *row = row_for(&summary->threads, NULL, thread);

	if (row && row->thread != thread) {
		thread_info_unref(row->thread);
		row->thread = thread_info_ref(thread);
	}
	return row;
}

struct summary_row *summary_find_thread(const struct summary *summary,
					const struct thread_info *thread)
{
	struct summary_row key;

	key.thread = (struct thread_info *)thread;
	return find_row(&summary->threads, &key);
}

static void drop_rows(struct summary_rows *rows, size_t from)
{
	while (rows->count > from) {
		struct summary_row *row = rows->list[--rows->count];

		tdelete(row, &rows->tree, compare_rows);
		cgroup_info_unref(row->cgroup);
		thread_info_unref(row->thread);
		tally_done(&row->tally);
		shares_done(&row->culprits);
		shares_done(&row->neighbours);
		cgroup_info_unref(row->quota);
		free(row);
	}
}

void summary_drop_threads(struct summary *summary, size_t from)
{
	drop_rows(&summary->threads, from);
}

/* Makes room for one more in a list whose capacity is the next power of two. */
static bool grow_list(void *list_pointer, size_t count, size_t size)
{
	void **list = list_pointer;
	void *grown = powerof2(count) ? reallocarray(*list, MAX(2 * count, 1), size) : *list;

	*list = grown ?: *list;
	return grown;
}

int summary_add_stall(struct summary *summary, const struct stall *stall)
{
	if (!grow_list(&summary->stalls, summary->n_stalls, sizeof(*stall)))
		return -ENOMEM;
	summary->stalls[summary->n_stalls++] = stall_copy(stall);
	return 0;
}

int summary_add_wait(struct summary *summary, const struct wait_record *wait)
{
	if (!grow_list(&summary->waits, summary->n_waits, sizeof(*wait)))
		return -ENOMEM;
	summary->waits[summary->n_waits++] = wait_record_copy(wait);
	return 0;
}

int summary_add_mark(struct summary *summary, uint64_t wall_time, const char *text)
{
	CLEANUP(free) char *copy = utf8_dup(text, strlen(text));

	if (!copy || !grow_list(&summary->marks, summary->n_marks, sizeof(struct timed_mark)))
		return -ENOMEM;
	summary->marks[summary->n_marks++] = (struct timed_mark){wall_time, TAKE(copy)};
	return 0;
}

const struct summary *summary_take_for_host(struct summary *list, const json_object *header)
{
	while (list && (list->is_taken || !headers_share_host(list->header, header)))
		list = list->next;
	if (list)
		list->is_taken = true;
	return list;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	json_object_put(summary->header);
	drop_rows(&summary->cgroups, 0);
	drop_rows(&summary->threads, 0);
	for (size_t i = 0; i < summary->n_stalls; i++)
		stall_done(&summary->stalls[i]);
	for (size_t i = 0; i < summary->n_waits; i++)
		wait_record_done(&summary->waits[i]);
	for (size_t i = 0; i < summary->n_marks; i++)
		free(summary->marks[i].text);
	free(summary->cgroups.list);
	free(summary->threads.list);
	free(summary->stalls);
	free(summary->waits);
	free(summary->marks);
	free(summary);
}
