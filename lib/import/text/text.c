/* SPDX-License-Identifier: MIT */

/* ftrace and systrace text, bare or in HTML, and what trace-cmd report and perf script print. */

#include "base/limits.h"
#include "import/kernel/replay.h"
#include "import/text/asides.h"
#include "import/text/html.h"
#include "import/text/payload.h"

/* A file with no event in this much is something else. */
#define MAX_PREAMBLE MIB

struct text {
	struct recording *recording;
	struct import_outcome *outcome;
	struct lines *lines;
	struct asides asides;
	enum html_place place;
	bool has_events;
};

/* Past whatever a console or a tool put first. */
static bool is_in_trace(const struct text *text)
{
	return text->has_events || text->asides.has_header;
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

/* Returns whether it could be read. */
static bool take_event(struct text *text, struct ftrace_line *line)
{
	struct record *record = &line->record;

	text->has_events = true;
	lines_note_event(text->lines);
	if (unlikely(record->cpu >= MAX_CPUS)) {
		record_error(text->recording, ERROR_CPU_NUMBER);
		return true;
	}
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
	if (likely(ret->record.type != RECORD_OTHER) || is_side_band_line(ret))
		return true;
	/* What seems another event may hide one of ours, in a shape that we do not know. */
	return ret->is_named ? !names_scheduler_event(line->text)
			     : !holds_scheduler_event(line->text);
}

static void take_line(struct text *text, struct line *line)
{
	struct ftrace_line parsed;

	if (likely(parse_line(line, &parsed))) {
		if (likely(take_event(text, &parsed)))
			return;
	} else if (asides_take(&text->asides, text->recording, line->text) ||
		   (!is_in_trace(text) && !holds_scheduler_event(line->text))) {
		return;
	}
	if (!text->outcome->refusal && !text->has_events)
		explain_unreadable(&text->asides, line->text, text->outcome);
	if (line->is_whole || line->size > UINT16_MAX)
		note_unreadable(text->outcome, line->number, line->text);
	else
		text->outcome->cut_off = true;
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
	text.outcome->lost_is_unknown |=
		text.outcome->has_unplaced_loss && text.outcome->losses == 0;
	if (r < 0 || recording->error < 0)
		return recording->error ?: r;
	if (!text.has_events && text.outcome->refusal)
		return ERROR_NOT_A_TRACE;
	return is_in_trace(&text) || text.outcome->unreadable > 0 ? 0 : ERROR_NOT_A_TRACE;
}

int import_text(struct importer *importer)
{
	return import_recording(importer, read_text);
}
