/* SPDX-License-Identifier: MIT */

#include "analysis/tally.h"

#include <string.h>

const char *const cause_names[N_CAUSES] = {
	[CAUSE_THROTTLED] = "throttled", [CAUSE_IRQ] = "irq",         [CAUSE_IDLE] = "idle",
	[CAUSE_KERNEL] = "kernel",       [CAUSE_UNKNOWN] = "unknown", [CAUSE_OWN] = "own",
	[CAUSE_NEIGHBOUR] = "neighbour",
};

const char *const distance_names[N_DISTANCES] = {
	[WITHIN_CORE] = "within_core",  [WITHIN_CACHE] = "within_cache",
	[WITHIN_NODE] = "within_node",  [ACROSS_NODES] = "across_nodes",
	[DISTANCE_UNKNOWN] = "unknown",
};

int tally_merge(struct tally *tally, const struct tally *other)
{
	for (size_t i = 0; i < N_TIME_KINDS; i++)
		tally->time[i] = add_times_up(tally->time[i], other->time[i]);
	for (size_t i = 0; i < N_CAUSES; i++)
		tally->causes[i] += other->causes[i];
	for (size_t i = 0; i < N_REASONS; i++)
		tally->reasons[i] = add_times_up(tally->reasons[i], other->reasons[i]);
	for (size_t i = 0; i < N_DISTANCES; i++)
		tally->migrations[i] += other->migrations[i];
	tally->switches += other->switches;
	tally->wakeups += other->wakeups;
	tally->idle_elsewhere += other->idle_elsewhere;
	tally->partial_waits += other->partial_waits;
	tally->longest_partial = MAX(tally->longest_partial, other->longest_partial);
	return histogram_merge(&tally->waits, &other->waits);
}

void tally_done(struct tally *tally)
{
	histogram_done(&tally->waits);
	*tally = (struct tally){};
}

uint64_t tally_migrations(const struct tally *tally)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < N_DISTANCES; i++)
		sum += tally->migrations[i];
	return sum;
}

void quota_vote(struct cgroup_info **leader, uint64_t *lead, struct cgroup_info *quota, uint64_t ns)
{
	if (*leader && quota ? strcmp((*leader)->path, quota->path) == 0 : *leader == quota) {
		cgroup_learn_names(leader, quota);
		*lead += ns;
	} else if (*lead >= ns) {
		*lead -= ns;
	} else {
		cgroup_info_unref(*leader);
		*leader = cgroup_info_ref(quota);
		*lead = ns - *lead;
	}
}

static size_t largest_of(const uint64_t *values, size_t count)
{
	size_t largest = 0;

	for (size_t i = 1; i < count; i++)
		if (values[i] > values[largest])
			largest = i;
	return largest;
}

enum cause main_cause(const uint64_t causes[static N_CAUSES])
{
	return largest_of(causes, N_CAUSES);
}

enum sleep_reason main_reason(const uint64_t reasons[static N_REASONS])
{
	return largest_of(reasons, N_REASONS);
}
