/* SPDX-License-Identifier: MIT */

#include "model/topology.h"

#include <errno.h>
#include <string.h>

struct topology *topology_new(size_t capacity)
{
	struct topology *topology =
		calloc(1, sizeof(*topology) + capacity * sizeof(topology->cpus[0]));

	if (!topology)
		return NULL;
	atomic_init(&topology->references, 1);
	topology->family = topology->model = topology->stepping = TOPOLOGY_UNKNOWN;
	return topology;
}

struct topology *topology_ref(struct topology *topology)
{
	atomic_fetch_add(&topology->references, 1);
	return topology;
}

void topology_unref(struct topology *topology)
{
	if (topology && atomic_fetch_sub(&topology->references, 1) == 1)
		free(topology);
}

static struct topology *topology_merge(const struct topology *earlier, const struct topology *later)
{
	struct topology *merged = topology_new(earlier->n_cpus + later->n_cpus);
	size_t i = 0;

	if (!merged)
		return NULL;
	memcpy(merged, later, sizeof(*merged));
	atomic_init(&merged->references, 1);
	merged->n_cpus = 0;

	for (size_t j = 0; j < later->n_cpus; j++) {
		for (; i < earlier->n_cpus && earlier->cpus[i].cpu <= later->cpus[j].cpu; i++)
			if (earlier->cpus[i].cpu < later->cpus[j].cpu)
				merged->cpus[merged->n_cpus++] = earlier->cpus[i];
		merged->cpus[merged->n_cpus++] = later->cpus[j];
	}
	for (; i < earlier->n_cpus; i++)
		merged->cpus[merged->n_cpus++] = earlier->cpus[i];
	return merged;
}

static void set_id(json_object *object, const char *key, int32_t id)
{
	json_set(object, key, id == TOPOLOGY_UNKNOWN ? NULL : json_object_new_int(id));
}

static int32_t get_id(const json_object *object, const char *key)
{
	json_object *id = json_get(object, key, json_type_int);

	return id ? json_object_get_int(id) : TOPOLOGY_UNKNOWN;
}

static void set_name(json_object *object, const char *key, const char *name)
{
	json_set_text(object, key, *name ? name : NULL);
}

static void get_name(const json_object *object, const char *key, char *name, size_t size)
{
	snprintf(name, size, "%s", json_get_text(object, key) ?: "");
}

json_object *topology_to_json(const struct topology *topology)
{
	json_object *json = json_object_new_object(), *cpus = json_object_new_array();

	set_name(json, "architecture", topology->architecture);
	set_name(json, "vendor", topology->vendor);
	set_name(json, "model_name", topology->model_name);
	set_id(json, "family", topology->family);
	set_id(json, "model", topology->model);
	set_id(json, "stepping", topology->stepping);
	for (size_t i = 0; i < topology->n_cpus; i++) {
		const struct cpu_place *place = &topology->cpus[i];
		json_object *cpu = json_object_new_object();

		set_id(cpu, "cpu", place->cpu);
		set_id(cpu, "socket", place->socket);
		set_id(cpu, "numa_node", place->numa_node);
		set_id(cpu, "die", place->die);
		set_id(cpu, "core", place->core);
		set_id(cpu, "thread", place->thread);
		set_id(cpu, "llc", place->llc);
		json_append(cpus, cpu);
	}
	json_set(json, "cpus", cpus);
	return json;
}

int topology_from_json(const json_object *json, struct topology **ret)
{
	CLEANUP(topology_unref) struct topology *topology = NULL;
	json_object *cpus = json_get(json, "cpus", json_type_array);
	int32_t previous = -1;

	if (!cpus || json_length(cpus) > MAX_CPUS)
		return ERROR_CORRUPT;
	topology = topology_new(json_length(cpus));
	if (!topology)
		return -ENOMEM;

	get_name(json, "architecture", topology->architecture, sizeof(topology->architecture));
	get_name(json, "vendor", topology->vendor, sizeof(topology->vendor));
	get_name(json, "model_name", topology->model_name, sizeof(topology->model_name));
	topology->family = get_id(json, "family");
	topology->model = get_id(json, "model");
	topology->stepping = get_id(json, "stepping");

	for (size_t i = 0; i < json_length(cpus); i++) {
		const json_object *cpu = json_object_array_get_idx(cpus, i);
		struct cpu_place place = {
			.cpu = get_id(cpu, "cpu"),
			.socket = get_id(cpu, "socket"),
			.numa_node = get_id(cpu, "numa_node"),
			.die = get_id(cpu, "die"),
			.core = get_id(cpu, "core"),
			.thread = get_id(cpu, "thread"),
			.llc = get_id(cpu, "llc"),
		};

		if (place.cpu <= previous || place.cpu >= MAX_CPUS)
			return ERROR_CORRUPT;
		previous = place.cpu;
		topology->cpus[topology->n_cpus++] = place;
	}
	*ret = TAKE(topology);
	return 0;
}

bool topology_same_cpus(const struct topology *a, const struct topology *b)
{
	return a && a->n_cpus == b->n_cpus &&
	       memcmp(a->cpus, b->cpus, b->n_cpus * sizeof(b->cpus[0])) == 0;
}

int topology_accumulate(struct topology **all, struct topology *later)
{
	struct topology *merged = *all ? topology_merge(*all, later) : topology_ref(later);

	if (!merged)
		return -ENOMEM;
	topology_unref(*all);
	*all = merged;
	return 0;
}
