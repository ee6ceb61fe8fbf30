/* SPDX-License-Identifier: MIT */

#include "events/summary.h"

#include <errno.h>

struct start_time {
	uint32_t tid;
	bool seen;
	uint64_t time;
};

struct summary *summary_new(void)
{
	struct summary *summary = calloc(1, sizeof(*summary));

	if (summary)
		summary->start_times = ID_TABLE(struct start_time);
	return summary;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	json_object_put(summary->header);
	topology_unref(summary->topology);
	id_table_clear(&summary->start_times);
	free(summary);
}

static int add_thread(struct summary *summary, const struct thread_identity *id)
{
	struct start_time *known = id_table_ensure(&summary->start_times, id->tid);

	if (!known)
		return -ENOMEM;
	summary->threads += !known->seen || (known->time != id->start_time && known->time != 0);
	known->seen = true;
	known->time = id->start_time;
	return 0;
}

static void add_gap(struct summary *summary, const struct event *event, uint64_t start,
		    uint64_t lost)
{
	if (event->cpu != ALL_CPUS)
		summary->lost_on_cpu[event->cpu] += lost;
	if (summary->n_gaps < MAX_LISTED_GAPS)
		summary->gaps[summary->n_gaps] = (struct gap){MIN(start, event->time), event->time,
							      lost, event->cpu, event->reason};
	summary->n_gaps++;
}

static void add_file(struct summary *summary, const struct event *begin)
{
	struct boot_id boot = header_boot_id(begin->header);
	struct event seam = {.time = begin->time, .cpu = ALL_CPUS, .reason = LOSS_UNRECORDED};

	if (!summary->header) {
		summary->header = json_object_get(begin->header);
		summary->start = begin->time;
	} else if (!boot_id_equal(&boot, &summary->boot)) {
		seam.reason = LOSS_REBOOT;
		seam.time = summary->end;
		add_gap(summary, &seam, summary->end, 0);
	} else if (begin->time > summary->end) {
		add_gap(summary, &seam, summary->end, 0);
	}
	summary->boot = boot;
}

static int add_event(struct summary *summary, const struct event *event)
{
	uint64_t *gap_start = &summary->gap_start[MIN(event->cpu, MAX_CPUS)];

	if (event->type == EVENT_FILE_BEGIN)
		add_file(summary, event);
	else
		summary->duration += event->time - summary->end;
	summary->end = event->time;

	switch (event->type) {
	case EVENT_THREAD:
		return add_thread(summary, &event->thread->id);
	case EVENT_TOPOLOGY:
		return topology_accumulate(&summary->topology, event->topology);
	case EVENT_CLOCK:
		if (!summary->wall_start)
			summary->wall_start = event->wall_time - (event->time - summary->start);
		return 0;
	case EVENT_GAP:
		*gap_start = event->time;
		return 0;
	case EVENT_GAP_END:
		add_gap(summary, event, *gap_start, event->gap_end.lost);
		return 0;
	case EVENT_LOSS:
		add_gap(summary, event, event->loss.since, event->loss.lost);
		return 0;
	default:
		return 0;
	}
}

int summary_add(void *userdata, const struct event *events, size_t count)
{
	struct summary *summary = userdata;
	int r = 0;

	event_counts_add(&summary->counts, events, count);
	for (size_t i = 0; i < count && r >= 0; i++)
		r = add_event(summary, &events[i]);
	return r;
}
