/* SPDX-License-Identifier: MIT */

/* ftrace and systrace text, bare or in HTML, and what trace-cmd report and perf script print. */

#include <errno.h>

#include "base/limits.h"
#include "import/importer.h"
#include "import/lines.h"
#include "import/text/ftrace-line.h"
#include "import/text/markers.h"

/* A file with no event in this much is something else. */
#define MAX_PREAMBLE ((uint64_t)1024 * 1024)
#define BUFFER_HEADER "# entries-in-buffer/entries-written: "
#define N_WAKERS 1024
#define MAX_PENDING_LOSSES 64

enum place {
	IN_PLAIN_TEXT,
	IN_HTML,
	AT_BLOCK_START, /* which may hold another kind of data */
	IN_BLOCK,
	IN_SCRIPT_STRING,
};

struct waker {
	uint32_t woken, tid;
	enum waker_kind kind;
	bool stood_in; /* it was passed on as the wakeup */
};

struct text {
	struct rebuilder *rebuilder;
	struct import_outcome *outcome;
	struct lines *lines;
	int error;
	enum place place;
	bool in_trace; /* past whatever a console or a tool put first */
	struct markers markers;

	/* sched_waking has the true waker. It stands in for sched_wakeup until one is seen. */
	bool has_wakeups;
	uint64_t n_wakings;
	struct waker wakers[N_WAKERS];

	/* Loss at the very start has no time yet. */
	size_t n_losses;
	struct {
		uint16_t cpu;
		uint64_t count;
	} losses[MAX_PENDING_LOSSES];
};

static inline bool is_named(const struct fxt_string *event, const char *name)
{
	return event->size == strlen(name) && memcmp(event->text, name, event->size) == 0;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_cpu(struct text *text, uint16_t cpu)
{
	if (unlikely(cpu >= MAX_CPUS))
		text->error = ERROR_CPU_NUMBER;
	return cpu < MAX_CPUS;
}

static void report_losses(struct text *text, uint64_t until)
{
	for (size_t i = 0; i < text->n_losses; i++)
		rebuilder_loss(text->rebuilder, text->losses[i].cpu, text->losses[i].count, until);
	text->n_losses = 0;
}

static void advance(struct text *text, uint64_t time)
{
	report_losses(text, time);
	rebuilder_advance(text->rebuilder, time);
}

static bool take_switch(struct text *text, const struct ftrace_line *line)
{
	enum thread_state state;
	struct task prev, next;

	if (!parse_switch(line->payload, &prev, &state, &next))
		return false;
	if (prev.tid == line->task.tid)
		prev.pid = line->task.pid;
	advance(text, line->time);
	rebuilder_switch(text->rebuilder, line->cpu, &prev, state, &next);
	return true;
}

static bool take_wakeup(struct text *text, const struct ftrace_line *line, bool is_waking,
			bool new_thread)
{
	struct task task, waker = line->task;
	enum waker_kind kind = line->context;
	uint16_t cpu = line->cpu;
	struct waker *earlier;
	bool is_repeat = false;

	if (!parse_wakeup(line->payload, &task, &cpu) || !is_cpu(text, cpu))
		return false;
	advance(text, line->time);
	earlier = &text->wakers[task.tid % N_WAKERS];
	if (is_waking) {
		*earlier = (struct waker){task.tid, waker.tid, kind, !text->has_wakeups};
		text->n_wakings++;
	} else {
		if (earlier->woken == task.tid && earlier->tid != waker.tid)
			waker = (struct task){earlier->tid};
		kind = earlier->woken == task.tid ? earlier->kind : kind;
		is_repeat = earlier->woken == task.tid && earlier->stood_in &&
			    rebuilder_is_waiting(text->rebuilder, task.tid);
		earlier->woken = 0;
		text->has_wakeups |= !new_thread;
		text->outcome->wakeups++;
	}
	if (is_waking ? !text->has_wakeups : !is_repeat)
		rebuilder_wakeup(text->rebuilder, cpu, &task, kind, &waker, new_thread);
	return true;
}

static bool take_migration(struct text *text, const struct ftrace_line *line)
{
	struct task task;
	uint16_t from, to;

	if (!parse_migration(line->payload, &task, &from, &to) || !is_cpu(text, MAX(from, to)))
		return false;
	advance(text, line->time);
	rebuilder_migration(text->rebuilder, &task, from, to);
	return true;
}

static bool take_marker(struct text *text, const struct ftrace_line *line)
{
	const char *payload = line->payload, *colon = strstr(payload, ": ");

	/* trace-cmd puts the writing function, or its address, first. */
	if (is_named(&line->event, "print") && colon &&
	    (starts_with(payload, "tracing_mark_write") || starts_with(payload, "0x")))
		payload = colon + 2;
	text->outcome->markers++;
	return markers_take(&text->markers, text->rebuilder, line->task, line->time, payload);
}

static bool take_interrupt(struct text *text, const struct ftrace_line *line, bool soft,
			   bool begins)
{
	const char *name = begins ? strstr(line->payload, soft ? "[action=" : "name=") : NULL;
	struct event event = {.kind = EVENT_INTERRUPT,
			      .cpu = line->cpu,
			      .interrupt = {NO_INTERRUPT, soft, begins}};

	if (begins && !name)
		return false;
	if (begins) {
		name = strchr(name, '=') + 1;
		event.interrupt.name = interrupt_number(name, strcspn(name, soft ? "]" : ""));
	}
	advance(text, line->time);
	rebuilder_add(text->rebuilder, event);
	return true;
}

static bool take_event(struct text *text, const struct ftrace_line *line)
{
	const struct fxt_string *event = &line->event;

	if (is_named(event, "sched_switch"))
		return take_switch(text, line);
	if (is_named(event, "sched_waking"))
		return take_wakeup(text, line, true, false);
	if (is_named(event, "sched_wakeup"))
		return take_wakeup(text, line, false, false);
	if (is_named(event, "sched_wakeup_new"))
		return take_wakeup(text, line, false, true);
	if (is_named(event, "sched_migrate_task"))
		return take_migration(text, line);
	if (is_named(event, "tracing_mark_write") || is_named(event, "0") ||
	    is_named(event, "print"))
		return take_marker(text, line);
	/* Without their ends, which other files may lack, interrupts would seem to go on and on. */
	if (text->outcome->categories & CATEGORY_IRQ) {
		bool soft = is_named(event, "softirq_entry") || is_named(event, "softirq_exit");
		bool begins =
			is_named(event, "softirq_entry") || is_named(event, "irq_handler_entry");

		if (soft || begins || is_named(event, "irq_handler_exit"))
			return take_interrupt(text, line, soft, begins);
	}
	text->outcome->other_events++;
	advance(text, line->time);
	return true;
}

static void take_buffer_header(struct text *text, const char *counts)
{
	char *end;
	uint64_t kept = strtoull(counts, &end, 10);
	uint64_t written = *end == '/' ? strtoull(end + 1, NULL, 10) : 0;

	text->outcome->overwritten += written - MIN(written, kept);
}

/* Returns whether it is a line that says nothing, or that tells of loss. */
static bool take_aside(struct text *text, const char *line)
{
	const char *start = line + strspn(line, " \t");
	uint64_t count = 0;
	uint16_t cpu;

	if (parse_lost_events(start + strspn(start, "# "), &cpu, &count) && is_cpu(text, cpu)) {
		if (text->n_losses == MAX_PENDING_LOSSES)
			advance(text, 0);
		text->losses[text->n_losses].cpu = cpu;
		text->losses[text->n_losses++].count = count;
		text->outcome->losses++;
		text->outcome->lost_is_unknown |= count == 0;
		return true;
	}
	if (strcmp(start, INTERRUPTS_COMMENT) == 0)
		text->outcome->categories |= CATEGORY_IRQ;
	if (starts_with(start, BUFFER_HEADER))
		take_buffer_header(text, start + strlen(BUFFER_HEADER));
	/* Stacks begin so in ftrace, and with a tab in perf. */
	return !*start || *start == '#' || starts_with(start, "=>") || *line == '\t' ||
	       starts_with(start, "cpus=") || starts_with(start, "version = ") ||
	       (starts_with(start, "CPU ") && strstr(start, " is empty"));
}

static void take_trace_line(struct text *text, const struct line *line)
{
	struct ftrace_line parsed;
	bool is_event = *line->text != '#' && parse_ftrace_line(line->text, line->size, &parsed);

	text->in_trace |= is_event;
	if (likely(is_event))
		lines_note_event(text->lines);
	if (is_event && !is_cpu(text, parsed.cpu))
		return;
	if (likely(is_event) ? take_event(text, &parsed)
			     : take_aside(text, line->text) || !text->in_trace)
		return;
	if (text->error < 0)
		return;
	if (line->is_whole || line->size > UINT16_MAX)
		note_unreadable(text->outcome, line->number, line->text);
	else
		text->outcome->cut_off = true;
}

/* A line of a JavaScript string, which ends in \n\ unless it is the last. Returns whether it is. */
static bool unquote(struct line *line)
{
	char *out = line->text, *at = line->text;
	bool is_last;

	for (; *at && *at != '"'; at++) {
		if (*at == '\\' && (at[1] == 'n' || !at[1])) {
			at += at[1] != '\0';
			continue;
		}
		at += *at == '\\';
		*out++ = *at;
	}
	is_last = *at == '"';
	line->size = out - line->text;
	*out = '\0';
	return is_last;
}

static void take_html_line(struct text *text, struct line *line)
{
	const char *start = line->text + strspn(line->text, " \t");
	struct ftrace_line parsed;

	if (text->place == IN_HTML) {
		if (starts_with(start, "<script class=\"trace-data\""))
			text->place = AT_BLOCK_START;
		else if (starts_with(start, "var linuxPerfData = \"") ||
			 starts_with(start, "linuxPerfData = \""))
			text->place = IN_SCRIPT_STRING;
		else if (starts_with(start, "<meta name=\"generator\" content=\"tracectl"))
			text->outcome->refused = "one of tracectl's HTML reports";
	} else if (text->place == IN_SCRIPT_STRING) {
		if (unquote(line))
			text->place = IN_HTML;
		take_trace_line(text, line);
	} else if (starts_with(start, "</script>")) {
		text->place = IN_HTML;
	} else if (*start) {
		if (text->place == AT_BLOCK_START)
			text->place = *start == '#' || (!strchr("{[", *start) &&
							parse_ftrace_line(line->text, line->size,
									  &parsed))
					      ? IN_BLOCK
					      : IN_HTML;
		if (text->place == IN_BLOCK)
			take_trace_line(text, line);
	}
}

static bool opens_html(const char *line)
{
	line += strspn(line, " \t");
	return strncasecmp(line, "<!DOCTYPE", strlen("<!DOCTYPE")) == 0 ||
	       strncasecmp(line, "<html", strlen("<html")) == 0;
}

int import_text(struct importer *importer)
{
	CLEANUP(lines_free) struct lines *lines = NULL;
	struct text text = {importer->rebuilder, importer->outcome};
	struct line line;
	const char *start;
	size_t start_size = decompressor_peek(importer->input, MAX_PEEK_SIZE, &start);
	int r = lines_new(decompressor_read, importer->input, start, start_size, &lines);

	if (r < 0)
		return r;
	text.lines = lines;
	while (!rebuilder_has_stopped(text.rebuilder) && (r = lines_next(lines, &line)) > 0) {
		if (!text.in_trace && text.place == IN_PLAIN_TEXT && opens_html(line.text))
			text.place = IN_HTML;
		if (text.place != IN_PLAIN_TEXT)
			take_html_line(&text, &line);
		else if (text.in_trace || lines_offset(lines) < MAX_PREAMBLE)
			take_trace_line(&text, &line);
		else
			break;
		/* atrace's own compression may lie within the file's. */
		r = expands_too_much(lines_offset(lines), decompressor_input_size(importer->input))
			    ? ERROR_EXPANSION
			    : text.error;
		if (r < 0)
			break;
		/* A header with no events below it is still a trace, if an empty one. */
		text.in_trace |= !text.in_trace && starts_with(line.text, "# tracer:");
	}
	if (rebuilder_began(text.rebuilder))
		report_losses(&text, 0);
	markers_done(&text.markers);
	importer->offset = lines_offset(lines);
	importer->outcome->wakeups += text.has_wakeups ? 0 : text.n_wakings;
	return r < 0 || text.in_trace ? MIN(r, 0) : ERROR_NOT_A_TRACE;
}
