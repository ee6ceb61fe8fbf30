/* SPDX-License-Identifier: MIT */

#include "analysis/contents.h"

#include <errno.h>

struct start_time {
	uint32_t tid;
	bool seen;
	uint64_t time;
};

struct contents *contents_new(void)
{
	struct contents *contents = calloc(1, sizeof(*contents));

	if (contents)
		contents->start_times = ID_TABLE(struct start_time);
	return contents;
}

void contents_free(struct contents *contents)
{
	if (!contents)
		return;
	json_object_put(contents->header);
	topology_unref(contents->topology);
	id_table_clear(&contents->start_times);
	free(contents);
}

static int add_thread(struct contents *contents, const struct thread_identity *id)
{
	struct start_time *known = id_table_ensure(&contents->start_times, id->tid);

	if (!known)
		return -ENOMEM;
	contents->threads += !known->seen || (known->time != id->start_time && known->time != 0);
	known->seen = true;
	known->time = id->start_time;
	return 0;
}

static void add_gap(struct contents *contents, const struct event *event, uint64_t start,
		    uint64_t lost)
{
	if (event->cpu != ALL_CPUS)
		contents->lost_on_cpu[event->cpu] += lost;
	if (contents->n_gaps < MAX_LISTED_GAPS)
		contents->gaps[contents->n_gaps] = (struct gap){
			MIN(start, event->time), event->time, lost, event->cpu, event->reason};
	contents->n_gaps++;
}

static void add_file(struct contents *contents, const struct event *begin)
{
	struct boot_id boot = header_boot_id(begin->header);
	struct event seam = {.time = begin->time, .cpu = ALL_CPUS, .reason = LOSS_UNRECORDED};

	if (!contents->header) {
		contents->header = json_object_get(begin->header);
		contents->start = begin->time;
	} else if (!boot_id_equal(&boot, &contents->boot)) {
		seam.reason = LOSS_REBOOT;
		seam.time = contents->end;
		add_gap(contents, &seam, contents->end, 0);
	} else if (begin->time > contents->end) {
		add_gap(contents, &seam, contents->end, 0);
	}
	contents->boot = boot;
}

static int add_event(struct contents *contents, const struct event *event)
{
	uint64_t *gap_start = &contents->gap_start[MIN(event->cpu, MAX_CPUS)];

	if (event->kind == EVENT_FILE_BEGIN)
		add_file(contents, event);
	else
		contents->duration += event->time - contents->end;
	contents->end = event->time;

	if (event->kind == EVENT_THREAD)
		return add_thread(contents, &event->thread->id);
	if (event->kind == EVENT_TOPOLOGY)
		return topology_accumulate(&contents->topology, event->topology);
	if (event->kind == EVENT_CLOCK && !contents->wall_start)
		contents->wall_start = event->wall_time - (event->time - contents->start);
	else if (event->kind == EVENT_GAP)
		*gap_start = event->time;
	else if (event->kind == EVENT_GAP_END || event->kind == EVENT_LOSS)
		add_gap(contents, event, event->kind == EVENT_LOSS ? event->loss.since : *gap_start,
			event_lost(event));
	return 0;
}

int contents_add(void *userdata, const struct event *events, size_t count)
{
	struct contents *contents = userdata;
	int r = 0;

	event_counts_add(&contents->counts, events, count);
	for (size_t i = 0; i < count && r >= 0; i++)
		r = add_event(contents, &events[i]);
	return r;
}
