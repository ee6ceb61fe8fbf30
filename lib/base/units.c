/* SPDX-License-Identifier: MIT */

#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

struct unit {
	const char *names[5];
	uint64_t factor;
};

/* Case matters only for M, a month, against m, a minute; the first match wins. */
static const struct unit time_units[] = {
	{{"ns", "nsec"}, 1},
	{{"us", "usec", "\xc2\xb5s", "\xce\xbcs"}, NS_PER_US},
	{{"ms", "msec"}, NS_PER_MS},
	{{"s", "sec", "second", "seconds", ""}, NS_PER_SEC},
	{{"min", "m", "minute", "minutes"}, NS_PER_MINUTE},
	{{"h", "hr", "hour", "hours"}, NS_PER_HOUR},
	{{"d", "day", "days"}, NS_PER_DAY},
	{{"w", "week", "weeks"}, 7 * NS_PER_DAY},
	{{"M", "month", "months"}, 2629800 * NS_PER_SEC},
	{{"y", "year", "years"}, 31557600 * NS_PER_SEC},
	{},
};

static const struct unit size_units[] = {
	{{"B"}, 1},
	{{"K", "KB", "KiB"}, KIB},
	{{"M", "MB", "MiB"}, MIB},
	{{"G", "GB", "GiB"}, GIB},
	{{"T", "TB", "TiB"}, 1024 * GIB},
	{},
};

static const struct unit frequency_units[] = {
	{{"Hz", ""}, 1}, {{"kHz"}, 1000}, {{"MHz"}, 1000000}, {{"GHz"}, 1000000000}, {},
};

static uint64_t find_factor(const struct unit *units, const char *name, size_t length,
			    int (*compare)(const char *, const char *, size_t))
{
	for (const struct unit *unit = units; unit->factor; unit++)
		for (size_t i = 0; i < ELEMENTS(unit->names) && unit->names[i]; i++)
			if (strlen(unit->names[i]) == length &&
			    compare(unit->names[i], name, length) == 0)
				return unit->factor;
	return 0;
}

/* Adds one number with its unit to the total, and moves past it. */
static int add_term(const char **text, const struct unit *units, unsigned __int128 *total)
{
	uint64_t whole = 0, fraction = 0, scale = 1, factor;
	const char *at = *text;
	size_t length;

	if (!isdigit(at[0]) && !(at[0] == '.' && isdigit(at[1])))
		return -EINVAL;
	for (; isdigit(*at); at++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *at - '0', &whole))
			return -ERANGE;
	if (*at == '.')
		for (at++; isdigit(*at); at++)
			if (scale < NS_PER_SEC) {
				fraction = fraction * 10 + (*at - '0');
				scale *= 10;
			}
	if (*at == '.')
		return -EINVAL;

	at += strspn(at, " \t");
	length = strcspn(at, " \t.0123456789");
	factor = find_factor(units, at, length, strncmp)
			 ?: find_factor(units, at, length, strncasecmp);
	if (factor == 0)
		return -EINVAL;

	*total += (unsigned __int128)whole * factor + (unsigned __int128)fraction * factor / scale;
	*text = at + length + strspn(at + length, " \t");
	return *total > INT64_MAX ? -ERANGE : 0;
}

static int parse_sum(const char *text, const struct unit *units, uint64_t *ret)
{
	unsigned __int128 total = 0;

	text += strspn(text, " \t");
	do {
		int r = add_term(&text, units, &total);
		if (r < 0)
			return r;
	} while (*text);
	*ret = total;
	return 0;
}

int parse_duration(const char *text, uint64_t *ret_ns)
{
	return parse_sum(text, time_units, ret_ns);
}

int parse_size(const char *text, uint64_t *ret_bytes)
{
	return parse_sum(text, size_units, ret_bytes);
}

int parse_frequency(const char *text, uint64_t *ret_hertz)
{
	unsigned __int128 hertz = 0;
	int r = add_term(&text, frequency_units, &hertz);

	if (r < 0 || *text || hertz == 0)
		return r ?: -EINVAL;
	*ret_hertz = hertz;
	return 0;
}

int parse_integer(const char *text, int64_t *ret)
{
	char *end;
	int64_t value;

	if (!isdigit(text[text[0] == '-']))
		return -EINVAL;
	errno = 0;
	value = strtoll(text, &end, 10);
	if (*end)
		return -EINVAL;
	if (errno)
		return -ERANGE;
	*ret = value;
	return 0;
}

/* To one decimal place, which is left out when it is zero. */
static struct short_text format_scaled(uint64_t value, uint64_t factor, const char *unit)
{
	unsigned __int128 tenths = ((unsigned __int128)value * 10 + factor / 2) / factor;
	uint64_t whole = tenths / 10;
	unsigned decimal = tenths % 10;
	struct short_text out;

	if (decimal == 0)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", whole, unit);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%u%s", whole, decimal, unit);
	return out;
}

static struct short_text format_pair(uint64_t ns, const struct unit *large,
				     const struct unit *small)
{
	uint64_t rounded = ns + MIN(small->factor / 2, UINT64_MAX - ns);
	uint64_t rest = rounded % large->factor / small->factor;
	struct short_text out;
	int length = snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", rounded / large->factor,
			      large->names[0]);

	if (rest > 0)
		snprintf(out.text + length, sizeof(out.text) - length, " %" PRIu64 "%s", rest,
			 small->names[0]);
	return out;
}

struct short_text format_duration(uint64_t ns)
{
	const struct unit *unit = time_units;

	if (ns == 0)
		return format_scaled(0, 1, "s");
	while (unit->factor < NS_PER_DAY && ns >= unit[1].factor)
		unit++;
	if (unit->factor >= NS_PER_MINUTE)
		return format_pair(ns, unit, unit - 1);
	return format_scaled(ns, unit->factor, unit->names[0]);
}

struct short_text format_size(uint64_t bytes)
{
	const struct unit *unit = size_units;

	while (unit[1].factor && bytes >= unit[1].factor)
		unit++;
	return format_scaled(bytes, unit->factor, unit->names[0]);
}

static struct short_text format_exact(uint64_t value, const struct unit *units, uint64_t largest)
{
	const struct unit *best = units;

	for (const struct unit *unit = units + 1; unit->factor && unit->factor <= largest; unit++)
		if (value % unit->factor == 0 && value > 0)
			best = unit;
	return format_scaled(value, best->factor, best->names[0]);
}

struct short_text format_exact_duration(uint64_t ns)
{
	return format_exact(ns, time_units, NS_PER_HOUR);
}

struct short_text format_exact_size(uint64_t bytes)
{
	return format_exact(bytes, size_units, UINT64_MAX);
}

struct short_text format_count(uint64_t count)
{
	struct short_text out = {};
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			out.text[at++] = ',';
		out.text[at++] = digits[i];
	}
	return out;
}

struct short_text format_counted(uint64_t count, const char *noun)
{
	struct short_text out = format_count(count);
	size_t length = strlen(out.text);

	snprintf(out.text + length, sizeof(out.text) - length, " %s%s", noun,
		 count == 1 ? "" : "s");
	return out;
}
