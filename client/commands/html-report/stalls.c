/* SPDX-License-Identifier: MIT */

#include "client/commands/html-report/stalls.h"

#include "base/log.h"
#include "client/commands/html-report/moment.h"
#include "client/commands/path/chain.h"
#include "client/output/findings-json.h"
#include "client/output/stall-rows.h"

#define MAX_STALLS 5
#define MAX_OF_VICTIM 3
/* A reading for paths keeps all events from its first stall to its last: about this many. */
#define MAX_EVENTS_KEPT 2000000

struct entry {
	const struct stall *stall;
	json_object *object;
};

struct chosen_stalls {
	struct entry list[MAX_STALLS];
	size_t count;
	json_object *array;
};

static bool is_listed(const struct chosen_stalls *chosen, const struct stall *stall)
{
	for (const struct entry *at = chosen->list; at < chosen->list + chosen->count; at++)
		if (at->stall->thread->id.tid == stall->thread->id.tid &&
		    at->stall->start == stall->start)
			return true;
	return false;
}

static void choose_from(struct chosen_stalls *chosen, const struct stall_list *list, size_t limit,
			const struct timeline_facts *timeline)
{
	for (size_t i = 0; i < list->count && chosen->count < limit; i++) {
		const struct stall *stall = &list->stalls[i];
		json_object *object;

		if (shares_earlier_row(list, stall) || is_listed(chosen, stall))
			continue;
		object = stall_to_json(stall);
		json_set_moment(object, timeline, stall->wall_start, stall->start);
		json_set_number(object, "others", count_companions(list, stall));
		json_set_bool(object, "doubtful", stall->is_doubtful);
		json_set_text(object, "behind", stall_root_label(stall).text);
		json_set_text(object, "root_function", function_at_root(stall));
		json_append(chosen->array, json_object_get(object));
		chosen->list[chosen->count++] = (struct entry){stall, object};
	}
}

static void add_path_row(void *rows, const struct chain_row *row)
{
	json_object *object = thread_to_json(row->thread);

	json_set_number(object, "depth", row->depth);
	json_set_number(object, "ns", row->ns);
	json_set_text(object, "own_time", row->own_time.text);
	json_append(rows, object);
}

static int set_path(const struct entry *entry, const struct timeline *timeline)
{
	const struct stall *stall = entry->stall;
	struct track *track = timeline_find(timeline, stall->thread->id.tid, stall->start);
	CLEANUP(json_object_put) json_object *rows = json_object_new_array();
	struct chain_rest rest = {};
	uint64_t start;
	int r;

	if (!track)
		return 0;
	start = MAX(stall->start, track->start);
	r = list_chain(timeline, track, start, CLAMP(stall_end(stall), start, track->end), 0,
		       add_path_row, rows, &rest);
	json_set(entry->object, "path", TAKE(rows));
	json_set_number(entry->object, "path_rest_ns", rest.ns);
	return r;
}

/* The entries are in order of their starts. */
static int set_paths(const struct query *query, const struct entry *entries, size_t count)
{
	CLEANUP(timeline_free) struct timeline *timeline = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	uint64_t until = 0;
	int r;

	if (analysis_new(&analysis) < 0 ||
	    timeline_new(analysis, entries->stall->start, &timeline) < 0)
		return log_no_memory();
	timeline_keep_sightings(timeline);
	for (size_t i = 0; i < count; i++)
		until = MAX(until, stall_end(entries[i].stall));
	r = query_analyse_until(query, analysis, until + READ_BEYOND);
	analysis_stop(analysis);
	for (size_t i = 0; i < count && r >= 0; i++)
		r = set_path(&entries[i], timeline);
	return r;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->stall->start,
		       ((const struct entry *)b)->stall->start);
}

static int set_all_paths(const struct query *query, const struct chosen_stalls *chosen,
			 const struct timeline_facts *timeline)
{
	double reach = (double)(timeline->end - timeline->start) * MAX_EVENTS_KEPT /
		       (double)(event_counts_recorded(&timeline->counts) + 1);
	struct entry list[MAX_STALLS];
	size_t count = 0;
	int r = 0;

	/* Summaries keep no paths. */
	for (const struct entry *at = chosen->list; at < chosen->list + chosen->count; at++)
		if (timeline->end && at->stall->wall_start >= timeline->wall_start)
			list[count++] = *at;
	qsort(list, count, sizeof(*list), compare_starts);
	for (size_t first = 0, end = 1; first < count && r >= 0; first = end++) {
		while (end < count &&
		       (double)(stall_end(list[end].stall) - list[first].stall->start) < reach)
			end++;
		r = set_paths(query, list + first, end - first);
	}
	return r;
}

int json_set_stalls(json_object *findings, const struct query *query, const struct answer *answer,
		    const struct report *all, const struct timeline_facts *timeline)
{
	struct chosen_stalls chosen = {.array = json_object_new_array()};
	int r;

	choose_from(&chosen,
		    answer->verdict.kind == VERDICT_UNKNOWN
			    ? &report_digest(answer->report)->doubtful
			    : &answer->stalls,
		    answer->chose_victim ? MAX_OF_VICTIM : MAX_STALLS, timeline);
	choose_from(&chosen, &report_digest(all)->notable, MAX_STALLS, timeline);
	r = set_all_paths(query, &chosen, timeline);
	json_set(findings, "stalls", chosen.array);
	while (chosen.count > 0)
		json_object_put(chosen.list[--chosen.count].object);
	return r;
}
