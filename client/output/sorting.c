/* SPDX-License-Identifier: MIT */

#include "client/output/sorting.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"

static const char *const sort_names[N_SORT_KEYS] = {
	[SORT_NAME] = "name",       [SORT_RUN] = "run",
	[SORT_WAIT] = "wait",       [SORT_SLEEP] = "sleep",
	[SORT_P50] = "p50",         [SORT_P99] = "p99",
	[SORT_MAX] = "max",         [SORT_SWITCHES] = "switches",
	[SORT_WAKEUPS] = "wakeups", [SORT_MIGRATIONS] = "migrations",
};

int sort_option(const char *text, enum sort_key *ret)
{
	/* The headings are in capitals. */
	for (enum sort_key key = SORT_NAME; key < N_SORT_KEYS; key++)
		if (strcasecmp(text, sort_names[key]) == 0) {
			*ret = key;
			return 0;
		}
	return log_error(EINVAL,
			 "--sort: '%s' is not name, run, wait, sleep, p50, p99, max, switches, "
			 "wakeups or migrations.",
			 text);
}

uint64_t tally_sort_value(const struct tally *tally, enum sort_key key)
{
	switch (key) {
	case SORT_RUN:
		return tally->time[TIME_RUN];
	case SORT_WAIT:
		return tally->time[TIME_WAIT];
	case SORT_SLEEP:
		return tally_sleep(tally);
	case SORT_P50:
		return histogram_percentile(&tally->waits, 50);
	case SORT_P99:
		return histogram_percentile(&tally->waits, 99);
	case SORT_MAX:
		return MAX(tally->waits.max, tally->longest_partial);
	case SORT_SWITCHES:
		return tally->switches;
	case SORT_WAKEUPS:
		return tally->wakeups;
	case SORT_MIGRATIONS:
		return tally_migrations(tally);
	default:
		return 0;
	}
}

uint64_t span_sort_value(const struct span_account *span, enum sort_key key)
{
	const struct tally as_tally = {
		.time = {[TIME_RUN] = span->sum.run,
			 [TIME_WAIT] = span->sum.wait,
			 [TIME_SLEEP] = span->sum.sleep},
		.waits = span->lengths,
	};

	return tally_sort_value(&as_tally, key);
}
