/* SPDX-License-Identifier: MIT */

#include "import/text/ftrace-line.h"

#include "base/clock.h"
#include "model/kernel-state.h"

#define MAX_DIGITS 18
#define LITERAL(text) text, sizeof(text) - 1

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* These take what they name and return what follows, or NULL. They pass NULL on. */

static inline const char *take_text(const char *at, const char *text, size_t size)
{
	return at && strncmp(at, text, size) == 0 ? at + size : NULL;
}

static inline const char *take_number(const char *at, uint64_t limit, uint64_t *ret)
{
	uint64_t number = 0;
	int digits = 0;

	for (; at && is_digit(*at) && digits < MAX_DIGITS; digits++)
		number = number * 10 + (*at++ - '0');
	*ret = number;
	return digits > 0 && !is_digit(*at) && number <= limit ? at : NULL;
}

static inline const char *take_tid(const char *at, uint32_t *ret)
{
	uint64_t number;

	at = take_number(at, MAX_TID, &number);
	*ret = number;
	return at;
}

static inline const char *take_cpu(const char *at, uint16_t *ret)
{
	uint64_t number;

	at = take_number(at, UINT64_MAX, &number);
	*ret = MIN(number, MAX_CPUS);
	return at;
}

static inline const char *take_priority(const char *at, int16_t *ret)
{
	bool negative = at && *at == '-';
	uint64_t number;

	at = take_number(at ? at + negative : NULL, INT16_MAX, &number);
	*ret = (int16_t)(negative ? -number : number);
	return at;
}

static inline const char *skip_spaces(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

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

static struct fxt_string text_between(const char *start, const char *end)
{
	return (struct fxt_string){start, end - start};
}

/* A counter's bare number is taken for nanoseconds. Returns where it begins, or NULL. */
static const char *back_over_time(const char *start, const char *end, uint64_t *ret)
{
	const char *fraction = back_over_digits(start, end), *at;
	uint64_t scale = NS_PER_SEC, seconds;

	if (fraction == start || fraction[-1] != '.')
		return take_number(fraction, UINT64_MAX, ret) ? fraction : NULL;
	at = back_over_digits(start, fraction - 1);
	if (!take_number(at, UINT32_MAX, &seconds))
		return NULL;
	for (*ret = seconds * NS_PER_SEC; fraction < end && scale > 1; fraction++)
		*ret += (*fraction - '0') * (scale /= 10);
	return at;
}

/* Only the column for interrupts uses these letters. */
static enum waker_kind context_of(const char *flags, const char *end)
{
	for (const char *at = flags; at < end; at++) {
		if (*at == 'h' || *at == 'H' || *at == 'z' || *at == 'Z')
			return WAKER_HARDIRQ;
		if (*at == 's')
			return WAKER_SOFTIRQ;
	}
	return WAKER_THREAD;
}

/* "[003]", "[003] d.h3" or "3d.h3" */
static const char *back_over_cpu(const char *start, const char *end, struct ftrace_line *line)
{
	const char *word = back_over_word(start, end), *flags_end = end, *flags = word, *after;

	if (word < end && end[-1] != ']') {
		after = take_cpu(word, &line->cpu);
		end = back_over_spaces(start, word);
		if (end == start || end[-1] != ']') {
			line->context = after ? context_of(after, flags_end) : WAKER_UNKNOWN;
			return after && after < flags_end ? word : NULL;
		}
		word = back_over_word(start, end);
	}
	line->context = flags_end != end ? context_of(flags, flags_end) : WAKER_THREAD;
	return take_text(take_cpu(take_text(word, LITERAL("[")), &line->cpu), LITERAL("]")) == end
		       ? word
		       : NULL;
}

/* "comm-tid", "comm-tid (tgid)", or perf's "comm tid" and "comm pid/tid" */
static bool parse_task_column(const char *start, const char *end, struct task *ret)
{
	const char *digits;

	*ret = (struct task){.name_is_hint = true, .priority = DEFAULT_PRIORITY};
	if (end > start && end[-1] == ')') {
		const char *open = memrchr(start, '(', end - start);

		if (!open)
			return false;
		if (!take_tid(skip_spaces(open + 1), &ret->pid))
			ret->pid = 0;
		end = back_over_spaces(start, open);
	}
	digits = back_over_digits(start, end);
	if (digits == start || !take_tid(digits, &ret->tid))
		return false;
	end = digits - 1;
	if (*end == '/') {
		digits = back_over_digits(start, end);
		if (!take_tid(digits, &ret->pid))
			ret->pid = 0;
		end = back_over_word(start, digits);
	} else if (*end == '-' && end > start && (end[-1] == ' ' || end[-1] == '/') &&
		   *start == ':') {
		ret->tid = 0; /* perf's -1, for a thread that is exiting */
	} else if (*end != '-' && *end != ' ') {
		return false;
	}
	end = back_over_spaces(start, end);
	if (*start != ':' && (end == start || *start != '<' || end[-1] != '>'))
		ret->name = text_between(start, end);
	return true;
}

static bool parse_event_name(const char *at, struct ftrace_line *line)
{
	uint64_t period;
	const char *name = take_text(take_number(at, UINT64_MAX, &period), LITERAL(" ")), *end;

	/* perf may put a sample's period first. */
	name = name ? skip_spaces(name) : at;
	for (end = name; *end && *end != ' '; end++)
		if (*end == ':' && end[1] && end[1] != ' ')
			name = end + 1;
	line->event = text_between(name, end - (end > name && end[-1] == ':'));
	line->payload = skip_spaces(end);
	return end > name;
}

bool parse_ftrace_line(const char *text, size_t size, struct ftrace_line *ret)
{
	const char *start = skip_spaces(text), *end = text + size, *at;

	/* A name may hold anything, so this works back from each colon that could end the time. */
	for (const char *colon = start; (colon = memchr(colon, ':', end - colon)); colon++) {
		if (colon[1] != ' ' || colon == start || !is_digit(colon[-1]))
			continue;
		at = back_over_time(start, colon, &ret->time);
		if (!at || at == start || at[-1] != ' ')
			continue;
		at = back_over_cpu(start, back_over_spaces(start, at), ret);
		if (at && parse_task_column(start, back_over_spaces(start, at), &ret->task))
			return parse_event_name(skip_spaces(colon + 1), ret);
	}
	return false;
}

/* "NAME pid=1 prio=120", with those two keys. The name may hold the first of them. */
static ALWAYS_INLINE const char *take_fields(const char *name, const char *pid_key,
					     const char *priority_key, struct task *ret)
{
	size_t pid_size = strlen(pid_key), priority_size = strlen(priority_key);

	*ret = (struct task){};
	for (const char *key = name; key && (key = strchr(key, ' ')); key++) {
		const char *at = take_tid(take_text(key, pid_key, pid_size), &ret->tid);

		at = take_priority(take_text(at, priority_key, priority_size), &ret->priority);
		if (at) {
			ret->name = text_between(name, key);
			return at;
		}
	}
	return NULL;
}

/* trace-cmd's "NAME:1 [120]" */
static const char *take_compact(const char *name, struct task *ret)
{
	*ret = (struct task){};
	for (const char *colon = name; colon && (colon = strchr(colon, ':')); colon++) {
		const char *at = take_text(take_tid(colon + 1, &ret->tid), LITERAL(" ["));

		at = take_text(take_priority(at, &ret->priority), LITERAL("]"));
		if (at) {
			ret->name = text_between(name, colon);
			return at;
		}
	}
	return NULL;
}

bool parse_switch(const char *payload, struct task *ret_prev, enum thread_state *ret_state,
		  struct task *ret_next)
{
	const char *name = take_text(payload, LITERAL("prev_comm="));
	const char *at = name ? take_text(take_fields(name, " prev_pid=", " prev_prio=", ret_prev),
					  LITERAL(" prev_state="))
			      : take_text(take_compact(payload, ret_prev), LITERAL(" "));

	if (!at)
		return false;
	*ret_state = kernel_state_from_text(at, &ret_prev->name);
	at = strchr(at, ' ');
	at = take_text(at, LITERAL(" ==> ")) ?: take_text(at, LITERAL(" "));
	at = name ? take_fields(take_text(at, LITERAL("next_comm=")),
				" next_pid=", " next_prio=", ret_next)
		  : take_compact(at, ret_next);
	return at && *ret_state != THREAD_STATE_UNKNOWN;
}

static const char *take_task(const char *payload, struct task *ret)
{
	const char *name = take_text(payload, LITERAL("comm="));

	return name ? take_fields(name, " pid=", " prio=", ret) : take_compact(payload, ret);
}

static const char *after_key(const char *at, const char *key)
{
	at = at ? strstr(at, key) : NULL;
	return at ? at + strlen(key) : NULL;
}

bool parse_wakeup(const char *payload, struct task *ret, uint16_t *cpu)
{
	const char *at = take_task(payload, ret),
		   *value = after_key(at, " target_cpu=") ?: after_key(at, " CPU:");

	return value ? take_cpu(value, cpu) != NULL : after_key(at, " success=") != NULL;
}

bool parse_migration(const char *payload, struct task *ret, uint16_t *ret_from, uint16_t *ret_to)
{
	const char *at = take_cpu(after_key(take_task(payload, ret), " orig_cpu="), ret_from);

	return take_cpu(after_key(at, " dest_cpu="), ret_to);
}

bool parse_lost_events(const char *text, uint16_t *ret_cpu, uint64_t *ret_count)
{
	const char *at =
		take_text(take_cpu(take_text(text, LITERAL("CPU:")), ret_cpu), LITERAL(" ["));

	at = take_text(at, LITERAL("LOST ")) ?: at;
	at = take_text(take_number(at, UINT64_MAX, ret_count), LITERAL(" ")) ?: at;
	return take_text(at, LITERAL("EVENTS"));
}
