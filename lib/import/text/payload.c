/* SPDX-License-Identifier: MIT */

#include "import/text/payload.h"

#include "base/clock.h"
#include "import/kernel/markers.h"
#include "import/kernel/tracepoints.h"
#include "import/text/scan.h"
#include "model/kernel-state.h"

/* perf's record of a loss may be stamped just after the event that follows the loss. */
#define MAX_LOSS_DELAY (10 * NS_PER_US)

/* In decimal, or as ftrace's option "fields" prints it: 0x78 (120). A negative one wraps around. */
static inline const char *take_value(const char *at, uint64_t *ret)
{
	bool is_bracketed = at && at[0] == '0' && at[1] == 'x', negative;

	if (unlikely(is_bracketed))
		at = take_text(at + 2 + strspn(at + 2, "0123456789abcdef"), LITERAL(" ("));
	negative = at && *at == '-';
	at = take_number(at ? at + negative : NULL, UINT64_MAX, ret);
	*ret = negative ? -*ret : *ret;
	return unlikely(is_bracketed) ? take_text(at, LITERAL(")")) : at;
}

static inline const char *take_tid_value(const char *at, uint32_t *ret)
{
	uint64_t number;

	at = take_value(at, &number);
	*ret = number;
	return number <= MAX_TID ? at : NULL;
}

static inline const char *take_cpu_value(const char *at, uint16_t *ret)
{
	uint64_t number;

	at = take_value(at, &number);
	*ret = MIN(number, MAX_CPUS);
	return (int64_t)number >= 0 ? at : NULL;
}

/* trace-cmd prints a deadline thread's -1 without its sign, as 32 bits. */
static inline const char *take_priority(const char *at, int16_t *ret)
{
	uint64_t number;

	at = take_value(at, &number);
	*ret = (int16_t)number;
	return (int32_t)number == *ret ? at : NULL;
}

/* How a thread is spelled: "NAME pid=1 prio=120" with these keys, or trace-cmd's "NAME:1 [120]". */
struct spelling {
	const char *before_tid, *before_priority, *after;
};

static const struct spelling as_prev = {" prev_pid=", " prev_prio=", ""},
			     as_next = {" next_pid=", " next_prio=", ""},
			     as_task = {" pid=", " prio=", ""}, as_compact = {":", " [", "]"};

/*
 * Takes the thread whose name begins there, and ends at *from or later. It moves *from on, since a
 * name may hold what looks like its own end.
 */
static ALWAYS_INLINE const char *take_task(const char *name, const char **from,
					   const struct spelling *spelling, struct task *ret)
{
	bool is_first = *from == name;

	for (const char *end = *from; end && *end && (is_first || end - name <= MAX_COMM_LENGTH);
	     end++) {
		struct task task = {};
		const char *at;

		if (*end != *spelling->before_tid)
			continue;
		at = take_tid_value(
			take_text(end, spelling->before_tid, strlen(spelling->before_tid)),
			&task.tid);
		at = take_priority(
			take_text(at, spelling->before_priority, strlen(spelling->before_priority)),
			&task.priority);
		at = take_text(at, spelling->after, strlen(spelling->after));
		if (!at)
			continue;
		if (end - name != strlen("<...>") || !starts_with(name, "<...>"))
			task.name = text_between(name, end);
		*ret = task;
		*from = end + 1;
		return at;
	}
	return NULL;
}

/* With the longest name that it can have. */
static ALWAYS_INLINE const char *take_last_task(const char *name, const struct spelling *spelling,
						struct task *ret)
{
	const char *from = name, *end = NULL, *at;

	while ((at = take_task(name, &from, spelling, ret)))
		end = at;
	return end;
}

/* The state, and the arrow that may follow it. */
static const char *take_state(const char *at, const struct task *task, enum thread_state *ret)
{
	uint64_t number;
	const char *end = take_value(at, &number);

	if (!at)
		return NULL;
	*ret = end ? kernel_state_from_number(number, &task->name)
		   : kernel_state_from_text(at, &task->name);
	at = *ret == THREAD_STATE_UNKNOWN ? NULL : strchr(end ?: at, ' ');
	return take_text(at, LITERAL(" ==> ")) ?: take_text(at, LITERAL(" "));
}

static bool parse_compact_switch(const char *payload, struct record *record)
{
	const char *from = payload, *at;
	struct task prev, next;
	enum thread_state state = THREAD_STATE_UNKNOWN;
	bool is_read = false;

	while ((at = take_task(payload, &from, &as_compact, &prev))) {
		if (!take_last_task(take_state(take_text(at, LITERAL(" ")), &prev, &state),
				    &as_compact, &next))
			continue;
		record->task = prev;
		record->other = next;
		record->state = state;
		is_read = true;
	}
	return is_read;
}

static bool parse_switch(const char *payload, struct record *record)
{
	const char *name = take_text(payload, LITERAL("prev_comm=")), *from = name;
	const char *at =
		take_text(take_task(name, &from, &as_prev, &record->task), LITERAL(" prev_state="));

	if (!at)
		return parse_compact_switch(payload, record);
	at = take_state(at, &record->task, &record->state);
	/* A vendor's kernel may have further fields in between. */
	from = name = take_text(at, LITERAL("next_comm=")) ?: take_through(at, " next_comm=");
	return take_task(name, &from, &as_next, &record->other);
}

static const char *take_subject(const char *payload, struct record *record)
{
	return take_last_task(take_text(payload, LITERAL("comm=")), &as_task, &record->task)
		       ?: take_last_task(payload, &as_compact, &record->task);
}

static bool parse_wakeup(const char *payload, struct record *record)
{
	const char *at = take_subject(payload, record);
	const char *cpu = take_through(at, " target_cpu=") ?: take_through(at, " CPU:");

	/* The oldest kernels name no CPU. */
	record->to = record->cpu;
	return cpu ? take_cpu_value(cpu, &record->to) : take_through(at, " success=");
}

static bool parse_migration(const char *payload, struct record *record)
{
	const char *at = take_cpu_value(take_through(take_subject(payload, record), " orig_cpu="),
					&record->from);

	return take_cpu_value(take_through(at, " dest_cpu="), &record->to);
}

/* "pid=7 iowait=1 caller=io_schedule+0x16/0x40" */
static bool parse_blocked_reason(const char *payload, struct record *record)
{
	const char *caller = take_through(payload, " caller=");

	if (caller && !is_digit(*caller) &&
	    strspn(caller, "0123456789abcdef") < strcspn(caller, "+ "))
		record->text = (struct fxt_string){caller, strcspn(caller, "+ ")};
	return take_tid_value(take_text(payload, LITERAL("pid=")), &record->task.tid) &&
	       take_value(take_through(payload, " iowait=") ?: take_through(payload, " io_wait="),
			  &record->number);
}

/* An event named "print" has the writing function, or its address, first. */
static const char *marker_text(const struct ftrace_line *line)
{
	const char *payload = line->payload;

	if (*line->event.text != 'p')
		return payload;
	if (starts_with(payload, "ip="))
		return take_through(payload, " buf=") ?: payload;
	if (starts_with(payload, "tracing_mark_write") || starts_with(payload, "0x"))
		return take_through(payload, ": ") ?: payload;
	return payload;
}

static bool parse_interrupt_name(const char *payload, bool soft, struct record *record)
{
	const char *name = take_through(payload, soft ? "[action=" : "name=");

	if (name)
		record->text = (struct fxt_string){name, strcspn(name, soft ? "]" : "")};
	return name;
}

bool is_side_band_line(const struct ftrace_line *line)
{
	return line->record.type == RECORD_OTHER && starts_with(line->event.text, SIDE_BAND_PREFIX);
}

/* "OUT preempt  next pid/tid:   200/201" */
static bool add_side_band_switch(struct recording *recording, struct ftrace_line *line,
				 bool has_peer)
{
	struct side_band_switch change = {starts_with(line->payload, "OUT"),
					  starts_with(line->payload, "OUT preempt"), has_peer};
	uint64_t pid, tid = 0;

	if (!change.is_out && !starts_with(line->payload, "IN"))
		return false;
	if (has_peer &&
	    !take_value(take_text(take_value(skip_spaces(take_through(line->payload, "pid/tid:")),
					     &pid),
				  LITERAL("/")),
			&tid))
		return false;
	change.peer_tid = MIN(tid, UNKNOWN_TID);
	recording_add_side_band_switch(recording, &line->record, &change);
	return true;
}

static bool add_timed_loss(struct recording *recording, const struct record *record,
			   const char *payload)
{
	uint64_t count, last = recording->cpus[record->cpu].last_time;

	if (!take_number(take_text(payload, LITERAL("lost ")), UINT64_MAX, &count))
		count = 0;
	recording_add_loss(recording, record->cpu, count);
	recording_end_loss(recording, record->cpu,
			   last > 0 && record->time - last <= MAX_LOSS_DELAY ? last : record->time);
	return true;
}

/* "COMM: web:100/101", "COMM exec: web:100/101" or "FORK(100:102):(100:101)" */
static bool add_name(struct recording *recording, uint64_t time, const char *text)
{
	struct record record = record_of(RECORD_NAME, time, 0);
	const char *name = take_through(text, ": "), *at = name ? strrchr(name, ':') : NULL;
	uint32_t parent_pid;

	if (at) {
		record.task.name = text_between(name, at);
		at = take_tid(take_text(take_tid(at + 1, &record.task.pid), LITERAL("/")),
			      &record.task.tid);
	} else {
		at = take_tid(take_text(take_tid(take_through(text, "("), &record.task.pid),
					LITERAL(":")),
			      &record.task.tid);
		at = take_tid(take_text(take_tid(take_through(at, "("), &parent_pid), LITERAL(":")),
			      &record.other.tid);
	}
	if (at)
		recording_add(recording, &record);
	return true;
}

static bool add_side_band(struct recording *recording, struct ftrace_line *line)
{
	const char *kind = line->event.text + strlen(SIDE_BAND_PREFIX);

	if (starts_with(kind, "SWITCH"))
		return add_side_band_switch(recording, line, starts_with(kind, "SWITCH_CPU_WIDE"));
	if (starts_with(kind, "LOST"))
		return add_timed_loss(recording, &line->record, line->payload);
	if (starts_with(kind, "COMM") || starts_with(kind, "FORK"))
		return add_name(recording, line->record.time, kind);
	return true;
}

bool recording_add_line(struct recording *recording, struct ftrace_line *line)
{
	struct record *record = &line->record;
	bool is_read = true;

	switch (record->type) {
	case RECORD_SWITCH:
		is_read = parse_switch(line->payload, record);
		break;
	case RECORD_WAKING:
	case RECORD_WAKEUP:
	case RECORD_WAKEUP_NEW:
		is_read = parse_wakeup(line->payload, record);
		break;
	case RECORD_MIGRATION:
		is_read = parse_migration(line->payload, record);
		break;
	case RECORD_BLOCKED_REASON:
		is_read = parse_blocked_reason(line->payload, record);
		break;
	case RECORD_MARKER:
		return recording_add_marker(recording, record, fxt_text(marker_text(line)));
	case RECORD_HARDIRQ_ENTRY:
	case RECORD_SOFTIRQ_ENTRY:
		is_read = !(recording->outcome->categories & CATEGORY_IRQ) ||
			  parse_interrupt_name(line->payload, record->type == RECORD_SOFTIRQ_ENTRY,
					       record);
		break;
	default:
		if (is_side_band_line(line))
			return add_side_band(recording, line);
	}
	if (is_read)
		recording_add(recording, record);
	return is_read;
}
