/* SPDX-License-Identifier: MIT */

/* Putting a program's event into the stream: on the right thread, and with its spans nested. */

#include "daemon/apps/program.h"
#include "model/open-spans.h"

/* What these cost a user's allowance. */
#define THREAD_WORK 4
#define DEPTH_WORK 8
#define EDGE_WORK 128

/* A tid of 0 stands for the main thread, even if that has ended. */
static bool is_thread(const struct thread_slot *thread, const struct program *program, uint32_t tid)
{
	const struct thread_identity *id = thread ? &thread->info->id : NULL;

	return id && id->visible_pid == (uint32_t)program->pid &&
	       id->process_start_time <= program->accepted &&
	       (tid ? id->inner_tid == tid && thread->activity != ACTIVITY_DEAD
		    : id->tid == id->pid);
}

static const struct thread_slot *search(const struct sched_state *state, struct program *program,
					uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(state, tid ?: (uint32_t)program->pid);

	if (is_thread(thread, program, tid))
		return thread;
	/* In another namespace, then. It was running when it wrote the event. */
	for (size_t i = 0; state->topology && i < state->topology->n_cpus; i++) {
		thread = sched_state_thread(state,
					    state->cpus[state->topology->cpus[i].cpu].current);
		if (is_thread(thread, program, tid))
			return thread;
	}
	if (tid && !quota_may_work(program->quota))
		return NULL;
	quota_charge(program->quota, (uint64_t)state->threads.count * THREAD_WORK);
	ID_TABLE_FOREACH(thread, &state->threads)
		if (is_thread(thread, program, tid))
			return thread;
	return NULL;
}

/* Returns its tid in the initial namespace, or 0 if the kernel knows of no such thread. */
static uint32_t find_thread(const struct sched_state *state, struct program *program, uint32_t tid)
{
	uint32_t *known = &program->known_threads[tid % N_KNOWN_THREADS];
	const struct thread_slot *thread = sched_state_thread(state, *known);

	if (!is_thread(thread, program, tid))
		thread = search(state, program, tid);
	return *known = thread ? thread->tid : 0;
}

static const struct span_stack *stack_of(const struct repair *out, uint32_t tid)
{
	return id_table_find(&out->state.spans, tid);
}

static void add(struct repair *out, uint32_t tid, enum app_kind kind, struct app_data *data)
{
	repair_add(out, (struct event){.kind = EVENT_APP, .app = {tid, kind, .data = data}});
}

/* An end with arguments of its own still gets the name of its beginning. */
static void add_end(struct repair *out, struct program *program, uint32_t tid,
		    struct app_data *span, const struct app_data *end)
{
	CLEANUP(app_data_unref) struct app_data *named = NULL;

	if (end)
		named = program_own(program, app_data_new(span->category, span->name, 0,
							  end->arguments, end->n_arguments));
	repair_add(out,
		   (struct event){.kind = EVENT_APP, .app = {tid, APP_END, !named, named ?: span}});
}

/* Viewers need spans to nest, so those inside it end with it, and then begin again. */
static void end_span(struct repair *out, struct program *program, uint32_t tid,
		     const struct fxt_string *category, const struct entry *real)
{
	const struct span_stack *stack = stack_of(out, tid);
	size_t depth = span_stack_find(stack, category), count = stack ? stack->depth - depth : 0;
	struct app_data *spans[MAX_SPAN_DEPTH];

	quota_charge(program->quota, count * (depth ? EDGE_WORK : DEPTH_WORK));
	if (!stack || depth == 0)
		return;
	for (size_t i = 0; i <= count; i++)
		spans[i] = app_data_ref(stack->spans[depth - 1 + i]);
	for (size_t i = count; i > 0; i--)
		repair_add(out, span_edge(tid, spans[i], APP_END, 0));
	if (real)
		add_end(out, program, tid, spans[0], real->data);
	else
		repair_add(out, span_edge(tid, spans[0], APP_END, 0));
	for (size_t i = 0; i <= count; i++) {
		if (i > 0 && quota_may_work(program->quota))
			repair_add(out, span_edge(tid, spans[i], APP_BEGIN, 0));
		app_data_unref(spans[i]);
	}
}

/* Returns its innermost span that is the program's, and of the category if there is one. */
static struct app_data *find_cut(const struct span_stack *stack, const struct program *program,
				 const char *category)
{
	for (size_t depth = stack ? stack->depth : 0; depth-- > 0;)
		if (stack->spans[depth]->source == program->serial &&
		    (!category || strcmp(stack->spans[depth]->category.text, category) == 0))
			return stack->spans[depth];
	return NULL;
}

static void cut_spans(struct repair *out, struct program *program, const char *category)
{
	const struct id_table *table = &out->state.spans;
	CLEANUP(free) uint32_t *tids = calloc(table->count + 1, sizeof(*tids));
	const struct span_stack *stack;
	const struct app_data *span;
	size_t count = 0;

	/* First, since ending them changes the table. */
	ID_TABLE_FOREACH(stack, table)
		if (tids && find_cut(stack, program, category))
			tids[count++] = stack->tid;
	while (count-- > 0)
		while ((span = find_cut(stack_of(out, tids[count]), program, category)))
			end_span(out, program, tids[count], &span->category, NULL);
}

/* Its name lists the categories that may have lost any. */
static void report_loss(struct repair *out, struct program *program)
{
	uint32_t tid = program->lost ? find_thread(&out->state, program, 0) : 0;
	CLEANUP(app_data_unref) struct app_data *data = NULL;
	char names[MAX_CATEGORIES * sizeof(program->categories[0].name)], *end = names;

	if (tid == 0)
		return;
	for (unsigned i = 0; i < program->n_categories; i++)
		if (program->categories[i].wanted)
			end = stpcpy(stpcpy(end, end > names ? "," : ""),
				     program->categories[i].name);
	data = app_data_new(fxt_text(""), (struct fxt_string){names, end - names}, program->lost,
			    NULL, 0);
	if (!data)
		return;
	quota_charge(program->quota, data->size);
	program->lost = 0;
	add(out, tid, APP_LOSS, data);
}

static void place_event(const struct entry *entry, struct repair *out)
{
	struct program *program = entry->program;
	/* A mark comes from no ring, and names no thread. */
	uint32_t tid = entry->tid || entry->event_kind == APP_INSTANT
			       ? find_thread(&out->state, program, entry->tid)
			       : 0;
	struct fxt_string category = fxt_text(program->categories[entry->category].name);

	if (tid == 0) {
		program->lost += entry->kind == ENTRY_EVENT;
	} else if (entry->kind == ENTRY_CUT_THREAD) {
		repair_end_spans(out, tid);
	} else if (entry->event_kind == APP_END) {
		end_span(out, program, tid, &category, entry);
	} else {

		add(out, tid, entry->event_kind, entry->data);
	}
}

void place_entry(const struct entry *entry, struct repair *out)
{
	struct program *program = entry->program;

	/* An event that comes late was still being written at the time that it now gets. */
	repair_advance(out, entry->time);
	if (entry->kind == ENTRY_CUT_CATEGORY)
		cut_spans(out, program, program->categories[entry->category].name);
	else if (entry->kind == ENTRY_CUT_PROGRAM)
		cut_spans(out, program, NULL);
	else if (entry->kind == ENTRY_LOSS)
		report_loss(out, program);
	else
		place_event(entry, out);
}
