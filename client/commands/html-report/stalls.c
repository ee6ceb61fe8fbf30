/* SPDX-License-Identifier: MIT */

#include "client/commands/html-report/stalls.h"

#include "base/log.h"
#include "client/commands/html-report/moment.h"
#include "client/commands/path/chain.h"
#include "client/output/findings-json.h"
#include "client/output/stall-rows.h"

#define MAX_STALLS 5
#define MAX_OF_VICTIM 3
#define MAX_PATH_EVENTS 10e6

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

/* Each has a reading that ends with it, as that of path does, so threads have their names of then.
 */
static int set_path(const struct query *query, const struct entry *entry)
{
	CLEANUP(json_object_put) json_object *rows = json_object_new_array();
	CLEANUP(timeline_free) struct timeline *timeline = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	const struct stall *stall = entry->stall;
	struct chain_rest rest = {};
	struct track *track;
	uint64_t start;
	int r;

	if (analysis_new(&analysis) < 0 || timeline_new(analysis, stall->start, &timeline) < 0)
		return log_no_memory();
	timeline_keep_sightings(timeline);
	r = query_analyse_until(query, analysis, stall_end(stall) + READ_BEYOND);
	analysis_stop(analysis);
	track = r >= 0 ? timeline_find(timeline, stall->thread->id.tid, stall->start) : NULL;
	if (!track)
		return r;
	start = MAX(stall->start, track->start);
	r = list_chain(timeline, track, start, CLAMP(stall_end(stall), start, track->end), 0,
		       add_path_row, rows, &rest);
	json_set(entry->object, "path", TAKE(rows));
	json_set_number(entry->object, "path_rest_ns", rest.ns);
	return r;
}

/* Summaries keep no paths, and that of a stall with too many events would take too much memory. */
static bool can_have_path(const struct stall *stall, const struct timeline_facts *timeline)
{
	return timeline->end && stall->wall_start >= timeline->wall_start &&
	       (double)stall->length * (double)event_counts_recorded(&timeline->counts) <=
		       (double)(timeline->end - timeline->start) * MAX_PATH_EVENTS;
}

int json_set_stalls(json_object *findings, const struct query *query, const struct answer *answer,
		    const struct report *all, const struct timeline_facts *timeline)
{
	struct chosen_stalls chosen = {.array = json_object_new_array()};
	int r = 0;

	choose_from(&chosen,
		    answer->verdict.kind == VERDICT_UNKNOWN
			    ? &report_digest(answer->report)->doubtful
			    : &answer->stalls,
		    answer->chose_victim ? MAX_OF_VICTIM : MAX_STALLS, timeline);
	choose_from(&chosen, &report_digest(all)->notable, MAX_STALLS, timeline);
	for (size_t i = 0; i < chosen.count && r >= 0; i++)
		if (can_have_path(chosen.list[i].stall, timeline))
			r = set_path(query, &chosen.list[i]);
	json_set(findings, "stalls", chosen.array);
	while (chosen.count > 0)
		json_object_put(chosen.list[--chosen.count].object);
	return r;
}
