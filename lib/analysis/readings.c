/* SPDX-License-Identifier: MIT */

/* What is seen of threads and CPUs between switches. None of it changes the schedule. */

#include "analysis/engine.h"

void take_stack(struct analysis *analysis, const struct event *event)
{
	const struct thread *thread = find_thread(analysis, event->stack.tid);

	if (event->stack.moment == STACK_ASLEEP)
		analysis->overview.stacks_skipped += event->stack.detail;
	if (thread && thread->state == TIME_RUN)
		NOTIFY(analysis, thread->actor, on_stack, event);
}

/* The kernel notices at the tick that was held up, and so within the run that was. */
void take_steal(struct analysis *analysis, const struct event *event)
{
	struct cpu *cpu = &analysis->cpus[event->cpu];
	uint64_t since = MAX(cpu->since, cpu->last_steal);

	analysis->overview.stolen = add_times_up(analysis->overview.stolen, event->stolen);
	cpu->last_steal = analysis->time;
	if (cpu->thread && since < analysis->time)
		NOTIFY(analysis, cpu->thread, on_steal, analysis->time,
		       MIN(event->stolen, analysis->time - since));
}

void take_frequency(struct analysis *analysis, const struct event *event)
{
	const struct actor *thread = analysis->cpus[event->cpu].thread;

	analysis->overview.top_khz = MAX(analysis->overview.top_khz, event->khz);
	if (thread)
		NOTIFY(analysis, thread, on_frequency, event->khz);
}
