/* SPDX-License-Identifier: MIT */

#include "base/timestamp.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/io.h"

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	if (length <= suffix_length || strcasecmp(text + length - suffix_length, suffix) != 0)
		return false;
	text[length - suffix_length] = '\0';
	return true;
}

static int add_duration(uint64_t base, bool subtract, const char *text, uint64_t ret[static 2])
{
	uint64_t span;
	int r;

	r = parse_duration(text, &span);
	if (r < 0)
		return r;
	if (subtract ? span > base : span > INT64_MAX - base)
		return -ERANGE;
	ret[0] = ret[1] = subtract ? base - span : base + span;
	return 0;
}

/* Removes a trailing zone, and returns whether there was one. */
static bool cut_zone(char *text, long *ret_offset)
{
	char *clock = strchr(text, ':');
	char *sign = clock ? strpbrk(clock, "+-") : NULL;
	struct tm zone = {};
	const char *end;

	*ret_offset = 0;
	if (cut_suffix(text, " UTC") || cut_suffix(text, "Z"))
		return true;
	end = sign ? strptime(sign, "%z", &zone) : NULL;
	if (!end || *end)
		return false;
	*ret_offset = zone.tm_gmtoff;
	sign[sign[-1] == ' ' ? -1 : 0] = '\0';
	return true;
}

/* Returns what follows the date, which is all of the text if it has none. */
static const char *take_date(const char *text, struct tm *date)
{
	static const char *const days[] = {"yesterday", "today", "tomorrow"};
	static const char *const forms[] = {"%a %y-%m-%d", "%y-%m-%d", "%a %Y-%m-%d", "%Y-%m-%d",
					    "%b %d"};
	struct tm parsed, checked;
	const char *end = NULL;

	for (int i = 0; i < (int)ELEMENTS(days); i++)
		if (strncasecmp(text, days[i], strlen(days[i])) == 0) {
			date->tm_mday += i - 1;
			return text + strlen(days[i]);
		}

	for (size_t i = 0; !end && i < ELEMENTS(forms); i++) {
		parsed = *date;
		end = strptime(text, forms[i], &parsed);
	}
	if (!end)
		return text;
	checked = parsed;
	timegm(&checked);
	if (checked.tm_mday != parsed.tm_mday) /* such as 30 February */
		return text;
	*date = parsed;
	return end + (toupper(end[0]) == 'T' && end[1]);
}

static int take_clock(const char *text, struct tm *time, uint64_t *ret_fraction)
{
	const char *end;

	*ret_fraction = 0;
	if (!*text)
		return 0;
	end = strptime(text, "%H:%M", time);
	if (end && *end == ':') {
		end = strptime(end, ":%S", time);
		if (end && *end == '.' && !end[1 + strspn(end + 1, "0123456789")])
			return parse_duration(end, ret_fraction);
	}
	return end && !*end ? 0 : -EINVAL;
}

/* The other moment at which the local clock showed this time, as it was set back; or this one. */
static time_t other_reading(time_t seconds)
{
	const time_t day = NS_PER_DAY / NS_PER_SEC;
	long offset = localtime_r(&seconds, &(struct tm){})->tm_gmtoff;

	for (time_t near = seconds - day; near <= seconds + day; near += 2 * day) {
		long near_offset = localtime_r(&near, &(struct tm){})->tm_gmtoff;
		time_t other = seconds + offset - near_offset;

		if (other > 0 && other != seconds &&
		    localtime_r(&other, &(struct tm){})->tm_gmtoff == near_offset)
			return other;
	}
	return seconds;
}

/* summer is as tm_isdst. */
static int parse_calendar(char *text, uint64_t now, int summer, uint64_t ret[static 2])
{
	long offset;
	bool zoned = cut_zone(text, &offset);
	time_t seconds = (time_t)(now / NS_PER_SEC) + offset, other;
	uint64_t fraction;
	struct tm time;
	int r;

	if (zoned)
		gmtime_r(&seconds, &time);
	else
		localtime_r(&seconds, &time);
	time.tm_hour = time.tm_min = time.tm_sec = 0;
	r = take_clock(take_date(text, &time), &time, &fraction);
	if (r < 0)
		return r;

	time.tm_isdst = summer;
	seconds = zoned ? timegm(&time) - offset : mktime(&time);
	if (seconds < 0 || (uint64_t)seconds >= INT64_MAX / NS_PER_SEC)
		return -ERANGE;
	other = zoned || summer >= 0 ? seconds : other_reading(seconds);
	ret[0] = MIN(seconds, other) * NS_PER_SEC + fraction;
	ret[1] = MAX(seconds, other) * NS_PER_SEC + fraction;
	return 0;
}

static bool is_known_zone(const char *name)
{
	char path[PATH_MAX], magic[sizeof("TZif")];

	snprintf(path, sizeof(path), "%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
	return isalpha((unsigned char)*name) &&
	       read_attribute(magic, sizeof(magic), "%s", path) > 0 && strcmp(magic, "TZif") == 0;
}

static int parse_in_zone(char *text, const char *zone, uint64_t now, uint64_t ret[static 2])
{
	const char *own = getenv("TZ");
	CLEANUP(free) char *saved = own ? strdup(own) : NULL;
	int r;

	if ((own && !saved) || setenv("TZ", zone, true) < 0)
		return -ENOMEM;
	tzset();
	r = parse_calendar(text, now, -1, ret);
	if (saved)
		setenv("TZ", saved, true);
	else
		unsetenv("TZ");
	tzset();
	return r;
}

/* The last word may be the local zone's abbreviation, or any zone's name. */
static int parse_with_named_zone(char *text, uint64_t now, uint64_t ret[static 2])
{
	char *space = strrchr(text, ' ');

	tzset();
	for (int summer = 0; space && isalpha((unsigned char)space[1]) && summer <= 1; summer++)
		if (strcasecmp(space + 1, tzname[summer]) == 0) {
			*space = '\0';
			return parse_calendar(text, now, summer, ret);
		}
	if (!space || !is_known_zone(space + 1))
		return parse_calendar(text, now, -1, ret);
	*space = '\0';
	return parse_in_zone(text, space + 1, now, ret);
}

int parse_timestamp_readings(const char *text, uint64_t now, uint64_t ret[static 2])
{
	char copy[128];
	size_t length;

	text += strspn(text, " ");
	for (length = strlen(text); length > 0 && text[length - 1] == ' ';)
		length--;
	if (length == 0 || length >= sizeof(copy))
		return -EINVAL;
	memcpy(copy, text, length);
	copy[length] = '\0';

	if (strcasecmp(copy, "now") == 0)
		return add_duration(now, false, "0", ret);
	if (copy[0] == '@')
		return add_duration(0, false, copy + 1, ret);
	if (copy[0] == '+' || copy[0] == '-')
		return add_duration(now, copy[0] == '-', copy + 1, ret);
	if (cut_suffix(copy, " ago"))
		return add_duration(now, true, copy, ret);
	if (cut_suffix(copy, " left"))
		return add_duration(now, false, copy, ret);
	return parse_with_named_zone(copy, now, ret);
}

int parse_timestamp(const char *text, uint64_t now, uint64_t *ret)
{
	uint64_t readings[2];
	int r = parse_timestamp_readings(text, now, readings);

	if (r >= 0)
		*ret = readings[0];
	return r;
}

bool timestamp_is_relative(const char *text)
{
	return text[strspn(text, " ")] == '-' || strcasestr(text, " ago");
}

bool timestamp_lacks_date(const char *text)
{
	return strptime(text, "%H:%M", &(struct tm){});
}

bool timestamp_lacks_seconds(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon && colon[1 + strspn(colon + 1, "0123456789")] != ':';
}

static struct tm split_time(uint64_t time, struct tm *(*split)(const time_t *, struct tm *))
{
	time_t seconds = (time_t)(time / NS_PER_SEC);
	struct tm parts;

	split(&seconds, &parts);
	return parts;
}

struct short_text format_rfc3339(uint64_t time)
{
	struct tm parts = split_time(time, gmtime_r);
	struct short_text out;
	size_t length = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", &parts);

	snprintf(out.text + length, sizeof(out.text) - length, ".%09" PRIu64 "Z",
		 time % NS_PER_SEC);
	return out;
}

struct short_text format_compact_time(uint64_t time)
{
	struct tm parts = split_time(time, gmtime_r);
	struct short_text out;

	strftime(out.text, sizeof(out.text), "%Y%m%dT%H%M%SZ", &parts);
	return out;
}

struct short_text format_local_time(uint64_t time)
{
	struct tm parts = split_time(time, localtime_r);
	struct short_text out = {};

	strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S %Z", &parts);
	return out;
}

struct short_text format_local_milliseconds(uint64_t time)
{
	struct tm parts = split_time(time, localtime_r);
	struct short_text out = {};
	size_t length = strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S", &parts);

	snprintf(out.text + length, sizeof(out.text) - length, ".%03" PRIu64 " %s",
		 time % NS_PER_SEC / NS_PER_MS, parts.tm_zone);
	return out;
}
