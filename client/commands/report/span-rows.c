/* SPDX-License-Identifier: MIT */

#include "client/commands/report/span-rows.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/output/findings-json.h"
#include "client/output/table.h"

#define NAME_WIDTH 48
#define CATEGORY_WIDTH 20

static void add_name(struct table *table, const struct span_account *account)
{
	table_add_short(table, account->name->name.text, NAME_WIDTH);
	table_add_short(table, account->name->category.text, CATEGORY_WIDTH);
}

static void add_times(struct table *table, const struct span_times *times)
{
	table_add_duration(table, times->total);
	table_add_duration(table, times->run);
	table_add_duration(table, times->wait);
	table_add_duration(table, times->sleep);
	table_add_duration(table, span_unknown_time(times));
}

static int print_sums(const struct span_account **list, size_t count)
{
	struct table table = table_new(
		"SPAN|CATEGORY|>COUNT|>PARTIAL|>TOTAL|>RUN|>WAIT|>SLEEP|>UNKNOWN|>P50|>P99|>MAX");

	for (size_t i = 0; i < count; i++) {
		add_name(&table, list[i]);
		table_add_count(&table, list[i]->lengths.count);
		table_add_count(&table, list[i]->partial);
		add_times(&table, &list[i]->sum);
		table_add_duration(&table, histogram_percentile(&list[i]->lengths, 50));
		table_add_duration(&table, histogram_percentile(&list[i]->lengths, 99));
		table_add_duration(&table, list[i]->lengths.max);
	}
	return table_finish(&table, stdout);
}

static int print_slowest(const struct span_account **list, size_t count)
{
	struct table table =
		table_new("SLOWEST|CATEGORY|AT|>TID|>TOTAL|>RUN|>WAIT|>SLEEP|>UNKNOWN|MAIN CAUSE");

	for (size_t i = 0; i < count; i++) {
		const struct span_times *times = &list[i]->slowest;
		uint64_t start = list[i]->slowest_start;

		if (list[i]->lengths.count == 0)
			continue;
		add_name(&table, list[i]);
		table_add(&table, "%s", start ? format_local_milliseconds(start).text : "?");
		table_add(&table, "%u", list[i]->slowest_tid);
		add_times(&table, times);
		table_add(&table, "%s", times->wait ? cause_names[main_cause(times->causes)] : "-");
	}
	return table_finish(&table, stdout);
}

static void add_reasons(struct table *table, const struct span_times *times, const bool *is_shown)
{
	for (size_t reason = 0; reason < N_REASONS; reason++)
		if (is_shown[reason])
			table_add_duration(table, times->reasons[reason]);
}

/* With a column for each reason that any of them has. */
static int print_sleep(const struct span_account **list, size_t count)
{
	char headings[256] = "ASLEEP|CATEGORY|IN", *end = headings + strlen(headings);
	bool is_shown[N_REASONS] = {}, any = false;
	struct table table;

	for (size_t reason = 0; reason < N_REASONS; reason++) {
		for (size_t i = 0; i < count; i++)
			is_shown[reason] |= list[i]->sum.reasons[reason] > 0;
		if (!is_shown[reason])
			continue;
		any = true;
		end = stpcpy(end, "|>");
		for (const char *at = reason_names[reason]; *at; at++)
			*end++ = (char)toupper(*at);
	}
	table = table_new(headings);
	for (size_t i = 0; i < count; i++) {
		if (list[i]->sum.sleep == 0)
			continue;
		add_name(&table, list[i]);
		table_add(&table, "all");
		add_reasons(&table, &list[i]->sum, is_shown);
		if (list[i]->lengths.count < 2)
			continue;
		add_name(&table, list[i]);
		table_add(&table, "slowest");
		add_reasons(&table, &list[i]->slowest, is_shown);
	}
	fputs(any ? "\n" : "", stdout);
	return table_finish(&table, stdout);
}

static int compare_by_key(const void *a, const void *b, void *userdata)
{
	const struct span_account *first = *(void *const *)a, *second = *(void *const *)b;
	enum sort_key key = *(enum sort_key *)userdata;

	return (key == SORT_NAME
			? strverscmp(first->name->name.text, second->name->name.text)
			: COMPARE(span_sort_value(second, key), span_sort_value(first, key)))
		       ?: COMPARE(second->sum.total, first->sum.total);
}

/* The caller frees the list. NULL without memory. */
static const struct span_account **list_spans(const struct report *report, enum sort_key key,
					      size_t *ret_count)
{
	const struct span_account **list = spans_list(report_spans(report), ret_count);

	if (list && key != SORT_DEFAULT)
		qsort_r(list, *ret_count, sizeof(void *), compare_by_key, &key);
	return list;
}

int print_spans(const struct report *report, enum sort_key key, size_t limit)
{
	size_t count = 0;
	CLEANUP(free) const struct span_account **list = list_spans(report, key, &count);
	int r;

	if (!list)
		return log_no_memory();
	putchar('\n');
	if (count == 0) {
		puts("No spans. A program's are recorded only with --categories, or Categories= "
		     "for the\n"
		     "rotating files. 'tracectl categories' lists what running programs have.");
		return 0;
	}
	r = print_sums(list, MIN(count, limit));
	if (count > limit)
		printf("and %s more, which '--limit all' shows\n",
		       format_count(count - limit).text);
	putchar('\n');
	return r ?: print_slowest(list, MIN(count, limit)) ?: print_sleep(list, MIN(count, limit));
}

static void set_times(json_object *object, const struct span_times *times)
{
	json_set_number(object, "total_ns", times->total);
	json_set_number(object, "run_ns", times->run);
	json_set_number(object, "wait_ns", times->wait);
	json_set_number(object, "sleep_ns", times->sleep);
	json_set_number(object, "unknown_ns", span_unknown_time(times));
	json_set(object, "causes", causes_to_json(times->causes));
	json_set(object, "sleep_reasons", reasons_to_json(times->reasons));
}

static json_object *account_to_json(const struct span_account *account)
{
	json_object *object = json_object_new_object();
	json_object *slowest = account->lengths.count ? json_object_new_object() : NULL;

	json_set_text(object, "name", account->name->name.text);
	json_set_text(object, "category", account->name->category.text);
	json_set_number(object, "count", account->lengths.count);
	json_set_number(object, "partial_count", account->partial);
	set_times(object, &account->sum);
	json_set_number(object, "p50_ns", histogram_percentile(&account->lengths, 50));
	json_set_number(object, "p99_ns", histogram_percentile(&account->lengths, 99));
	json_set_number(object, "max_ns", account->lengths.max);
	if (slowest) {
		json_set_time(slowest, "time", account->slowest_start);
		json_set_number(slowest, "tid", account->slowest_tid);
		set_times(slowest, &account->slowest);
	}
	json_set(object, "slowest", slowest);
	return object;
}

json_object *spans_to_json(const struct report *report, enum sort_key key, size_t limit)
{
	size_t count = 0;
	CLEANUP(free) const struct span_account **list = list_spans(report, key, &count);
	json_object *array = list ? json_object_new_array() : NULL;

	for (size_t i = 0; array && i < MIN(count, limit); i++)
		json_append(array, account_to_json(list[i]));
	return array;
}
