/* SPDX-License-Identifier: MIT */

#include "export/export.h"

const struct file_format *const export_formats[] = {
	&perfetto_format,
	&chrome_format,
	&systrace_format,
	&schedviz_archive_format,
	&schedviz_collection_format,
	NULL,
};

const char *export_thread_name(const struct sched_state *state, uint32_t tid, uint16_t cpu)
{
	static char idle_names[2][16];
	static unsigned turn;
	const struct thread_slot *thread = sched_state_thread(state, tid);

	if (tid != 0)
		return thread ? thread->info->name : UNKNOWN_THREAD_NAME;
	turn = !turn;
	snprintf(idle_names[turn], sizeof(idle_names[turn]), "swapper/%u", cpu);
	return idle_names[turn];
}

uint32_t export_pid(const struct sched_state *state, uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(state, tid);

	return thread ? thread->info->id.pid : tid;
}

uint16_t export_cpu(const struct sched_state *state, uint32_t tid, uint16_t fallback)
{
	const struct thread_slot *thread = sched_state_thread(state, tid);

	return thread ? thread->cpu : fallback;
}
