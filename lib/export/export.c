/* SPDX-License-Identifier: MIT */

#include "export/export.h"

struct export
{
	const struct export_format *format;
	void *self;
	bool began, ended, several_hosts;
	uint64_t time;
	struct sched_state state;
};

static int put(void *userdata, const struct event *events, size_t count)
{
	struct export *export = userdata;
	int r = 0;

	for (size_t i = 0; i < count && r >= 0; i++)
		r = export->format->put(export->self, &events[i], &export->state);
	return r;
}

static int end_on_cpu(struct export *export, uint16_t cpu)
{
	struct event ends[3];
	size_t count = sched_state_end_interrupts(&export->state, cpu, export->time, ends);

	if (export->state.cpus[cpu].current != 0) {
		ends[count] = sched_state_vacate(&export->state, cpu, export->time);
		ends[count++].reason = LOSS_OUTSIDE;
	}
	return put(export, ends, count);
}

static int end_everything(struct export *export)
{
	int r = sched_state_span_edges(&export->state, APP_END, export->time, put, export);

	for (uint16_t cpu = 0; cpu < MAX_CPUS && r >= 0; cpu++)
		r = end_on_cpu(export, cpu);
	return r;
}

static int take(struct export *export, const struct event *event)
{
	int r = 0;

	if (event->kind == EVENT_FILE_BEGIN && export->began) {
		if (!export->several_hosts)
			return -EXDEV;
		sched_state_reset(&export->state);
	}
	export->began = true;
	export->ended = event->kind == EVENT_FILE_END;
	export->time = event->time;
	if (export->ended || (event->kind == EVENT_GAP && event->cpu == ALL_CPUS))
		r = end_everything(export);
	else if (event->kind == EVENT_GAP)
		r = end_on_cpu(export, event->cpu);
	return r ?: put(export, event, 1) ?: sched_state_apply(&export->state, event);
}

int export_write(void *userdata, const struct event *events, size_t count)
{
	int r = 0;

	for (size_t i = 0; i < count && r >= 0; i++)
		r = take(userdata, &events[i]);
	return r;
}

int export_finish(struct export *export)
{
	int r = export->ended ? 0
			      : take(export,
				     &(struct event){.time = export->time, .kind = EVENT_FILE_END});

	return r ?: export->format->finish(export->self);
}

int export_new(const struct export_format *format, const struct export_target *target,
	       struct export **ret)
{
	struct export *export = calloc(1, sizeof(*export));
	int r = export ? format->create(target, &export->self) : -ENOMEM;

	if (r < 0) {
		free(export);
		return r;
	}
	export->format = format;
	export->several_hosts = target->several_hosts;
	sched_state_init(&export->state);
	*ret = export;
	return 0;
}

void export_free(struct export *export)
{
	if (!export)
		return;
	export->format->free(export->self);
	sched_state_reset(&export->state);
	free(export);
}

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
