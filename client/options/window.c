/* SPDX-License-Identifier: MIT */

#include "client/options/window.h"

#include <errno.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/timestamp.h"

#define DEFAULT_LAST NS_PER_MINUTE
#define DEFAULT_AROUND (10 * NS_PER_SEC)

bool window_take_option(struct window_options *options, int code, const char *text)
{
	const char **const places[] = {&options->last, &options->since, &options->until,
				       &options->around, &options->length};

	if (code < OPTION_LAST || code > OPTION_WINDOW)
		return false;
	*places[code - OPTION_LAST] = text;
	return true;
}

bool window_is_given(const struct window_options *options)
{
	return options->last || options->since || options->around;
}

static int time_option(const char *name, const char *text, uint64_t now, uint64_t *ret)
{
	if (parse_timestamp(text, now, ret) < 0)
		return log_error(EINVAL, "%s: '%s' is not a time such as %s.", name, text,
				 TIMESTAMP_EXAMPLES);
	return 0;
}

static int resolve_around(const struct window_options *options, uint64_t now, struct window *window)
{
	uint64_t middle, length = DEFAULT_AROUND;

	if (time_option("--around", options->around, now, &middle) < 0 ||
	    (options->length &&
	     duration_option("--window", options->length, NS_PER_US, &length) < 0))
		return -EINVAL;
	window->since = middle - MIN(middle, length / 2);
	window->until = middle + (length - length / 2);
	return 0;
}

static int resolve_since(const struct window_options *options, uint64_t now, bool up_to_now,
			 struct window *window)
{
	if (time_option("--since", options->since, now, &window->since) < 0 ||
	    (options->until && time_option("--until", options->until, now, &window->until) < 0))
		return -EINVAL;
	if (window->since >= window->until)
		return log_error(EINVAL, "--since (%s) must come before --until (%s).",
				 format_local_time(window->since).text,
				 format_local_time(window->until).text);
	if (up_to_now && !options->until && timestamp_is_relative(options->since))
		window->last = now - window->since;
	return 0;
}

bool window_lacks_date(const struct window_options *options)
{
	const char *first = options->around ?: options->since;

	return first && timestamp_lacks_date(first) &&
	       (!options->until || timestamp_lacks_date(options->until));
}

static int resolve_on_day(const struct window_options *options, uint64_t day, struct window *ret)
{
	*ret = (struct window){.until = NO_END};
	return options->around ? resolve_around(options, day, ret)
			       : resolve_since(options, day, false, ret);
}

int window_resolve_after(const struct window_options *options, uint64_t start, struct window *ret)
{
	int r = resolve_on_day(options, start, ret);
	/* A window without an end is taken to begin as near to the start as it can. */
	uint64_t end = ret->until == NO_END ? ret->since + NS_PER_DAY / 2 : ret->until;

	return r >= 0 && end <= start ? resolve_on_day(options, start + NS_PER_DAY, ret) : r;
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

	if (options->around)
		r = resolve_around(options, now, &window);
	else if (options->since)
		r = resolve_since(options, now, up_to_now, &window);
	else if (options->last)
		r = duration_option("--last", options->last, NS_PER_US, &window.last);
	else
		window.last = DEFAULT_LAST;
	if (r >= 0)
		*ret = window;
	return r;
}
