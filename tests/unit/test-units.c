/* SPDX-License-Identifier: MIT */

#include "base/clock.h"
#include "base/timestamp.h"
#include "tests/unit/unit.h"

static uint64_t parsed(int (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value = 0;

	ck_assert_msg(parse(text, &value) == 0, "'%s' was refused", text);
	return value;
}

TEST(durations_are_spelled_as_in_systemd)
{
	static const char *const invalid[] = {"",       " ",    "s", "-1s", "1 fortnight",
					      "1.2.3s", "1,5s", "."};
	uint64_t value = 7;

	ck_assert_uint_eq(parsed(parse_duration, "10"), 10000000000);
	ck_assert_uint_eq(parsed(parse_duration, "1min 30s"), 90000000000);
	ck_assert_uint_eq(parsed(parse_duration, " 1h30m "), 5400000000000);
	ck_assert_uint_eq(parsed(parse_duration, "1.5 Seconds"), 1500000000);
	ck_assert_uint_eq(parsed(parse_duration, ".25ms"), 250000);
	ck_assert_uint_eq(parsed(parse_duration, "3\xc2\xb5s"), 3000);
	ck_assert_uint_eq(parsed(parse_duration, "1M"), 2629800000000000);
	for (size_t i = 0; i < ELEMENTS(invalid); i++)
		ck_assert_int_eq(parse_duration(invalid[i], &value), -EINVAL);
	ck_assert_int_eq(parse_duration("300y", &value), -ERANGE);
	ck_assert_int_eq(parse_duration("99999999999999999999ns", &value), -ERANGE);
	ck_assert_uint_eq(value, 7);
}

TEST(sizes_need_a_unit)
{
	uint64_t value;

	ck_assert_uint_eq(parsed(parse_size, "64M"), 67108864);
	ck_assert_uint_eq(parsed(parse_size, "1.5 GiB"), 1610612736);
	ck_assert_uint_eq(parsed(parse_size, "4k"), 4096);
	ck_assert_uint_eq(parsed(parse_size, "100B"), 100);
	ck_assert_int_eq(parse_size("64", &value), -EINVAL);
	ck_assert_int_eq(parse_size("9999999T", &value), -ERANGE);
}

TEST(figures_are_formatted_for_people)
{
	const struct {
		struct short_text actual;
		const char *expected;
	} cases[] = {
		{format_duration(0), "0s"},
		{format_duration(999), "999ns"},
		{format_duration(1550000), "1.6ms"},
		{format_duration(90 * NS_PER_SEC), "1min 30s"},
		{format_duration(24 * NS_PER_HOUR), "1d"},
		{format_duration(UINT64_MAX), "213503d 23h"},
		{format_exact_duration(INT64_MAX), "9223372036854775807ns"},
		{format_exact_size(INT64_MAX), "9223372036854775807B"},
		{format_size(1023), "1023B"},
		{format_size(1536 * KIB), "1.5M"},
		{format_count(999), "999"},
		{format_count(UINT64_MAX), "18,446,744,073,709,551,615"},
		{format_rfc3339(1798207387000000005), "2026-12-25T14:03:07.000000005Z"},
		{format_compact_time(1798207387000000005), "20261225T140307Z"},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++)
		ck_assert_str_eq(cases[i].actual.text, cases[i].expected);
}

/* The expected values are those of date -d, in milliseconds. */
TEST(timestamps_are_spelled_as_for_journalctl)
{
	static const struct {
		const char *text;
		uint64_t expected;
	} cases[] = {
		{"now", 1798207387000},
		{"15:03", 1798207380000},
		{"14:03:07 UTC", 1798207387000},
		{"2026-12-25 14:03:07.5 UTC", 1798207387500},
		{"2026-12-25T14:03:07Z", 1798207387000},
		{"2026-12-25T09:03:07-05:00", 1798207387000},
		{"Fri 2026-12-25 15:03:07", 1798207387000},
		{"2026-07-01 12:00", 1782900000000},
		{"2026-12-25", 1798153200000},
		{"tomorrow", 1798239600000},
		{"yesterday 15:03", 1798120980000},
		{"-10min", 1798206787000},
		{"10min ago", 1798206787000},
		{"+1.5s", 1798207388500},
		{"@1798207387", 1798207387000},
	};
	static const char *const invalid[] = {"",           "noon", "25:00",      "14:03 PST",
					      "2026-02-30", "14",   "14:03:07.5x"};
	const uint64_t now = 1798207387 * NS_PER_SEC;
	uint64_t value;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	for (size_t i = 0; i < ELEMENTS(cases); i++)
		ck_assert_msg(parse_timestamp(cases[i].text, now, &value) == 0 &&
				      value == cases[i].expected * NS_PER_MS,
			      "%s", cases[i].text);
	for (size_t i = 0; i < ELEMENTS(invalid); i++)
		ck_assert_msg(parse_timestamp(invalid[i], now, &value) == -EINVAL, "%s",
			      invalid[i]);
	ck_assert_int_eq(parse_timestamp("100y ago", now, &value), -ERANGE);
}
