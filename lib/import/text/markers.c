/* SPDX-License-Identifier: MIT */

#include "import/text/markers.h"

#include "base/clock.h"
#include "fxt/utf8.h"
#include "model/categories.h"

#define CLOCK_SYNC "trace_event_clock_sync: "
#define WALL_CLOCK CLOCK_SYNC "realtime_ts="
/* Old versions of atrace give only the low 32 bits of the milliseconds. */
#define LEAST_WALL_MS (UINT64_C(1) << 32)
#define MOST_WALL_MS (INT64_MAX / NS_PER_MS)

/* The kernel allows no longer marker, and an FXT record has a limit. */
#define MAX_NAME_SIZE 4096

static struct fxt_string shortened(struct fxt_string text)
{
	if (text.size > MAX_NAME_SIZE)
		text.size = utf8_trim(text.text, MAX_NAME_SIZE);
	return text;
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

/* Takes a number off the end. */
static bool take_cookie(struct fxt_string *rest, uint64_t *ret)
{
	const char *bar = rest->text ? memrchr(rest->text, '|', rest->size) : NULL;
	char *end;

	if (!bar)
		return false;
	*ret = bar[1] == '-' ? (uint64_t)strtoll(bar + 1, &end, 10) : strtoull(bar + 1, &end, 10);
	rest->size = bar - rest->text;
	return end > bar + 1;
}

static struct app_data *counter_new(struct fxt_string rest)
{
	struct fxt_argument value = {FXT_ARGUMENT_INT64, fxt_text("value")};
	struct fxt_string name = first_field(&rest);
	char *end = NULL;

	if (rest.text)
		value.integer = strtoll(rest.text, &end, 10);
	if (end == rest.text)
		return NULL;
	if (*end == '.' || *end == 'e') {
		value.type = FXT_ARGUMENT_DOUBLE;
		value.real = strtod(rest.text, NULL);
	}
	return app_data_new(fxt_text(MARKER_CATEGORY), shortened(name), 0, &value, 1);
}

/* A track becomes a category, unless it would pass for one of ours. */
static struct app_data *on_track_new(struct fxt_string track, struct fxt_string name,
				     uint64_t cookie)
{
	char text[16];

	snprintf(text, sizeof(text), "%.*s", (int)track.size, track.text);
	return app_data_new(category_is_reserved(text) ? fxt_text(MARKER_CATEGORY)
						       : shortened(track),
			    shortened(name), cookie, NULL, 0);
}

static struct app_data *track_edge_new(struct markers *markers, bool begins, struct fxt_string rest,
				       uint64_t cookie)
{
	struct fxt_string track = first_field(&rest);
	struct app_data *data = on_track_new(track, rest.text ? rest : track, cookie), **place;

	if (data && begins) {
		place = &markers->on_tracks[markers->n_begun++ % N_OPEN_TRACKS];
		app_data_unref(*place);
		*place = app_data_ref(data);
	}
	for (size_t back = 1; data && !begins && back <= MIN(markers->n_begun, N_OPEN_TRACKS);
	     back++) {
		struct app_data *begin =
			markers->on_tracks[(markers->n_begun - back) % N_OPEN_TRACKS];

		if (begin->id == cookie && same_text(&begin->category, &data->category)) {
			app_data_unref(data);
			return app_data_ref(begin);
		}
	}
	return data;
}

/* NULL if it cannot be read. */
static struct app_data *parse(struct markers *markers, char letter, struct fxt_string rest,
			      enum app_kind *ret_kind)
{
	const struct fxt_string category = fxt_text(MARKER_CATEGORY);
	struct fxt_string track;
	uint64_t cookie = 0;

	if ((letter != 'E' && !rest.text) ||
	    (strchr("SFGH", letter) && !take_cookie(&rest, &cookie)))
		return NULL;
	*ret_kind = letter == 'B'          ? APP_BEGIN
		    : letter == 'E'        ? APP_END
		    : letter == 'C'        ? APP_COUNTER
		    : strchr("SG", letter) ? APP_ASYNC_BEGIN
		    : strchr("FH", letter) ? APP_ASYNC_END
					   : APP_INSTANT;
	if (letter == 'C')
		return counter_new(rest);
	if (letter == 'G' || letter == 'H')
		return track_edge_new(markers, letter == 'G', rest, cookie);
	if (letter != 'N')
		return app_data_new(category, shortened(rest), cookie, NULL, 0);
	track = first_field(&rest);
	return on_track_new(track, rest, 0);
}

static void take_clock_sync(struct rebuilder *rebuilder, uint64_t time, const char *payload)
{
	uint64_t ms = strncmp(payload, WALL_CLOCK, strlen(WALL_CLOCK)) == 0
			      ? strtoull(payload + strlen(WALL_CLOCK), NULL, 10)
			      : 0;

	if (ms < LEAST_WALL_MS || ms > MOST_WALL_MS)
		return;
	rebuilder_advance(rebuilder, time);
	rebuilder_add(rebuilder, (struct event){.kind = EVENT_CLOCK, .wall_time = ms * NS_PER_MS});
}

bool markers_take(struct markers *markers, struct rebuilder *rebuilder, struct task writer,
		  uint64_t time, const char *payload)
{
	struct fxt_string rest = fxt_text(payload), letter = first_field(&rest);
	enum app_kind kind = APP_INSTANT;
	struct app_data *data;
	uint64_t pid = 0;

	if (strncmp(payload, CLOCK_SYNC, strlen(CLOCK_SYNC)) == 0) {
		take_clock_sync(rebuilder, time, payload);
		return true;
	}
	if (letter.size == 1 && strchr("BECSFINGH", *payload) && (rest.text || *payload == 'E')) {
		pid = strtoull(first_field(&rest).text, NULL, 10);
		data = parse(markers, *payload, rest, &kind);
	} else {
		data = app_data_new(fxt_text(MARKER_CATEGORY), shortened(fxt_text(payload)), 0,
				    NULL, 0);
	}
	if (!data)
		return false;
	/* Others may be written on another process's behalf. */
	if (!writer.pid && pid <= MAX_TID && (kind == APP_BEGIN || writer.tid == 0))
		writer.pid = pid;
	if (writer.tid == 0)
		writer = (struct task){writer.pid, writer.pid};
	else if (pid > 0 && pid <= MAX_TID && pid != writer.pid && pid != writer.tid &&
		 (kind == APP_COUNTER || kind == APP_ASYNC_BEGIN || kind == APP_ASYNC_END))
		writer = (struct task){pid, pid};
	rebuilder_advance(rebuilder, time);
	rebuilder_app(rebuilder, &writer, kind, data);
	return true;
}

void markers_done(struct markers *markers)
{
	for (size_t i = 0; i < N_OPEN_TRACKS; i++)
		app_data_unref(markers->on_tracks[i]);
}
