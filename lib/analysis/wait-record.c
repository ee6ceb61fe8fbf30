/* SPDX-License-Identifier: MIT */

#include "analysis/wait-record.h"

#include <string.h>

void wait_record_init(struct wait_record *record, const struct wait *wait)
{
	uint64_t offset = wait->overview->wall_offset;
	struct culprit culprits[MAX_CULPRITS];
	size_t n_culprits = wait->actor->wants_culprits ? wait_culprits(wait, culprits) : 0;

	*record = (struct wait_record){
		.thread = thread_info_ref(wait->actor->info),
		.waker = wait->waker ? thread_info_ref(wait->waker->info) : NULL,
		.quota = wait->quota ? cgroup_info_ref(wait->quota) : NULL,
		.start = wait->start,
		.wall_start = offset ? wait->start + offset : 0,
		.length = wait->length,
		.idle_elsewhere = wait->idle_elsewhere,
		.cpu = wait->cpu,
		.partial = wait->partial,
		.preempted = wait->preempted,
		.waker_kind = wait->waker_kind,
		.n_culprits = n_culprits,
	};
	memcpy(record->causes, wait->causes, sizeof(wait->causes));
	for (size_t i = 0; i < n_culprits; i++) {
		const struct actor *actor = culprits[i].actor;

		record->culprits[i] = (struct holder){
			actor->info ? thread_info_ref(actor->info) : NULL, actor->interrupt,
			actor->soft, actor->realtime, .ns = culprits[i].ns};
	}
}

struct wait_record wait_record_copy(const struct wait_record *record)
{
	thread_info_ref(record->thread);
	thread_info_ref(record->waker);
	cgroup_info_ref(record->quota);
	for (size_t i = 0; i < record->n_culprits; i++)
		thread_info_ref(record->culprits[i].thread);
	return *record;
}

void wait_record_done(struct wait_record *record)
{
	thread_info_unref(record->thread);
	thread_info_unref(record->waker);
	cgroup_info_unref(record->quota);
	for (size_t i = 0; i < record->n_culprits; i++)
		thread_info_unref(record->culprits[i].thread);
	*record = (struct wait_record){};
}

static enum cause cause_of(const struct holder *holder, const struct thread_info *victim)
{
	const struct cgroup_info *theirs, *ours = victim->id.cgroup;

	if (!holder->thread)
		return CAUSE_IRQ;
	if (holder->thread->id.kernel)
		return CAUSE_KERNEL;
	theirs = holder->thread->id.cgroup;
	if (!theirs || !ours)
		return CAUSE_UNKNOWN;
	return strcmp(theirs->path, ours->path) == 0 ? CAUSE_OWN : CAUSE_NEIGHBOUR;
}

const struct holder *wait_record_culprit(const struct wait_record *record)
{
	enum cause cause = main_cause(record->causes);

	if (cause == CAUSE_THROTTLED || cause == CAUSE_IDLE || record->n_culprits == 0)
		return NULL;
	for (size_t i = 0; i < record->n_culprits; i++)
		if (cause_of(&record->culprits[i], record->thread) == cause)
			return &record->culprits[i];
	return &record->culprits[0];
}
