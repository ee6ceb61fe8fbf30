/* SPDX-License-Identifier: MIT */

#include "daemon/capture/machine.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/io.h"

#define CPU_DIRECTORY "%s/sys/devices/system/cpu"
#define LIST_SIZE (MAX_CPUS * 3) /* every other CPU, with commas */

int machine_read_cpus(const char *root, const char *which, struct cpu_mask *ret)
{
	char list[LIST_SIZE];
	int r = read_attribute(list, sizeof(list), CPU_DIRECTORY "/%s", root, which);

	return r < 0 ? r : cpu_mask_parse(list, ret);
}

/* The number that the attribute starts with. */
static int32_t read_number(const char *root, unsigned cpu, const char *name)
{
	char text[16];

	if (read_attribute(text, sizeof(text), CPU_DIRECTORY "/cpu%u/%s", root, cpu, name) < 0 ||
	    !isdigit(text[0]))
		return TOPOLOGY_UNKNOWN;
	return (int32_t)strtol(text, NULL, 10);
}

static int32_t read_thread(const char *root, unsigned cpu)
{
	struct cpu_mask siblings;
	char name[64];

	snprintf(name, sizeof(name), "cpu%u/topology/thread_siblings_list", cpu);
	if (machine_read_cpus(root, name, &siblings) < 0)
		return TOPOLOGY_UNKNOWN;
	return cpu_mask_position(&siblings, cpu);
}

static int32_t read_numa_node(const char *root, unsigned cpu)
{
	int32_t node = TOPOLOGY_UNKNOWN;
	char pattern[PATH_MAX];
	glob_t found = {};

	snprintf(pattern, sizeof(pattern), CPU_DIRECTORY "/cpu%u/node[0-9]*", root, cpu);
	if (glob(pattern, 0, NULL, &found) == 0)
		node = (int32_t)strtol(strrchr(found.gl_pathv[0], '/') + strlen("/node"), NULL, 10);
	globfree(&found);
	return node;
}

static int32_t read_last_level_cache(const char *root, unsigned cpu)
{
	int32_t highest = 0, first_sharer = TOPOLOGY_UNKNOWN;
	char name[64];

	for (unsigned index = 0;; index++) {
		int32_t level;

		snprintf(name, sizeof(name), "cache/index%u/level", index);
		level = read_number(root, cpu, name);
		if (level == TOPOLOGY_UNKNOWN)
			return first_sharer;
		if (level > highest) {
			highest = level;
			snprintf(name, sizeof(name), "cache/index%u/shared_cpu_list", index);
			first_sharer = read_number(root, cpu, name);
		}
	}
}

static bool is_key(const char *line, const char *key)
{
	size_t length = strlen(key);

	return strncmp(line, key, length) == 0 &&
	       line[length + strspn(line + length, " \t")] == ':';
}

/* The first processor speaks for all. Each pair of keys is x86-64's, then arm64's. */
static void read_processor(const char *root, struct topology *topology)
{
	char text[4096], *rest = text, *line;

	if (read_attribute(text, sizeof(text), "%s/proc/cpuinfo", root) < 0)
		return;
	while ((line = strsep(&rest, "\n")) && *line) {
		const char *value = strstr(line, ": ");

		if (!value)
			continue;
		value += 2;
		if (is_key(line, "vendor_id") || is_key(line, "CPU implementer"))
			snprintf(topology->vendor, sizeof(topology->vendor), "%s", value);
		else if (is_key(line, "model name"))
			snprintf(topology->model_name, sizeof(topology->model_name), "%s", value);
		else if (!isdigit(*value))
			continue;
		else if (is_key(line, "cpu family") || is_key(line, "CPU architecture"))
			topology->family = (int32_t)strtol(value, NULL, 0);
		else if (is_key(line, "model") || is_key(line, "CPU part"))
			topology->model = (int32_t)strtol(value, NULL, 0);
		else if (is_key(line, "stepping") || is_key(line, "CPU revision"))
			topology->stepping = (int32_t)strtol(value, NULL, 0);
	}
}

static int32_t read_first_sibling(const char *root, unsigned cpu)
{
	return read_number(root, cpu, "topology/thread_siblings_list");
}

static bool core_ids_agree_with_siblings(const char *root, const struct topology *topology)
{
	const struct cpu_place *end = topology->cpus + topology->n_cpus, *first;

	for (const struct cpu_place *place = topology->cpus; place < end; place++) {
		int32_t sibling = read_first_sibling(root, place->cpu);

		for (first = topology->cpus; !cpus_share_core(first, place);)
			first++;
		if (sibling != TOPOLOGY_UNKNOWN &&
		    sibling != read_first_sibling(root, first->cpu) &&
		    first->thread != TOPOLOGY_UNKNOWN)
			return false;
	}
	return true;
}

/* On some arm64 machines core_id starts again in each cluster. */
static void mend_core_ids(const char *root, struct topology *topology)
{
	if (core_ids_agree_with_siblings(root, topology))
		return;
	for (struct cpu_place *at = topology->cpus; at < topology->cpus + topology->n_cpus; at++)
		at->core = read_first_sibling(root, at->cpu);
}

int machine_read_topology(const char *root, const struct cpu_mask *cpus, struct topology **ret)
{
	struct topology *topology;
	struct utsname system;
	size_t count = 0;

	for (size_t i = 0; i < ELEMENTS(cpus->words); i++)
		count += __builtin_popcountll(cpus->words[i]);
	topology = topology_new(count);
	if (!topology)
		return -ENOMEM;

	uname(&system);
	snprintf(topology->architecture, sizeof(topology->architecture), "%s", system.machine);
	read_processor(root, topology);
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
		if (cpu_mask_has(cpus, cpu))
			topology->cpus[topology->n_cpus++] = (struct cpu_place){
				.cpu = (int32_t)cpu,
				.socket = read_number(root, cpu, "topology/physical_package_id"),
				.numa_node = read_numa_node(root, cpu),
				.die = read_number(root, cpu, "topology/die_id"),
				.core = read_number(root, cpu, "topology/core_id"),
				.thread = read_thread(root, cpu),
				.llc = read_last_level_cache(root, cpu),
			};
	mend_core_ids(root, topology);
	*ret = topology;
	return 0;
}
