/* SPDX-License-Identifier: MIT */

#include "client/output/html/report.h"

#include "base/compressor.h"
#include "base/text-output.h"
#include "client/output/findings-json.h"
#include "client/output/html/heat.h"
#include "client/output/html/page.h"
#include "client/output/html/timeline-data.h"

/* Past either, a browser would struggle, and the report has only the findings. */
#define MAX_TIMELINE_EVENTS 3000000
#define MAX_TIMELINE_SIZE ((uint64_t)128 * 1024 * 1024)
#define PART_SIZE ((size_t)64 * 1024)
#define WORST_WAITS 10
#define BLAME_ROWS 10

struct html {
	const struct file_target *target;
	struct report *report;
	struct heat heat;
	struct event_counts counts;
	uint64_t start, end;

	FILE *timeline; /* compressed; it comes after the findings */
	struct compressor *compressor;
	struct protobuf part;
	uint64_t timeline_time, timeline_size;
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct base64 {
	FILE *out;
	uint32_t bits, n_bits;
};

static int write_timeline(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -errno;
}

static bool has_timeline(const struct html *html)
{
	return event_counts_recorded(&html->counts) <= MAX_TIMELINE_EVENTS &&
	       html->timeline_size <= MAX_TIMELINE_SIZE;
}

static int flush_part(struct html *html)
{
	html->timeline_size += html->part.size;
	return protobuf_flush(&html->part, compressor_write, html->compressor);
}

static int select_all(void *userdata, const struct actor *actor, struct actor_view *view,
		      const struct actor_view *previous)
{
	view->selected = true;
	return 0;
}

/* The timeline draws a wait from its beginning, so it is told when the analysis takes one back. */
static int on_unknown(void *userdata, const struct actor_view *view, const struct interval *unknown)
{
	struct html *html = userdata;

	if (has_timeline(html))
		timeline_put_unknown(&html->part, &html->timeline_time,
				     unknown->actor->info->id.tid, html->end, unknown->start);
	return 0;
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	const struct sched_state *state = context->state;
	struct html *html = self;
	int r = 0;

	if (event->kind == EVENT_FILE_BEGIN)
		html->start = html->timeline_time = event->time;
	html->end = event->time;
	event_counts_add(&html->counts, event, 1);
	/* The analysis ends things itself, and would take these for a thread lost from sight. */
	if (!event->closing)
		r = analysis_write(report_analysis(html->report), event, 1);
	if (has_timeline(html))
		timeline_put(&html->part, &html->timeline_time, event, state);
	r = r ?: heat_add(&html->heat, event, state);
	return r == 0 && html->part.size >= PART_SIZE ? flush_part(html) : r;
}

/* Times count from the start, since JavaScript's numbers cannot hold those since boot. */
static json_object *worst_waits_from_start(const struct html *html)
{
	json_object *list = worst_waits_to_json(html->report);

	for (size_t i = 0; i < json_length(list); i++) {
		json_object *wait = json_object_array_get_idx(list, i);

		json_set_number(wait, "start_ns", json_get_number(wait, "start_ns") - html->start);
	}
	return list;
}

static int add_findings(struct html *html, json_object *findings)
{
	const struct overview *overview = analysis_overview(report_analysis(html->report));
	json_object *sums = json_object_new_object(), *blame = json_object_new_array();
	CLEANUP(free) struct blame *list = NULL;
	struct tally total;
	size_t count = 0;
	int r = report_total(html->report, &total)
			?: report_blame(html->report, ONE_FOR_SMALL_NEIGHBOURS, &list, &count);

	for (size_t i = 0; i < MIN(count, BLAME_ROWS); i++)
		json_append(blame, blame_to_json(&list[i]));
	json_set_overview(findings, html->report);
	json_set_tally(sums, &total, overview);
	json_set(findings, "total", sums);
	json_set(findings, "blame", blame);
	json_set(findings, "histogram", histogram_to_json(&total.waits));
	json_set(findings, "worst_waits", worst_waits_from_start(html));
	json_set(findings, "heat", heat_to_json(&html->heat, html->end));
	json_set(findings, "metadata",
		 json_object_get(json_get(overview->header, "metadata", json_type_object)));
	json_set_decimal(findings, "utilization", load_utilization(&overview->load), 4);
	if (overview->is_partial || overview->load.cpu_time == 0)
		json_set(findings, "utilization", NULL);
	json_set_number(findings, "events", event_counts_recorded(&html->counts));
	json_set_number(findings, "max_events", MAX_TIMELINE_EVENTS);
	tally_done(&total);
	return r;
}

static int write_base64(void *userdata, const void *data, size_t size)
{
	struct base64 *state = userdata;

	for (const uint8_t *at = data; size-- > 0; at++) {
		state->bits = state->bits << 8 | *at;
		for (state->n_bits += 8; state->n_bits >= 6; state->n_bits -= 6)
			putc_unlocked(digits[state->bits >> (state->n_bits - 6) & 63], state->out);
	}
	return 0;
}

static int print_timeline(struct html *html, FILE *out)
{
	struct base64 state = {out};
	int r = compressor_finish(html->compressor)
			?: copy_temporary_file(html->timeline, write_base64, &state);

	/* Browsers need no padding, only the last bits filled up to a digit. */
	if (state.n_bits > 0)
		putc(digits[state.bits << (6 - state.n_bits) & 63], out);
	return r;
}

static int finish(void *self)
{
	struct html *html = self;
	CLEANUP(text_output_free)
	struct text_output *text = text_output_new(html->target->write, html->target->userdata);
	CLEANUP(json_object_put) json_object *findings = json_object_new_object();
	int r = text && findings ? flush_part(html) ?: add_findings(html, findings) : -ENOMEM;

	if (r < 0)
		return r;
	print_report_start(text->file, findings);
	r = has_timeline(html) ? print_timeline(html, text->file) : 0;
	print_report_end(text->file);
	return r ?: text_output_flush(text);
}

static void done(void *self)
{
	struct html *html = self;

	/* Its analysis may still tell the timeline of something. */
	report_free(html->report);
	heat_done(&html->heat);
	compressor_free(html->compressor);
	protobuf_done(&html->part);
	if (html->timeline)
		fclose(html->timeline);
}

static int init(void *self, const struct file_target *target)
{
	const struct observer observer = {
		.on_actor = select_all, .on_unknown = on_unknown, .userdata = self};
	struct html *html = self;
	int r;

	html->target = target;
	html->timeline = temporary_file();
	r = html->timeline ? compressor_new(COMPRESSION_GZIP, write_timeline, html->timeline,
					    &html->compressor)
			   : -errno;
	r = r
		    ?: report_new(&(struct report_options){.n_worst = WORST_WAITS,
							   .without_threads = true},
				  &html->report);
	return r
		       ?: analysis_add_observer(report_analysis(html->report), &observer) < 0
			  ? -ENOMEM
			  : 0;
}

const struct file_format html_format = {
	.name = "html",
	.extensions = {".html", ".htm"},
	.size = sizeof(struct html),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
