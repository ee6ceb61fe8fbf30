/* SPDX-License-Identifier: MIT */

#include "client/output/html/heat.h"

#define FIRST_BIN_LENGTH 1000

struct heat_row {
	uint64_t since; /* its last switch */
	uint64_t busy[HEAT_BINS];
};

static void reach(struct heat *heat, uint64_t time)
{
	for (; (time - heat->start) / heat->bin_length >= HEAT_BINS; heat->bin_length *= 2)
		for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
			for (size_t i = 0; heat->rows[cpu] && i < HEAT_BINS; i++) {
				uint64_t *busy = heat->rows[cpu]->busy;

				busy[i] = 2 * i < HEAT_BINS ? busy[2 * i] + busy[2 * i + 1] : 0;
			}
}

static int ensure_row(struct heat *heat, uint16_t cpu)
{
	if (!heat->rows[cpu])
		heat->rows[cpu] = calloc(1, sizeof(struct heat_row));
	return heat->rows[cpu] ? 0 : -ENOMEM;
}

static int add_switch(struct heat *heat, const struct event *event, bool was_busy)
{
	uint64_t end = event->time - heat->start;
	struct heat_row *row;

	if (ensure_row(heat, event->cpu) < 0)
		return -ENOMEM;
	row = heat->rows[event->cpu];
	reach(heat, event->time);
	for (uint64_t at = row->since, part; was_busy && at < end; at += part) {
		part = MIN(end - at, heat->bin_length - at % heat->bin_length);
		row->busy[at / heat->bin_length] += part;
	}
	row->since = end;
	return 0;
}

int heat_add(struct heat *heat, const struct event *event, const struct sched_state *state)
{
	int r = 0;

	if (event->kind == EVENT_FILE_BEGIN) {
		heat->start = event->time;
		heat->bin_length = FIRST_BIN_LENGTH;
	} else if (event->kind == EVENT_SWITCH) {
		r = add_switch(heat, event, state->cpus[event->cpu].current != 0);
	} else if (event->kind == EVENT_TOPOLOGY) {
		r = topology_accumulate(&heat->topology, event->topology);
		for (size_t i = 0; i < event->topology->n_cpus && r >= 0; i++)
			r = ensure_row(heat, event->topology->cpus[i].cpu);
	}
	return r;
}

json_object *heat_to_json(struct heat *heat, uint64_t end)
{
	json_object *object = json_object_new_object(), *rows = json_object_new_array();
	uint64_t length = end - heat->start;

	reach(heat, end);
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		json_object *row, *busy;

		if (!heat->rows[cpu])
			continue;
		row = json_object_new_object();
		busy = json_object_new_array();
		for (uint64_t i = 0, at = 0; at < length && i < HEAT_BINS;
		     i++, at += heat->bin_length)
			json_append(busy,
				    json_object_new_uint64(100 * heat->rows[cpu]->busy[i] /
							   MIN(heat->bin_length, length - at)));
		json_set_number(row, "cpu", cpu);
		json_set(row, "busy", busy);
		json_append(rows, row);
	}
	json_set_number(object, "bin_ns", heat->bin_length);
	json_set(object, "rows", rows);
	json_set(object, "topology", heat->topology ? topology_to_json(heat->topology) : NULL);
	return object;
}

void heat_done(struct heat *heat)
{
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		free(heat->rows[cpu]);
	topology_unref(heat->topology);
}
