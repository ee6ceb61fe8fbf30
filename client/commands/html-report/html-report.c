/* SPDX-License-Identifier: MIT */

#include "client/commands/html-report/html-report.h"

#include <string.h>

#include "base/log.h"
#include "base/text-output.h"
#include "client/commands/html-report/findings.h"
#include "client/output/html/page.h"

#define MAX_WARNINGS 16
#define MAX_WARNING_SIZE 1024

struct page {
	struct query *query;
	struct text_output *text;
	size_t n_findings;
	uint64_t events_left; /* for timelines, which the hosts that stand out most get first */
	struct event_counts counts;
};

/* The page's reader never sees the terminal. */
static char warnings[MAX_WARNINGS][MAX_WARNING_SIZE];
static size_t n_warnings;

static void keep_warning(const char *text)
{
	for (size_t i = 0; i < n_warnings; i++)
		if (strncmp(warnings[i], text, MAX_WARNING_SIZE - 1) == 0)
			return;
	if (n_warnings < MAX_WARNINGS)
		snprintf(warnings[n_warnings++], MAX_WARNING_SIZE, "%s", text);
}

void html_report_keep_warnings(void)
{
	n_warnings = 0;
	log_copy_warnings(keep_warning);
}

static void add_advice(void *list, bool is_warning, const char *text)
{
	if (is_warning)
		json_append(list, json_text(text));
}

static json_object *warnings_to_json(const struct query *query)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < n_warnings; i++)
		json_append(list, json_text(warnings[i]));
	who_give_advice(query->who, add_advice, list);
	return list;
}

/* The timeline is NULL for the findings of a whole fleet. */
static int print_findings(struct page *page, json_object *findings, struct timeline_file *timeline)
{
	FILE *out = page->text->file;
	int r;

	if (page->n_findings == 0) {
		print_report_start(out);
		json_set(findings, "warnings", warnings_to_json(page->query));
	}
	print_findings_start(out, page->n_findings++, findings);
	r = timeline ? timeline_file_print(timeline, out) : 0;
	print_findings_end(out);
	return r ?: text_output_flush(page->text);
}

static int add_host(struct page *page)
{
	CLEANUP(timeline_file_free) struct timeline_file *timeline = NULL;
	CLEANUP(json_object_put) json_object *findings = NULL;
	const struct timeline_facts *facts;
	int r = timeline_file_new(&page->query->selector, page->events_left, &timeline);

	r = r ?: query_read(page->query, timeline_file_write, timeline);
	r = r ?: timeline_file_finish(timeline);
	r = r ?: gather_findings(page->query, timeline, &findings);
	if (r < 0)
		return r;
	facts = timeline_file_facts(timeline);
	event_counts_sum(&page->counts, &facts->counts);
	if (!facts->is_too_large)
		page->events_left -= event_counts_recorded(&facts->counts);
	return print_findings(page, findings, timeline);
}

static int add_fleet(struct page *page)
{
	CLEANUP(json_object_put) json_object *findings = NULL;
	int r = gather_findings(page->query, NULL, &findings)
			?: print_findings(page, findings, NULL);
	json_object *hosts = json_get(findings, "hosts", json_type_array);

	for (size_t i = 0; i < json_length(hosts) && r >= 0; i++) {
		query_choose_host(page->query,
				  json_get_text(json_object_array_get_idx(hosts, i), "host") ?: "");
		r = add_host(page);
	}
	query_choose_host(page->query, NULL);
	return r;
}

int write_html_report(struct query *query, struct output *output, struct event_counts *ret_counts)
{
	CLEANUP(text_output_free) struct text_output *text = text_output_new(output_write, output);
	struct page page = {query, text, .events_left = MAX_TIMELINE_EVENTS};
	int r;

	if (!text)
		return log_no_memory();
	r = source_has_several_hosts(query->source) ? add_fleet(&page) : add_host(&page);
	if (r < 0)
		return r;
	print_report_end(text->file);
	*ret_counts = page.counts;
	return text_output_flush(text);
}
