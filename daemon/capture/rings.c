/* SPDX-License-Identifier: MIT */

#include "daemon/capture/rings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/units.h"

#define UPDATER_STACK_SIZE (256 * KIB)

struct mapping {
	struct ring_record *records;
	bool retired;
};

struct rings {
	struct probes *probes;
	struct merge *merge;
	uint32_t slots;
	struct mapping by_cpu[MAX_CPUS];
};

/* A change to the programs' table of rings. Without a ring, it is a removal. */
struct update {
	pthread_t thread;
	bool has_thread;
	int table_fd, ring_fd;
	uint32_t cpu;
	int result;
};

int rings_new(struct probes *probes, struct merge *merge, uint32_t slots, struct rings **ret)
{
	struct rings *rings = calloc(1, sizeof(*rings));

	if (!rings)
		return -ENOMEM;
	rings->probes = probes;
	rings->merge = merge;
	rings->slots = slots;
	*ret = rings;
	return 0;
}

static size_t ring_bytes(const struct rings *rings)
{
	return rings->slots * sizeof(struct ring_record);
}

static void release(struct rings *rings, uint16_t cpu)
{
	merge_remove_ring(rings->merge, cpu);
	munmap(rings->by_cpu[cpu].records, ring_bytes(rings));
	rings->by_cpu[cpu] = (struct mapping){};
}

void rings_release_retired(struct rings *rings)
{
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (rings->by_cpu[cpu].retired)
			release(rings, cpu);
}

void rings_free(struct rings *rings)
{
	if (!rings)
		return;
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (rings->by_cpu[cpu].records)
			release(rings, cpu);
	free(rings);
}

/* Returns the ring's file descriptor. */
static int create(struct rings *rings, const struct cpu_place *place)
{
	int node = place->numa_node == TOPOLOGY_UNKNOWN ? ANY_NUMA_NODE : place->numa_node;
	CLEANUP(close) int fd = probes_create_ring(rings->slots, node);
	void *records;
	int r;

	if (fd < 0)
		return fd;
	records = mmap(NULL, ring_bytes(rings), PROT_READ, MAP_SHARED, fd, 0);
	if (records == MAP_FAILED)
		return -errno;
	rings->by_cpu[place->cpu].records = records;
	r = merge_add_ring(rings->merge, place->cpu, records, rings->slots,
			   probes_control(rings->probes, place->cpu));
	return r < 0 ? r : TAKE_FD(fd);
}

static void *apply(void *userdata)
{
	struct update *update = userdata;

	if (update->ring_fd >= 0)
		update->result = bpf_map_update_elem(update->table_fd, &update->cpu,
						     &update->ring_fd, BPF_ANY);
	else
		update->result = bpf_map_delete_elem(update->table_fd, &update->cpu);
	return NULL;
}

/* Each update waits for a grace period. Side by side, hundreds of CPUs share one. */
static int apply_together(struct update *updates, size_t count)
{
	pthread_attr_t attributes;
	int r = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, UPDATER_STACK_SIZE);
	for (size_t i = 0; i < count; i++)
		updates[i].has_thread =
			pthread_create(&updates[i].thread, &attributes, apply, &updates[i]) == 0;
	pthread_attr_destroy(&attributes);

	for (size_t i = 0; i < count; i++) {
		if (updates[i].has_thread)
			pthread_join(updates[i].thread, NULL);
		else
			apply(&updates[i]);
		close_fd(updates[i].ring_fd);
		r = r ?: updates[i].result;
	}
	return r;
}

int rings_follow(struct rings *rings, const struct topology *topology)
{
	CLEANUP(free) struct update *updates = NULL;
	size_t count = 0, online = 0;
	int r = 0;

	updates = calloc(topology->n_cpus + rings->merge->n_rings, sizeof(*updates));
	if (!updates)
		return -ENOMEM;

	for (uint16_t cpu = 0; cpu < MAX_CPUS && r >= 0; cpu++) {
		struct update update = {.table_fd = probes_rings_fd(rings->probes), .cpu = cpu};
		bool wanted = online < topology->n_cpus && topology->cpus[online].cpu == cpu;
		struct mapping *mapping = &rings->by_cpu[cpu];

		online += wanted;
		if (wanted == (mapping->records != NULL))
			continue;
		if (wanted)
			r = create(rings, &topology->cpus[online - 1]);
		else
			mapping->retired = true;
		update.ring_fd = wanted ? r : -1;
		if (r >= 0)
			updates[count++] = update;
	}
	return apply_together(updates, count) ?: MIN(r, 0);
}
