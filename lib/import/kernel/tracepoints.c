/* SPDX-License-Identifier: MIT */

#include "import/kernel/tracepoints.h"

#include "import/kernel/markers.h"
#include "model/kernel-state.h"

#define NAME(text) \
	{ \
		text, sizeof(text) - 1 \
	}
#define BIT(field) (1U << FIELD_##field)

static const struct {
	struct fxt_string name;
	enum record_type type;
} tracepoints[] = {
	{NAME("sched_switch"), RECORD_SWITCH},
	{NAME("sched_waking"), RECORD_WAKING},
	{NAME("sched_wakeup"), RECORD_WAKEUP},
	{NAME("sched_wakeup_new"), RECORD_WAKEUP_NEW},
	{NAME("sched_migrate_task"), RECORD_MIGRATION},
	{NAME("sched_blocked_reason"), RECORD_BLOCKED_REASON},
	{NAME("print"), RECORD_MARKER},
	/* These only tell, where there are no flags, that a wakeup came from an interrupt. */
	{NAME("irq_handler_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("irq_handler_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("local_timer_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("local_timer_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("hrtimer_expire_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("hrtimer_expire_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("call_function_single_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("call_function_single_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("call_function_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("call_function_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("reschedule_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("reschedule_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("irq_work_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("irq_work_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("timer_expire_entry"), RECORD_SOFTIRQ_ENTRY},
	{NAME("timer_expire_exit"), RECORD_SOFTIRQ_EXIT},
	{NAME("ipi_entry"), RECORD_HARDIRQ_ENTRY},
	{NAME("ipi_exit"), RECORD_HARDIRQ_EXIT},
	{NAME("softirq_entry"), RECORD_SOFTIRQ_ENTRY},
	{NAME("softirq_exit"), RECORD_SOFTIRQ_EXIT},
};

static const struct {
	const char *name;
	enum field field;
} field_names[] = {
	{"common_type", FIELD_COMMON_TYPE},
	{"common_flags", FIELD_COMMON_FLAGS},
	{"common_pid", FIELD_COMMON_PID},
	{"pid", FIELD_PID},
	{"prev_pid", FIELD_PID},
	{"prio", FIELD_PRIO},
	{"prev_prio", FIELD_PRIO},
	{"prev_state", FIELD_STATE},
	{"next_pid", FIELD_NEXT_PID},
	{"next_prio", FIELD_NEXT_PRIO},
	{"orig_cpu", FIELD_FROM_CPU},
	{"dest_cpu", FIELD_TO_CPU},
	{"target_cpu", FIELD_TO_CPU},
	{"io_wait", FIELD_IO_WAIT},
	{"caller", FIELD_CALLER},
	{"comm", FIELD_COMM},
	{"prev_comm", FIELD_COMM},
	{"next_comm", FIELD_NEXT_COMM},
	{"buf", FIELD_BUF},
};

static const unsigned required_fields[N_RECORD_TYPES] = {
	[RECORD_SWITCH] = BIT(STATE) | BIT(NEXT_PID),
	[RECORD_WAKING] = BIT(PID),
	[RECORD_WAKEUP] = BIT(PID),
	[RECORD_WAKEUP_NEW] = BIT(PID),
	[RECORD_MIGRATION] = BIT(PID) | BIT(FROM_CPU) | BIT(TO_CPU),
	[RECORD_BLOCKED_REASON] = BIT(PID),
	[RECORD_MARKER] = BIT(BUF),
};

enum record_type tracepoint_type(struct fxt_string name)
{
	for (size_t i = 0; i < ELEMENTS(tracepoints); i++)
		if (same_text(&name, &tracepoints[i].name))
			return tracepoints[i].type;
	return RECORD_OTHER;
}

enum field field_by_name(const char *name)
{
	for (size_t i = 0; i < ELEMENTS(field_names); i++)
		if (strcmp(name, field_names[i].name) == 0)
			return field_names[i].field;
	return N_FIELDS;
}

static inline uint64_t number_or(const struct fields *fields, enum field field, uint64_t otherwise)
{
	return fields_have(fields, field) ? fields->numbers[field] : otherwise;
}

static inline struct fxt_string text_of(const struct fields *fields, enum field field)
{
	return fields_have(fields, field) ? fields->texts[field - FIRST_TEXT_FIELD]
					  : (struct fxt_string){};
}

static bool is_in_range(const struct fields *fields)
{
	return (number_or(fields, FIELD_PID, 0) | number_or(fields, FIELD_NEXT_PID, 0)) <=
		       MAX_TID &&
	       (number_or(fields, FIELD_FROM_CPU, 0) | number_or(fields, FIELD_TO_CPU, 0)) <
		       MAX_CPUS;
}

static void take_common_fields(struct record *record, const struct fields *fields)
{
	uint64_t flags = number_or(fields, FIELD_COMMON_FLAGS, 0);

	if (number_or(fields, FIELD_COMMON_PID, UNKNOWN_TID) <= MAX_TID)
		record->current.tid = fields->numbers[FIELD_COMMON_PID];
	if (fields_have(fields, FIELD_COMMON_FLAGS))
		record->context = flags & (FLAG_HARDIRQ | FLAG_NMI) ? WAKER_HARDIRQ
				  : flags & FLAG_SOFTIRQ            ? WAKER_SOFTIRQ
								    : WAKER_THREAD;
}

static bool add_scheduling(struct recording *recording, struct record *record,
			   const struct fields *fields)
{
	if (!is_in_range(fields))
		return false;
	record->task = (struct task){
		number_or(fields, FIELD_PID, UNKNOWN_TID), .name = text_of(fields, FIELD_COMM),
		.priority = (int16_t)number_or(fields, FIELD_PRIO, DEFAULT_PRIORITY)};
	record->other = (struct task){
		number_or(fields, FIELD_NEXT_PID, 0), .name = text_of(fields, FIELD_NEXT_COMM),
		.priority = (int16_t)number_or(fields, FIELD_NEXT_PRIO, DEFAULT_PRIORITY)};
	record->from = number_or(fields, FIELD_FROM_CPU, 0);
	record->to = number_or(fields, FIELD_TO_CPU, record->cpu);
	record->number = number_or(fields, FIELD_IO_WAIT, 0);
	if (record->type == RECORD_SWITCH && record->state == THREAD_STATE_UNKNOWN) {
		record->state =
			kernel_state_from_number(fields->numbers[FIELD_STATE], &record->task.name);
		if (record->state == THREAD_STATE_UNKNOWN)
			return false;
	}
	recording_add(recording, record);
	return true;
}

void recording_add_fields(struct recording *recording, struct record *record,
			  const struct fields *fields)
{
	unsigned required = required_fields[record->type];
	bool is_readable = (fields->present & required) == required;

	take_common_fields(record, fields);
	if (!required)
		recording_add(recording, record);
	else if (is_readable && record->type == RECORD_MARKER)
		is_readable = recording_add_marker(recording, record, text_of(fields, FIELD_BUF));
	else if (is_readable)
		is_readable = add_scheduling(recording, record, fields);
	recording->outcome->unreadable += !is_readable;
}

void recording_add_side_band_switch(struct recording *recording, struct record *record,
				    const struct side_band_switch *change)
{
	struct task own = record->current;
	struct task peer = {change->has_peer ? change->peer_tid : 0, .priority = DEFAULT_PRIORITY};

	own.priority = DEFAULT_PRIORITY;
	own.name_is_hint = false;
	record->type = RECORD_SWITCH;
	record->is_side_band = true;
	/* Each switch is told twice, by the thread that goes and by the one that comes. */
	record->source = change->is_out;
	record->task = change->is_out ? own : peer;
	record->other = change->is_out ? peer : own;
	/* perf gives no id for a thread that has all but exited. */
	if (record->task.tid > MAX_TID)
		record->task = (struct task){UNKNOWN_TID};
	if (record->other.tid > MAX_TID)
		record->other = (struct task){};
	record->state = change->is_preempted || record->task.tid == 0 ? THREAD_RUNNABLE
			: !change->is_out                             ? THREAD_STATE_UNKNOWN
			: record->task.tid == UNKNOWN_TID             ? THREAD_DEAD
								      : THREAD_SLEEPING;
	/* As the second telling, this one is left out, but only it has that thread's name. */
	if (!change->is_out && own.name.size > 0 && own.tid <= MAX_TID)
		recording_add(recording, &(struct record){record->time, RECORD_NAME,
							  .current.tid = UNKNOWN_TID,
							  .task = record->current});
	recording->lacks_peers |= !change->has_peer;
	recording_add(recording, record);
}
