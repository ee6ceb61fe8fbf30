/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "base/json.h"

#define MAX_CPUS 8192
#define TOPOLOGY_UNKNOWN (-1)

struct cpu_place {
	int32_t cpu;
	int32_t socket, numa_node, die, core;
	int32_t thread; /* its position among the core's hardware threads */
	int32_t llc;    /* the lowest CPU that shares its last-level cache */
};

static inline bool cpus_share_core(const struct cpu_place *a, const struct cpu_place *b)
{
	return a == b || (a->core != TOPOLOGY_UNKNOWN && a->core == b->core && a->die == b->die &&
			  a->socket == b->socket);
}

/* The CPUs that are online, by rising number. It does not change once it is shared. */
struct topology {
	atomic_uint references;
	char architecture[68], vendor[68], model_name[128];
	int32_t family, model, stepping;
	size_t n_cpus;
	struct cpu_place cpus[];
};

/* Has room for capacity CPUs and holds none. Returns a reference, or NULL. */
struct topology *topology_new(size_t capacity);
struct topology *topology_ref(struct topology *topology);
/* Accepts NULL. */
void topology_unref(struct topology *topology);
DEFINE_CLEANUP(struct topology *, topology_unref)

/* a may be NULL. */
bool topology_same_cpus(const struct topology *a, const struct topology *b);
/* Makes *all, which may be NULL, hold later's CPUs too, as later has them. */
int topology_accumulate(struct topology **all, struct topology *later);

/* The caller puts the result. What is unknown is null. */
json_object *topology_to_json(const struct topology *topology);
int topology_from_json(const json_object *json, struct topology **ret);
