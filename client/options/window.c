/* SPDX-License-Identifier: MIT */

#include "client/options/window.h"

#include <errno.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/timestamp.h"

#define DEFAULT_LAST NS_PER_MINUTE
#define DEFAULT_AROUND (10 * NS_PER_SEC)
#define LAST_FILE_LENGTH NS_PER_HOUR /* a guess, since only its start is known */

bool window_take_option(struct window_options *options, int code, const char *text)
{
	const char **place = code == OPTION_LAST     ? &options->last
			     : code == OPTION_SINCE  ? &options->since
			     : code == OPTION_UNTIL  ? &options->until
			     : code == OPTION_AROUND ? &options->around
			     : code == OPTION_WINDOW ? &options->length
						     : NULL;

	if (place)
		*place = text;
	return place;
}

bool window_is_given(const struct window_options *options)
{
	return options->last || options->since || options->around;
}

/* How to read a time: on which day if it has no date, and which of the two if it came twice. */
struct reading {
	uint64_t day;
	bool second;
	bool warn;
};

static int time_option(const char *name, const char *text, struct reading how, uint64_t after,
		       uint64_t *ret)
{
	uint64_t times[2];
	bool second;

	if (parse_timestamp_readings(text, how.day, times) < 0)
		return log_error(EINVAL, "%s: '%s' is not a time such as %s.", name, text,
				 TIMESTAMP_EXAMPLES);
	second = how.second || times[0] <= after;
	if (how.warn && times[0] != times[1])
		log_warning(0,
			    "%s %s is ambiguous, since the clock was set back then. This is %s; "
			    "for the other, give '%s'.",
			    name, text, format_local_time(times[second]).text,
			    format_local_time(times[!second]).text);
	*ret = times[second];
	return 0;
}

static int resolve_times(const struct window_options *options, struct reading how,
			 struct window *ret)
{
	uint64_t middle, length = DEFAULT_AROUND;

	*ret = (struct window){.until = NO_END};
	if (options->around) {
		if (time_option("--around", options->around, how, 0, &middle) < 0 ||
		    (options->length &&
		     duration_option("--window", options->length, NS_PER_US, &length) < 0))
			return -EINVAL;
		*ret = (struct window){middle - MIN(middle, length / 2),
				       middle + (length - length / 2)};
		/* Whoever says 14:03 may mean any second of it. */
		if (!options->length && timestamp_lacks_seconds(options->around))
			ret->until = middle + NS_PER_MINUTE;
		return 0;
	}
	return time_option("--since", options->since, how, 0, &ret->since)
		       ?: options->until
			  ? time_option("--until", options->until, how, ret->since, &ret->until)
			  : 0;
}

static int check_order(const struct window *window)
{
	if (window->since < window->until)
		return 0;
	return log_error(EINVAL, "--since (%s) must come before --until (%s).",
			 format_local_time(window->since).text,
			 format_local_time(window->until).text);
}

bool window_lacks_date(const struct window_options *options)
{
	const char *first = options->around ?: options->since;

	return first && timestamp_lacks_date(first) &&
	       (!options->until || timestamp_lacks_date(options->until));
}

/* The first reading that does not end before the trace starts. */
static struct reading first_in_trace(const struct window_options *options, uint64_t start)
{
	struct reading how = {start};
	struct window window;

	for (int second = 0; second <= 1; second++) {
		how.second = second;
		/* A window without an end is taken to begin as near to the start as it can. */
		if (resolve_times(options, how, &window) < 0 ||
		    (window.until == NO_END ? window.since + NS_PER_DAY / 2 : window.until) > start)
			return how;
	}
	/* From noon, since a day may have 23 or 25 hours. */
	parse_timestamp("12:00", start, &how.day);
	return (struct reading){how.day + NS_PER_DAY};
}

int window_place(const struct window_options *options, uint64_t first_start, uint64_t last_start,
		 struct window *window)
{
	bool undated = first_start && window_lacks_date(options);
	struct reading how = {wall_time()};
	struct window today = *window;

	if (window->last || !window_is_given(options))
		return 0;
	if (undated) {
		struct reading first = first_in_trace(options, first_start);
		uint64_t reach = last_start + LAST_FILE_LENGTH;

		resolve_times(options, first, window);
		/* In files of several days, a time is today's if they reach that far. */
		if (today.since < window->since + NS_PER_DAY / 2 || today.since > reach)
			how = first;
		if (how.day == first.day && window->since + NS_PER_DAY <= last_start)
			log_warning(0,
				    "That time comes on more than one day in these files. This is "
				    "the first, %s; for another, give its date.",
				    format_local_time(window->since).text);
	}
	how.warn = true;
	return resolve_times(options, how, undated ? window : &today) ?: check_order(window);
}

int window_resolve(const struct window_options *options, bool up_to_now, struct window *ret)
{
	struct window window = {.until = NO_END};
	uint64_t now = wall_time();
	int r = 0;

	if (!!options->last + !!options->since + !!options->around > 1)
		return log_error(EINVAL, "Give only one of --last, --since and --around.");
	if (options->until && !options->since)
		return log_error(EINVAL, "--until needs --since.");
	if (options->length && !options->around)
		return log_error(EINVAL, "--window needs --around.");

	if (options->around || options->since)
		r = resolve_times(options, (struct reading){now}, &window) ?: check_order(&window);
	else if (options->last)
		r = duration_option("--last", options->last, NS_PER_US, &window.last);
	else
		window.last = DEFAULT_LAST;
	if (r >= 0 && up_to_now && options->since && !options->until &&
	    timestamp_is_relative(options->since))
		window.last = now - window.since;

	if (r >= 0)
		*ret = window;
	return r;
}
