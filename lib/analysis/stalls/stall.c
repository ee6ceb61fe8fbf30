/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/stall.h"

#include <stdio.h>

#include "base/units.h"

const char *const stall_kind_names[N_STALL_KINDS] = {
	[STALL_WAITING] = "waiting",
	[STALL_BLOCKED] = "blocked",
	[STALL_BUSY] = "busy",
};

struct stall stall_copy(const struct stall *stall)
{
	thread_info_ref(stall->thread);
	thread_info_ref(stall->root.thread);
	thread_info_ref(stall->culprit.thread);
	thread_info_ref(stall->caller);
	cgroup_info_ref(stall->quota);
	stack_ref(stall->code.stack);
	stack_ref(stall->root.code.stack);
	stack_ref(stall->root.release.stack);
	return *stall;
}

void stall_done(struct stall *stall)
{
	thread_info_unref(stall->thread);
	thread_info_unref(stall->root.thread);
	thread_info_unref(stall->culprit.thread);
	thread_info_unref(stall->caller);
	cgroup_info_unref(stall->quota);
	stack_unref(stall->code.stack);
	stack_unref(stall->root.code.stack);
	stack_unref(stall->root.release.stack);
	*stall = (struct stall){};
}

void stall_totals_add(struct stall_totals *totals, const struct stall *stall)
{
	totals->held[stall->kind] += stall->held - stall->told;
	if (stall->kind != STALL_BLOCKED)
		return;
	totals->blocked[stall->reason] += stall->held - stall->told;
	totals->sleeps[stall->reason] += stall->count - stall->count_told;
}

void stall_totals_merge(struct stall_totals *totals, const struct stall_totals *other)
{
	for (size_t i = 0; i < N_STALL_KINDS; i++)
		totals->held[i] += other->held[i];
	for (size_t i = 0; i < N_REASONS; i++) {
		totals->blocked[i] += other->blocked[i];
		totals->sleeps[i] += other->sleeps[i];
	}
}

void stall_totals_raise(struct stall_totals *totals, const struct stall_totals *other)
{
	for (size_t i = 0; i < N_STALL_KINDS; i++)
		totals->held[i] = MAX(totals->held[i], other->held[i]);
	for (size_t i = 0; i < N_REASONS; i++)
		if (other->blocked[i] > totals->blocked[i]) {
			totals->blocked[i] = other->blocked[i];
			totals->sleeps[i] = other->sleeps[i];
		}
}

const char *stall_reason_name(const struct stall *stall)
{
	return stall->kind == STALL_WAITING   ? cause_names[stall->cause]
	       : stall->kind == STALL_BLOCKED ? reason_names[stall->reason]
					      : NULL;
}

struct holder stall_culprit(const struct stall *stall)
{
	if (stall->kind == STALL_BLOCKED)
		return (struct holder){stall->root.thread, .ns = stall->root.ns};
	return stall->cause == CAUSE_THROTTLED || stall->cause == CAUSE_IDLE ? (struct holder){}
									     : stall->culprit;
}

const char *stall_others_suffix(const struct stall *stall)
{
	uint64_t ns = stall_culprit(stall).ns;

	return stall->kind == STALL_WAITING && ns > 0 && ns < stall->held / 2 ? " and others" : "";
}

struct label stall_label(const struct stall *stall)
{
	static const char *const verbs[N_STALL_KINDS] = {[STALL_WAITING] = "waited",
							 [STALL_BLOCKED] = "was blocked for",
							 [STALL_BUSY] = "was busy for"};
	const struct holder culprit = stall_culprit(stall);
	const char *reason = stall_reason_name(stall);
	struct label label;

	snprintf(label.text, sizeof(label.text), "%.200s %s %s%.16s%s%s%s%s%.200s%s",
		 holder_in_cgroup_label(&(struct holder){stall->thread}).text, verbs[stall->kind],
		 stall->partial ? "over " : "", format_duration(stall->held).text,
		 reason ? " (" : "", reason ?: "", reason ? ")" : "", culprit.ns ? " behind " : "",
		 culprit.ns ? holder_in_cgroup_label(&culprit).text : "",
		 stall_others_suffix(stall));
	return label;
}
