/* SPDX-License-Identifier: MIT */

#include "import/text/ftrace-line.h"

#include <ctype.h>

#include "base/clock.h"
#include "import/kernel/tracepoints.h"
#include "import/text/scan.h"

#define MIN_FLAGS 3
/* The latency format has room for only this much of a name. */
#define NARROW_NAME 8
/* The latency format marks a long delay with one of these. */
#define DELAY_MARKS " +!#*@$"

/* These go backwards from at, and no further than start. */

static inline const char *back_over_spaces(const char *start, const char *at)
{
	while (at > start && (at[-1] == ' ' || at[-1] == '\t'))
		at--;
	return at;
}

static inline const char *back_over_digits(const char *start, const char *at)
{
	while (at > start && is_digit(at[-1]))
		at--;
	return at;
}

static inline const char *back_over_word(const char *start, const char *at)
{
	while (at > start && at[-1] != ' ' && at[-1] != '\t')
		at--;
	return at;
}

/* "5.250000", "5250000us!", or a count of ticks. Returns where it begins, or NULL. */
static const char *back_over_time(const char *start, const char *end, struct ftrace_line *line)
{
	bool in_microseconds = end - start > 3 && end[-3] == 'u' && end[-2] == 's' && end[-1] &&
			       strchr(DELAY_MARKS, end[-1]);
	const char *fraction = back_over_digits(start, end -= in_microseconds ? 3 : 0), *at;
	uint64_t time;

	line->counts_ticks = false;
	if (fraction == start || fraction[-1] != '.') {
		at = take_number(fraction, in_microseconds ? INT64_MAX / NS_PER_US : INT64_MAX,
				 &time);
		line->record.time = time * (in_microseconds ? NS_PER_US : 1);
		line->counts_ticks = !in_microseconds;
		return at ? fraction : NULL;
	}
	at = back_over_digits(start, fraction - 1);
	if (fraction == end || in_microseconds || !take_number(at, UINT32_MAX, &time))
		return NULL;
	for (int digit = 0; digit < 9; digit++)
		time = time * 10 + (fraction + digit < end ? fraction[digit] - '0' : 0);
	line->record.time = time;
	return at;
}

/* Returns whether the word is letters, dots and digits. Only the kernel's flags give a context. */
static bool parse_flags(const char *flags, const char *end, enum waker_kind *ret)
{
	*ret = WAKER_THREAD;
	for (const char *at = flags; at < end; at++) {
		if (*at == '.')
			continue;
		if (!isalnum((unsigned char)*at) || (at == flags && is_digit(*at)))
			return false;
		/* Only the column for interrupts uses these letters. */
		if (*at == 'h' || *at == 'H' || *at == 'z' || *at == 'Z')
			*ret = WAKER_HARDIRQ;
		else if (*at == 's')
			*ret = WAKER_SOFTIRQ;
	}
	/*
	 * A wakeup has interrupts off, which is the first flag. Converters put dots for flags they
	 * lack.
	 */
	if (end - flags < MIN_FLAGS || (*ret == WAKER_THREAD && *flags == '.'))
		*ret = WAKER_UNKNOWN;
	return true;
}

/* "[003]", "[003] d.h3" or "3d.h3" */
static const char *back_over_cpu(const char *start, const char *end, struct record *record)
{
	const char *word = back_over_word(start, end), *flags;

	record->context = WAKER_UNKNOWN;
	if (word < end && end[-1] != ']') {
		flags = take_cpu(word, &record->cpu);
		if (!parse_flags(flags ?: word, end, &record->context))
			return NULL;
		if (flags)
			return end - flags >= MIN_FLAGS ? word : NULL;
		end = back_over_spaces(start, word);
		word = back_over_word(start, end);
	}
	return take_text(take_cpu(take_text(word, LITERAL("[")), &record->cpu), LITERAL("]")) == end
		       ? word
		       : NULL;
}

/* Where a name begins within its padded column, if there is more text than a name can have. */
static const char *start_of_name(const char *start, const char *end)
{
	const char *column = end - start > MAX_COMM_LENGTH ? end - MAX_COMM_LENGTH - 1 : start;

	for (const char *at = end - 1; at > column && end - start > MAX_COMM_LENGTH; at--)
		if (at[0] == ' ' && at[-1] == ' ')
			return at + 1;
	return *column == ' ' ? column + 1 : start;
}

/* The padding sets the name off from an instance's name or a console's prefix. */
static void take_name_column(const char *start, const char *end, bool is_narrow,
			     struct ftrace_line *line)
{
	const char *name =
		end - start > NARROW_NAME && is_narrow &&
				(end[-NARROW_NAME] == ' ' || end[-NARROW_NAME - 1] == ' ')
			? skip_spaces(end - NARROW_NAME)
			: start_of_name(start, end);
	const char *prefix_end = back_over_spaces(start, name),
		   *word = back_over_word(start, prefix_end);

	if (prefix_end > word && prefix_end[-1] == ':')
		line->instance = text_between(word, prefix_end);
	start = name;
	/* perf and ftrace put these where they know no name. */
	if (start < end && *start != ':' && (*start != '<' || end[-1] != '>'))
		line->record.current.name = text_between(start, end);
}

/*
 * "comm-tid", "comm-tid (tgid)", or perf's "comm tid" and "comm pid/tid". Returns where the ids
 * begin.
 */
static const char *back_over_task(const char *start, const char *end, bool is_narrow,
				  struct ftrace_line *line)
{
	struct task *task = &line->record.current;
	const char *ids;

	task->name_is_hint = true;
	if (end > start && end[-1] == ')') {
		const char *open = memrchr(start, '(', end - start);

		if (!open)
			return NULL;
		if (!take_tid(skip_spaces(open + 1), &task->pid))
			task->pid = 0;
		end = back_over_spaces(start, open);
	}
	ids = back_over_digits(start, end);
	if (ids == end || !take_tid(ids, &task->tid))
		return NULL;
	/* perf's -1, for a thread that is exiting */
	if (ids - start >= 2 && ids[-1] == '-' && (ids[-2] == ' ' || ids[-2] == '/') &&
	    task->tid == 1) {
		*task = (struct task){UNKNOWN_TID};
		return ids;
	}
	if (ids > start && ids[-1] == '/') {
		ids = back_over_word(start, ids);
		if (!take_tid(ids, &task->pid))
			task->pid = 0;
	}
	if (ids > start && ids[-1] != '-' && ids[-1] != ' ')
		return NULL;
	if (ids > start)
		take_name_column(start, back_over_spaces(start, ids - 1), is_narrow, line);
	return ids;
}

/*
 * "sched_switch:", or perf's "sched:sched_switch:", which may have modifiers before its last
 * colon.
 */
static bool parse_event_name(const char *at, struct ftrace_line *line)
{
	uint64_t number;
	const char *name, *end, *word_end;

	/* trace-cmd may put the time since the last event first, and perf a sample's period. */
	at = skip_spaces(take_text(take_number(take_text(at, LITERAL("(+")), UINT64_MAX, &number),
				   LITERAL(")")))
		     ?: at;
	name = skip_spaces(take_text(take_number(at, UINT64_MAX, &number), LITERAL(" "))) ?: at;
	word_end = strchrnul(name, ' ');
	for (end = name; end < word_end && *end != ':' && *end != '/';)
		end++;
	if (*end == ':' && end + 1 < word_end && !starts_with(name, SIDE_BAND_PREFIX))
		for (name = ++end; end < word_end && *end != ':' && *end != '/';)
			end++;
	line->event = text_between(name, end);
	line->is_named = word_end > name && word_end[-1] == ':';
	line->payload = skip_spaces(word_end);
	line->record.type = tracepoint_type(line->event);
	/* Old kernels give a marker the address 0 for a name. */
	if (line->record.type == RECORD_OTHER &&
	    (starts_with(name, "tracing_mark_write:") || starts_with(name, "0:")))
		line->record.type = RECORD_MARKER;
	return end > name;
}

/* Whether the colon ends the time of an event. Returns where the thread's ids begin, or would. */
static const char *parse_around(const char *start, const char *colon, struct ftrace_line *line)
{
	const char *at, *ids;

	if (colon[1] != ' ')
		return NULL;
	line->record = record_of(RECORD_OTHER, 0, 0);
	line->instance.size = 0;
	at = back_over_time(start, colon, line);
	if (!at || at == start || (at[-1] != ' ' && at[-1] != ']'))
		return NULL;
	at = back_over_cpu(start, back_over_spaces(start, at), &line->record);
	if (!at || !parse_event_name(skip_spaces(colon + 1), line))
		return NULL;
	ids = back_over_task(start, back_over_spaces(start, at), *at != '[', line);
	if (ids)
		return ids;
	/* perf can be told to leave that column out. */
	line->record.current = (struct task){UNKNOWN_TID};
	return *at == '[' && (line->record.type != RECORD_OTHER ||
			      starts_with(line->event.text, SIDE_BAND_PREFIX "LOST"))
		       ? at
		       : NULL;
}

bool parse_ftrace_line(const char *text, size_t size, struct ftrace_line *ret)
{
	const char *start = skip_spaces(text), *end = text + size, *ids = NULL, *later_ids, *colon;
	struct ftrace_line later;

	/* A name may hold anything, so this works back from each colon that could end the time. */
	for (colon = start; !ids && (colon = memchr(colon, ':', end - colon)); colon++)
		ids = parse_around(start, colon, ret);
	/* What looks like the columns may lie within a name, if it is that short. */
	if (likely(!ids || colon - ids >= MAX_COMM_LENGTH))
		return ids;
	for (; (colon = memchr(colon, ':', end - colon)); colon++) {
		later_ids = parse_around(start, colon, &later);
		if (later_ids && back_over_spaces(start, later_ids - 1) - ids <= MAX_COMM_LENGTH)
			*ret = later;
	}
	return true;
}

bool parse_graph_line(char *text, struct ftrace_line *ret)
{
	char *comment = strstr(text, "/* "), *comment_end = strrchr(text, '*');
	const char *bar = strchr(text, '|'), *start = text, *column;

	if (!comment || !bar || bar > comment || comment_end <= comment + 2)
		return false;
	ret->record = record_of(RECORD_OTHER, 0, 0);
	ret->instance.size = 0;
	column = skip_spaces(
		take_text(take_cpu(skip_spaces(bar + 1), &ret->record.cpu), LITERAL(")")));
	if (!column || !back_over_time(start, back_over_spaces(start, bar), ret) ||
	    ret->counts_ticks)
		return false;
	bar = strchr(column, '|');
	if (!bar || bar > comment ||
	    !back_over_task(column, back_over_spaces(column, bar), false, ret))
		ret->record.current = (struct task){UNKNOWN_TID};
	comment_end[-1] = '\0';
	return parse_event_name(comment + strlen("/* "), ret);
}
