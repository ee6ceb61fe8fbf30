/* SPDX-License-Identifier: MIT */

/* ftrace and systrace text, bare or in HTML, and what trace-cmd report and perf script print. */

#include "base/limits.h"
#include "import/kernel/replay.h"
#include "import/text/asides.h"
#include "import/text/html.h"
#include "import/text/payload.h"
#include "model/stack.h"

/* A file with no event in this much is something else. */
#define MAX_PREAMBLE MIB
/* The length of the shortest line with a scheduler's event, and of the longest payload of one. */
#define MIN_LINE 40
#define MAX_PAYLOAD 130
/* Of the unreadable lines, only the first few are looked at for what is wrong. */
#define MAX_EXPLAINED 10
#define MIN_LATE_FOR_REFUSAL 10
#define MAX_INSTANCES 32

struct text {
	struct recording *recording;
	struct import_outcome *outcome;
	struct lines *lines;
	struct asides asides;
	enum html_place place;
	uint64_t n_events;
	size_t n_instances;
	uint32_t instances[MAX_INSTANCES]; /* their names' checksums */
};

/* Past whatever a console or a tool put first. */
static bool is_in_trace(const struct text *text)
{
	return text->n_events > 0 || text->asides.has_header;
}

/* A CPU's lines are in the order in which things happened there, whatever its clock did. */
static void keep_order(struct text *text, struct record *record)
{
	uint64_t latest = text->recording->cpus[record->cpu].last_time;

	if (likely(record->time >= latest))
		return;
	/* Old versions of atrace end with a line at time 0. */
	if (record->time > 0) {
		text->outcome->late++;
		text->outcome->most_late = MAX(text->outcome->most_late, latest - record->time);
	}
	record->time = latest;
}

/* They count from 1. Any beyond the most that are kept share a number. */
static uint8_t instance_number(struct text *text, struct fxt_string name)
{
	uint32_t checksum = text_checksum(name.text, name.size);
	size_t index = 0;

	while (index < text->n_instances && text->instances[index] != checksum)
		index++;
	if (index == text->n_instances && index < MAX_INSTANCES)
		text->instances[text->n_instances++] = checksum;
	return index + 1;
}

/* Returns whether it could be read. */
static bool take_event(struct text *text, struct ftrace_line *line)
{
	struct record *record = &line->record;

	text->n_events++;
	lines_note_event(text->lines);
	if (unlikely(record->cpu >= MAX_CPUS)) {
		record_error(text->recording, ERROR_CPU_NUMBER);
		return true;
	}
	if (unlikely(line->instance.size > 0))
		record->source = instance_number(text, line->instance);
	if (unlikely(line->counts_ticks))
		record->time = recording_time_of_ticks(text->recording, "", record->time);
	if (!is_side_band_line(line))
		keep_order(text, record);
	return recording_add_line(text->recording, line);
}

static bool parse_line(struct line *line, struct ftrace_line *ret)
{
	if (!parse_ftrace_line(line->text, line->size, ret) && !parse_graph_line(line->text, ret))
		return false;
	if (ret->record.type == RECORD_OTHER)
		return is_side_band_line(ret) ||
		       !(ret->is_named ? names_scheduler_event(line->text)
				       : holds_scheduler_event(line->text));
	/* A further line may have been run into this one. */
	return line->text + line->size - ret->payload <=
		       (ret->record.type == RECORD_MARKER ? MIN_LINE : MAX_PAYLOAD) ||
	       !names_scheduler_event(ret->payload);
}

/* As grep --color leaves them. */
static void remove_colours(struct line *line)
{
	char *out = line->text;

	for (const char *at = line->text; *at; at += *at != '\0')
		if (at[0] == '\033' && at[1] == '[')
			at += 2 + strspn(at + 2, "0123456789;");
		else
			*out++ = *at;
	*out = '\0';
	line->size = out - line->text;
}

static bool has_read_nothing(const struct text *text)
{
	const uint64_t *counts = text->recording->counts;

	return counts[RECORD_SWITCH] + counts[RECORD_WAKING] + counts[RECORD_WAKEUP] +
		       counts[RECORD_MARKER] ==
	       0;
}

static void take_line(struct text *text, struct line *line)
{
	struct ftrace_line parsed;

	if (unlikely(memchr(line->text, '\033', line->size)))
		remove_colours(line);
	if (likely(parse_line(line, &parsed))) {
		/* Older consoles put their word of dropped lines before the next. */
		if (unlikely(memchr(line->text, '*', parsed.event.text - line->text)))
			look_for_cut(text->recording, line->text);
		if (likely(take_event(text, &parsed)))
			return;
	} else if (asides_take(&text->asides, text->recording, line->text) ||
		   (!is_in_trace(text) && !holds_scheduler_event(line->text))) {
		return;
	}
	if (!line->is_whole && line->size <= UINT16_MAX) {
		text->outcome->cut_off = true;
		return;
	}
	if (text->outcome->unreadable < MAX_EXPLAINED && has_read_nothing(text))
		explain_unreadable(&text->asides, line->text, text->outcome);
	note_unreadable(text->outcome, line->number, line->text);
}

static int judge(const struct text *text)
{
	struct import_outcome *outcome = text->outcome;

	if (outcome->refusal && has_read_nothing(text))
		return ERROR_NOT_A_TRACE;
	if (outcome->late >= MIN_LATE_FOR_REFUSAL && outcome->late > text->n_events / 2)
		return refuse(
			outcome,
			"has times that mostly go back, as those of 'perf script --deltatime' do",
			"Give tracectl the binary file, or print it with the times as they are.");
	outcome->advice = outcome->refusal ? NULL : outcome->advice;
	return is_in_trace(text) || outcome->unreadable > 0 ? 0 : ERROR_NOT_A_TRACE;
}

static int read_text(struct importer *importer, struct recording *recording)
{
	CLEANUP(lines_free) struct lines *lines = NULL;
	struct text text = {recording, importer->outcome};
	struct line line;
	const char *start;
	size_t start_size = decompressor_peek(importer->input, MAX_PEEK_SIZE, &start);
	int r = lines_new(decompressor_read, importer->input, start, start_size, &lines);

	if (r < 0)
		return r;
	text.lines = lines;
	recording->is_text = true;
	while (recording->error == 0 && (r = lines_next(lines, &line)) > 0) {
		if (!is_in_trace(&text) && text.place == IN_PLAIN_TEXT && opens_html(line.text))
			text.place = IN_HTML;
		if (text.place == IN_OWN_REPORT)
			return refuse(
				text.outcome,
				"is one of tracectl's HTML reports, which tracectl does not read",
				NULL);
		if (text.place == IN_PLAIN_TEXT && !is_in_trace(&text) &&
		    lines_offset(lines) >= MAX_PREAMBLE)
			break;
		if (text.place == IN_PLAIN_TEXT || html_unwrap(&text.place, &line))
			take_line(&text, &line);
		/* atrace's own compression may lie within the file's. */
		if (expands_too_much(lines_offset(lines), decompressor_input_size(importer->input)))
			return ERROR_EXPANSION;
	}
	importer->offset = lines_offset(lines);
	return recording->error ?: r < 0 ? r : judge(&text);
}

int import_text(struct importer *importer)
{
	return import_recording(importer, read_text);
}
