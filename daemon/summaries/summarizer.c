/* SPDX-License-Identifier: MIT */

#include "daemon/summaries/summarizer.h"

#include "analysis/summary/encoding.h"
#include "base/log.h"
#include "codec/codec.h"
#include "model/header.h"

static uint64_t last_boundary(const struct summarizer *summarizer, uint64_t time)
{
	return time - (time + summarizer->wall_offset) % summarizer->stretch;
}

static void begin_stretch(struct summarizer *summarizer, uint64_t time)
{
	summarizer->start = time;
	summarizer->due = last_boundary(summarizer, time + CLOCK_TOLERANCE) + summarizer->stretch;
	summarizer->open_since = time + summarizer->wall_offset;
}

int summarizer_cut(void *userdata, uint64_t time)
{
	struct summarizer *summarizer = userdata;
	struct analyser *analyser = summarizer->analyser;
	const struct summary_extent extent = {summarizer->open_since,
					      time + summarizer->wall_offset};
	CLEANUP(summary_free) struct summary *summary = NULL;
	json_object *header;

	if (!summarizer->open_since || time <= summarizer->start)
		return 0;
	begin_stretch(summarizer, time);
	if (analyser_give_figures(analyser, time) < 0 || analyser->has_failed)
		return 0;
	if (report_take_summary(analyser->report, &summary) < 0)
		return log_no_memory();
	header = analysis_overview(analyser->analysis)->header;
	summary->header =
		header ? json_copy(header) : header_new(NULL, summarizer->categories, extent.start);
	if (!summary->header)
		return log_no_memory();
	summary->extent = extent;
	summary->overview.categories &= header_categories(summary->header);
	summarizer->on_summary(summarizer->userdata, TAKE(summary));
	return 0;
}

/* A longer silence, such as a suspend, is one stretch instead of many empty ones. */
static void cut_until(struct summarizer *summarizer, uint64_t time)
{
	if (likely(time < summarizer->due))
		return;
	summarizer_cut(summarizer, summarizer->due);
	if (time >= summarizer->due)
		summarizer_cut(summarizer, last_boundary(summarizer, time));
}

static void take_clock(struct summarizer *summarizer, const struct event *clock)
{
	uint64_t offset = clock->wall_time - clock->time;

	if (summarizer->open_since &&
	    (uint64_t)llabs((int64_t)(offset - summarizer->wall_offset)) < MAX_STEP_IN_FILE) {
		summarizer->wall_offset = offset;
		return;
	}
	summarizer_cut(summarizer, clock->time);
	summarizer->wall_offset = offset;
	begin_stretch(summarizer, clock->time);
}

static void on_time(void *userdata, uint64_t time, bool is_last)
{
	struct summarizer *summarizer = userdata;

	cut_until(summarizer, time);
	if (!is_last)
		return;
	summarizer_cut(summarizer, time);
	summarizer->open_since = 0;
	summarizer->due = UINT64_MAX;
}

static size_t before_events(void *userdata, const struct event *events, size_t count)
{
	struct summarizer *summarizer = userdata;
	size_t n = 1;

	on_time(summarizer, events->time, events->kind == EVENT_FILE_END);
	if (events->kind == EVENT_CLOCK)
		take_clock(summarizer, events);
	while (n < count && events[n].time < summarizer->due && events[n].kind != EVENT_CLOCK &&
	       events[n].kind != EVENT_FILE_END)
		n++;
	return n;
}

static int on_figures(void *userdata, struct report *report, uint64_t time)
{
	return report_gather(report);
}

static int attach(void *userdata, struct analysis *analysis)
{
	struct summarizer *summarizer = userdata;

	summarizer->open_since = 0;
	summarizer->due = UINT64_MAX;
	return 0;
}

void summarizer_init(struct summarizer *summarizer)
{
	summarizer->user = (struct live_user){attach,
					      summarizer,
					      .on_figures = on_figures,
					      .wants_summary = true,
					      .before_events = before_events,
					      .on_time = on_time};
}
