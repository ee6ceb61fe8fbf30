/* SPDX-License-Identifier: MIT */

#include "import/rebuilder.h"

#include "base/limits.h"
#include "base/text.h"
#include "import/import.h"
#include "model/header.h"
#include "stream/repair.h"

#define BATCH_EVENTS 1024
#define NAME_SIZE 64

/* What is known of a thread, or of the process whose id it is. */
struct known {
	uint32_t tid, pid;
	int16_t priority;
	bool has_priority;
	bool described; /* as it is here */
	uint8_t name_size, process_name_size;
	char name[NAME_SIZE], process_name[NAME_SIZE];
};

struct rebuilder {
	event_sink_fn sink;
	void *userdata;
	const struct import_outcome *outcome;
	int sink_result;
	bool began;
	struct id_table known;
	struct repair out;
};

static void flush(struct rebuilder *rebuilder)
{
	if (rebuilder->sink_result == 0 && rebuilder->out.batch.count > 0)
		rebuilder->sink_result = event_batch_pass(&rebuilder->out.batch, rebuilder->sink,
							  rebuilder->userdata);
	event_batch_clear(&rebuilder->out.batch);
}

void rebuilder_add(struct rebuilder *rebuilder, struct event event)
{
	bool is_bulk = event.kind == EVENT_SWITCH || event.kind == EVENT_WAKEUP;
	struct event *place = is_bulk ? repair_reserve(&rebuilder->out) : NULL;

	if (likely(place)) {
		repair_advance(&rebuilder->out, event.time);
		*place = event;
		place->time = rebuilder->out.time;
		repair_commit(&rebuilder->out, place);
	} else {
		repair_add(&rebuilder->out, event);
	}
	if (rebuilder->out.batch.count >= BATCH_EVENTS)
		flush(rebuilder);
}

void rebuilder_begin(struct rebuilder *rebuilder, uint64_t time, json_object *header)
{
	rebuilder->began = true;
	record_error(&rebuilder->out, header ? 0 : -ENOMEM);
	rebuilder_add(rebuilder, (struct event){time, EVENT_FILE_BEGIN, .header = header});
}

void rebuilder_advance(struct rebuilder *rebuilder, uint64_t time)
{
	if (unlikely(!rebuilder->began)) {
		CLEANUP(json_object_put)
		json_object *header = header_for_import(rebuilder->outcome->format,
							rebuilder->outcome->categories);

		rebuilder_begin(rebuilder, time, header);
	}
	repair_advance(&rebuilder->out, time);
}

/* Returns whether the name has changed. */
static bool set_name(char name[static NAME_SIZE], uint8_t *size, struct fxt_string new_name)
{
	size_t new_size =
		new_name.size < NAME_SIZE ? new_name.size : utf8_trim(new_name.text, NAME_SIZE - 1);

	if (new_size == 0 || (*size == new_size && memcmp(name, new_name.text, new_size) == 0))
		return false;
	*(char *)mempcpy(name, new_name.text, new_size) = '\0';
	*size = new_size;
	return true;
}

static struct known *learn(struct rebuilder *rebuilder, const struct task *task)
{
	struct known *known = id_table_ensure(&rebuilder->known, task->tid);

	if (unlikely(rebuilder->known.count > MAX_IMPORTED_THREADS))
		record_error(&rebuilder->out, ERROR_IMPORTED_THREADS);

	if (unlikely(!known)) {
		record_error(&rebuilder->out, -ENOMEM);
		return NULL;
	}
	if ((!task->name_is_hint || known->name_size == 0) &&
	    set_name(known->name, &known->name_size, task->name))
		known->described = false;
	if (task->pid && task->pid != known->pid) {
		known->pid = task->pid;
		known->described = false;
	}
	return known;
}

void rebuilder_name(struct rebuilder *rebuilder, const struct task *task)
{
	struct known *known = task->tid ? learn(rebuilder, task) : NULL;

	if (!known)
		return;
	known->priority = task->priority;
	known->has_priority = true;
}

void rebuilder_name_process(struct rebuilder *rebuilder, uint32_t pid, struct fxt_string name)
{
	struct known *known = pid ? learn(rebuilder, &(struct task){pid}) : NULL;

	if (known)
		set_name(known->process_name, &known->process_name_size, name);
}

void rebuilder_introduce(struct rebuilder *rebuilder, const struct task *task)
{
	const struct known *known = id_table_find(&rebuilder->known, task->tid);

	if (task->tid &&
	    (!known || (task->name.size && !known->name_size) || (task->pid && !known->pid)))
		learn(rebuilder, &(struct task){task->tid, known && known->pid ? 0 : task->pid,
						task->name, .name_is_hint = true});
}

void rebuilder_inherit_name(struct rebuilder *rebuilder, uint32_t tid, uint32_t parent)
{
	const struct known *known = id_table_find(&rebuilder->known, parent);
	char name[NAME_SIZE];

	if (!known || tid == 0)
		return;
	memcpy(name, known->name, sizeof(name));
	learn(rebuilder, &(struct task){tid, .name = fxt_text(name)});
}

struct task rebuilder_task(const struct rebuilder *rebuilder, uint32_t tid)
{
	const struct known *known = id_table_find(&rebuilder->known, tid);

	if (known && known->has_priority)
		return (struct task){tid, .priority = known->priority};
	return (struct task){tid, .priority = DEFAULT_PRIORITY};
}

static void describe(struct rebuilder *rebuilder, struct known *known)
{
	const struct thread_identity id = {known->tid, known->pid ?: known->tid};
	const struct known *leader = id_table_find(&rebuilder->known, id.pid);
	const char *process_name = !leader                     ? ""
				   : leader->process_name_size ? leader->process_name
							       : leader->name;
	struct thread_info *info =
		thread_info_new(&id, *known->name ? known->name : UNKNOWN_THREAD_NAME,
				*process_name ? process_name : UNKNOWN_THREAD_NAME);

	known->described = true;
	record_error(&rebuilder->out, info ? 0 : -ENOMEM);
	if (info)
		rebuilder_add(rebuilder, (struct event){.kind = EVENT_THREAD, .thread = info});
	thread_info_unref(info);
}

/* Describes the thread if that is due. One that has exited and then acts is a new one. */
static void mention(struct rebuilder *rebuilder, const struct task *task, bool acts)
{
	struct known *known = task->tid ? learn(rebuilder, task) : NULL;
	const struct thread_slot *thread = sched_state_thread(&rebuilder->out.state, task->tid);

	if (unlikely(known &&
		     (!thread || (thread->activity == ACTIVITY_DEAD ? acts : !known->described))))
		describe(rebuilder, known);
}

void rebuilder_switch(struct rebuilder *rebuilder, uint16_t cpu, const struct task *prev,
		      enum thread_state state, enum sleep_kind sleep, const struct task *next)
{
	struct known *known;

	mention(rebuilder, prev, true);
	mention(rebuilder, next, true);
	rebuilder_add(
		rebuilder,
		(struct event){.kind = EVENT_SWITCH,
			       .cpu = cpu,
			       .change = {prev->tid,
					  next->tid,
					  (int16_t)(prev->tid ? prev->priority : DEFAULT_PRIORITY),
					  (int16_t)(next->tid ? next->priority : DEFAULT_PRIORITY),
					  state,
					  {sleep}}});
	/* The tid's next owner may be in another process. */
	if (unlikely(thread_state_is_final(state)) &&
	    (known = id_table_find(&rebuilder->known, prev->tid)))
		known->pid = known->process_name_size = 0;
}

void rebuilder_put_on_cpu(struct rebuilder *rebuilder, uint16_t cpu, const struct task *task)
{
	mention(rebuilder, task, true);
	repair_put_on_cpu(&rebuilder->out, cpu, task->tid,
			  (int16_t)(task->tid ? task->priority : DEFAULT_PRIORITY),
			  THREAD_STATE_UNKNOWN);
}

void rebuilder_wakeup(struct rebuilder *rebuilder, uint16_t cpu, const struct task *task,
		      enum waker_kind kind, const struct task *waker, bool new_thread)
{
	if (kind == WAKER_THREAD)
		mention(rebuilder, waker, false);
	mention(rebuilder, task, true);
	rebuilder_add(rebuilder,
		      (struct event){.kind = EVENT_WAKEUP,
				     .cpu = cpu,
				     .wakeup = {task->tid, kind == WAKER_THREAD ? waker->tid : 0,
						task->priority, kind, new_thread}});
}

void rebuilder_migration(struct rebuilder *rebuilder, const struct task *task, uint16_t from,
			 uint16_t to)
{
	mention(rebuilder, task, true);
	rebuilder_add(rebuilder, (struct event){.kind = EVENT_MIGRATION,
						.cpu = to,
						.migration = {task->tid, from, task->priority}});
}

static void end_innermost(struct rebuilder *rebuilder, const struct span_stack *stack,
			  const struct app_data *end)
{
	struct app_data *span = stack->spans[stack->depth - 1];
	CLEANUP(app_data_unref) struct app_data *named = NULL;

	if (end->n_arguments > 0)
		named = app_data_new(span->category, span->name, 0, end->arguments,
				     end->n_arguments);
	rebuilder_add(rebuilder,
		      (struct event){.kind = EVENT_APP,
				     .app = {stack->tid, APP_END, !named, named ?: span}});
}

void rebuilder_app(struct rebuilder *rebuilder, const struct task *task, enum app_kind kind,
		   struct app_data *data)
{
	const struct span_stack *stack;

	record_error(&rebuilder->out, data ? 0 : -ENOMEM);
	if (!data || task->tid == 0) {
		app_data_unref(data);
		return;
	}
	mention(rebuilder, task, true);
	stack = id_table_find(&rebuilder->out.state.spans, task->tid);
	if (kind != APP_END)
		rebuilder_add(rebuilder, (struct event){.kind = EVENT_APP,
							.app = {task->tid, kind, .data = data}});
	else if (stack && stack->depth > 0)
		end_innermost(rebuilder, stack, data);
	app_data_unref(data);
}

bool rebuilder_began(const struct rebuilder *rebuilder)
{
	return rebuilder->began;
}

bool rebuilder_has_stopped(const struct rebuilder *rebuilder)
{
	return rebuilder->out.error < 0 || rebuilder->sink_result != 0;
}

int rebuilder_own_error(const struct rebuilder *rebuilder)
{
	return rebuilder->out.error;
}

int rebuilder_finish(struct rebuilder *rebuilder, bool complete)
{
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		repair_put_on_cpu(&rebuilder->out, cpu, 0, DEFAULT_PRIORITY, THREAD_STATE_UNKNOWN);
	if (rebuilder->began)
		rebuilder_add(rebuilder,
			      (struct event){.kind = EVENT_FILE_END, .complete = complete});
	flush(rebuilder);
	return rebuilder->sink_result;
}

struct rebuilder *rebuilder_new(event_sink_fn sink, void *userdata,
				const struct import_outcome *outcome)
{
	struct rebuilder *rebuilder = calloc(1, sizeof(*rebuilder));

	if (!rebuilder)
		return NULL;
	rebuilder->sink = sink;
	rebuilder->userdata = userdata;
	rebuilder->outcome = outcome;
	rebuilder->known = ID_TABLE(struct known);
	repair_init(&rebuilder->out);
	return rebuilder;
}

void rebuilder_free(struct rebuilder *rebuilder)
{
	id_table_clear(&rebuilder->known);
	repair_reset(&rebuilder->out);
	free(rebuilder);
}
