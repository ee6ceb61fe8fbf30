/* SPDX-License-Identifier: MIT */

#include "daemon/capture/drain.h"

#define CHUNK_RECORDS 256

static size_t take_records(struct drain *drain, uint64_t before)
{
	struct merged_record records[CHUNK_RECORDS];
	size_t count, total = 0;

	do {
		count = merge_take(&drain->merge, before, records, CHUNK_RECORDS);
		tracker_take_records(drain->tracker, records, count);
		total += count;
	} while (count == CHUNK_RECORDS);
	return total;
}

static size_t take_with_side(struct drain *drain, uint64_t before)
{
	const struct side_source *side = drain->side;
	size_t count = 0;
	uint64_t time;

	while (side && (time = side->next_time(side->userdata)) < before) {
		count += take_records(drain, time) + 1;
		side->take_next(side->userdata, tracker_output(drain->tracker));
		tracker_flush_if_full(drain->tracker);
	}
	return count + take_records(drain, before);
}

static size_t run_pass(struct drain *drain, uint64_t before)
{
	const struct note *note;
	size_t count = 0;

	merge_begin(&drain->merge, tracker_output(drain->tracker)->time);
	while ((note = note_queue_take(&drain->notes, before))) {
		count += take_with_side(drain, note->time) + 1;
		tracker_take_note(drain->tracker, note);
	}
	count += take_with_side(drain, before);
	merge_end(&drain->merge);
	note_queue_compact(&drain->notes);
	repair_advance(tracker_output(drain->tracker), before);
	return count;
}

/* A CPU ends its gap with its next record. If it has gone quiet instead, that is done for it. */
static void end_gap_of_quiet_cpu(struct drain *drain, const struct ring *ring, bool settle)
{
	const volatile struct cpu_control *control = ring->control;
	const __u64 totals[] = {control->lost[LOST_EVENTS], control->lost[LOST_SWITCHES]};
	struct merged_record ending[N_LOST_COUNTERS + 1];

	if (likely(!tracker_owes_gap(drain->tracker, ring->cpu, totals)))
		return;

	for (unsigned counter = 0; counter < N_LOST_COUNTERS; counter++)
		ending[counter] =
			(struct merged_record){.cpu = ring->cpu,
					       .body = lost_body(counter, totals[counter]),
					       .tag = record_tag(RECORD_LOST, 0)};
	ending[N_LOST_COUNTERS] = (struct merged_record){
		.cpu = ring->cpu,
		.body = record_body(0, control->current, 0, 0),
		.tag = record_tag(RECORD_RESUME, control->current_priority),
	};

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (control->head == ring->next &&
	    control->last_loss_time <= tracker_output(drain->tracker)->time)
		tracker_take_records(drain->tracker, ending, ELEMENTS(ending));
	else if (settle)
		tracker_settle_gap(drain->tracker, ring->cpu, totals);
}

size_t drain_until(struct drain *drain, uint64_t time, bool settle)
{
	size_t count = 0;

	while (tracker_output(drain->tracker)->time < time)
		count += run_pass(drain,
				  MIN(time, tracker_output(drain->tracker)->time + MERGE_MAX_SPAN));
	for (size_t i = 0; i < drain->merge.n_rings; i++)
		end_gap_of_quiet_cpu(drain, &drain->merge.rings[i], settle);
	return count;
}

void drain_discard(struct drain *drain)
{
	note_queue_clear(&drain->notes);
	merge_skip(&drain->merge);
}

void drain_done(struct drain *drain)
{
	note_queue_clear(&drain->notes);
	merge_done(&drain->merge);
}
