/* SPDX-License-Identifier: MIT */

#include "import/kernel/markers.h"

#include "base/clock.h"
#include "model/categories.h"

#define CLOCK_SYNC "trace_event_clock_sync: "
#define WALL_CLOCK CLOCK_SYNC "realtime_ts="
/* Old versions of atrace give only the low 32 bits of the milliseconds. */
#define LEAST_WALL_MS (UINT64_C(1) << 32)
#define MOST_WALL_MS (INT64_MAX / NS_PER_MS)
/* OpenHarmony's names begin so. */
#define HITRACE_PREFIX "H:"

/* A record has one of atrace's letters, or one of these. */
#define FREE_TEXT ' '
#define REAL_COUNTER 'c' /* whose number holds a double */

struct number_text {
	char text[64];
};

static struct number_text terminated(struct fxt_string field)
{
	struct number_text number = {};

	if (field.size > 0)
		memcpy(number.text, field.text, MIN(field.size, sizeof(number.text) - 1));
	return number;
}

static bool has_prefix(struct fxt_string text, const char *prefix)
{
	return text.size >= strlen(prefix) && memcmp(text.text, prefix, strlen(prefix)) == 0;
}

/* Takes the text up to the next bar. The rest has no text if there was none. */
static struct fxt_string first_field(struct fxt_string *rest)
{
	const char *bar = rest->text ? memchr(rest->text, '|', rest->size) : NULL;
	struct fxt_string field = {rest->text ?: "", bar ? bar - rest->text : rest->size};

	*rest = bar ? (struct fxt_string){bar + 1, rest->size - field.size - 1}
		    : (struct fxt_string){};
	return field;
}

/* Takes what follows the last separator off the end. It has no text if there is none. */
static struct fxt_string last_field(struct fxt_string *rest, char separator)
{
	const char *at = rest->text ? memrchr(rest->text, separator, rest->size) : NULL;
	size_t size = rest->size;

	if (!at)
		return (struct fxt_string){};
	rest->size = at - rest->text;
	return (struct fxt_string){at + 1, size - rest->size - 1};
}

/*
 * Newer versions of HiTrace add a level with tags, such as M62, and any further fields after that.
 */
static void cut_hitrace_fields(struct fxt_string *rest)
{
	struct fxt_string fields = *rest;

	for (first_field(&fields); fields.text;) {
		struct fxt_string field = first_field(&fields);
		struct number_text text = terminated(field);

		if (field.size > 1 && strspn(text.text, "DICM") == 1 &&
		    strspn(text.text + 1, "0123456789") == field.size - 1) {
			rest->size = field.text - 1 - rest->text;
			return;
		}
	}
}

static bool parse_cookie(struct fxt_string field, struct record *record)
{
	struct number_text number = terminated(field);
	char *end;

	record->number = *number.text == '-' ? (uint64_t)strtoll(number.text, &end, 10)
					     : strtoull(number.text, &end, 10);
	return end > number.text;
}

static bool parse_counter_value(struct fxt_string field, struct record *record)
{
	struct number_text number = terminated(field);
	char *end;
	double real;

	record->number = strtoll(number.text, &end, 10);
	if (end > number.text && (*end == '.' || *end == 'e')) {
		real = strtod(number.text, NULL);
		record->letter = REAL_COUNTER;
		memcpy(&record->number, &real, sizeof(real));
	}
	return end > number.text;
}

/* rest is what follows the process's id. */
static bool parse_fields(struct fxt_string rest, struct record *record)
{
	char letter = record->letter, separator = '|';
	bool is_sound = letter == 'E' || rest.text;

	if (has_prefix(rest, HITRACE_PREFIX)) {
		cut_hitrace_fields(&rest);
		/* Older versions put a space before the number. */
		separator = memchr(rest.text, '|', rest.size) ? '|' : ' ';
	}
	if (letter == 'C' && separator == '|') {
		record->text = first_field(&rest);
		return parse_counter_value(rest, record);
	}
	if (letter == 'C')
		is_sound = parse_counter_value(last_field(&rest, separator), record);
	else if (strchr("SFGH", letter))
		is_sound = parse_cookie(last_field(&rest, separator), record);
	if (strchr("NGH", letter))
		record->track = first_field(&rest);
	record->text = rest.text || letter == 'N' ? rest : record->track;
	return is_sound;
}

static void add_clock_sync(struct recording *recording, struct record *record,
			   struct fxt_string text)
{
	struct record clock = record_of(RECORD_CLOCK, record->time, 0);
	uint64_t ms;

	recording->outcome->markers++;
	if (!has_prefix(text, WALL_CLOCK))
		return;
	ms = strtoull(terminated(text).text + strlen(WALL_CLOCK), NULL, 10);
	if (ms < LEAST_WALL_MS || ms > MOST_WALL_MS)
		return;
	clock.number = ms * NS_PER_MS;
	recording_add(recording, &clock);
}

bool recording_add_marker(struct recording *recording, struct record *record,
			  struct fxt_string text)
{
	struct fxt_string rest, letter;
	uint64_t pid;

	while (text.size > 0 && text.text[text.size - 1] == '\n')
		text.size--;
	if (has_prefix(text, CLOCK_SYNC)) {
		add_clock_sync(recording, record, text);
		return true;
	}
	record->type = RECORD_MARKER;
	record->letter = FREE_TEXT;
	record->text = rest = text;
	letter = first_field(&rest);
	if (letter.size == 1 && *letter.text && strchr("BECSFINGH", *letter.text) &&
	    (rest.text || *letter.text == 'E')) {
		record->letter = *letter.text;
		pid = strtoull(terminated(first_field(&rest)).text, NULL, 10);
		record->task.pid = pid <= MAX_TID ? pid : 0;
		if (!parse_fields(rest, record))
			return false;
	}
	recording->outcome->markers++;
	recording_add(recording, record);
	return true;
}

static struct app_data *counter_new(const struct record *marker)
{
	const struct fxt_argument value = {marker->letter == REAL_COUNTER ? FXT_ARGUMENT_DOUBLE
									  : FXT_ARGUMENT_INT64,
					   fxt_text("value"), .number = marker->number};

	return app_data_new(fxt_text(MARKER_CATEGORY), marker->text, 0, &value, 1);
}

/* A track becomes a category, unless it would pass for one of ours. */
static struct app_data *on_track_new(const struct record *marker)
{
	return app_data_new(category_is_reserved(terminated(marker->track).text)
				    ? fxt_text(MARKER_CATEGORY)
				    : marker->track,
			    marker->text, marker->number, NULL, 0);
}

static struct app_data *track_edge_new(struct markers *markers, bool begins,
				       const struct record *marker)
{
	struct app_data *data = on_track_new(marker), **place;

	if (data && begins) {
		place = &markers->on_tracks[markers->n_begun++ % N_OPEN_TRACKS];
		app_data_unref(*place);
		*place = app_data_ref(data);
	}
	for (size_t back = 1; data && !begins && back <= MIN(markers->n_begun, N_OPEN_TRACKS);
	     back++) {
		struct app_data *begin =
			markers->on_tracks[(markers->n_begun - back) % N_OPEN_TRACKS];

		if (begin->id == data->id && same_text(&begin->category, &data->category)) {
			app_data_unref(data);
			return app_data_ref(begin);
		}
	}
	return data;
}

static enum app_kind kind_of(char letter)
{
	return letter == 'B'                             ? APP_BEGIN
	       : letter == 'E'                           ? APP_END
	       : letter == 'C' || letter == REAL_COUNTER ? APP_COUNTER
	       : letter == 'S' || letter == 'G'          ? APP_ASYNC_BEGIN
	       : letter == 'F' || letter == 'H'          ? APP_ASYNC_END
							 : APP_INSTANT;
}

static struct app_data *data_new(struct markers *markers, const struct record *marker)
{
	if (kind_of(marker->letter) == APP_COUNTER)
		return counter_new(marker);
	if (marker->letter == 'G' || marker->letter == 'H')
		return track_edge_new(markers, marker->letter == 'G', marker);
	if (marker->letter == 'N')
		return on_track_new(marker);
	return app_data_new(fxt_text(MARKER_CATEGORY), marker->text, marker->number, NULL, 0);
}

void markers_take(struct markers *markers, struct rebuilder *rebuilder, struct task writer,
		  const struct record *marker)
{
	enum app_kind kind = kind_of(marker->letter);
	uint32_t pid = marker->task.pid;

	if (writer.tid == UNKNOWN_TID)
		writer.tid = 0;
	/* Others may be written on another process's behalf. */
	if (!writer.pid && (kind == APP_BEGIN || writer.tid == 0))
		writer.pid = pid;
	if (writer.tid == 0)
		writer = (struct task){writer.pid, writer.pid};
	else if (pid > 0 && pid != writer.pid && pid != writer.tid &&
		 (kind == APP_COUNTER || kind == APP_ASYNC_BEGIN || kind == APP_ASYNC_END))
		writer = (struct task){pid, pid};
	rebuilder_app(rebuilder, &writer, kind, data_new(markers, marker));
}

void markers_done(struct markers *markers)
{
	for (size_t i = 0; i < N_OPEN_TRACKS; i++)
		app_data_unref(markers->on_tracks[i]);
}
