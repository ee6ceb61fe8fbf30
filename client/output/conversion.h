/* SPDX-License-Identifier: MIT */
#pragma once

/* Writing a stream to an output in any format. Failures are logged. */

#include "client/output/output.h"
#include "model/event.h"

enum format {
	FORMAT_FXT,
	FORMAT_PERFETTO,
	FORMAT_JSON,
	FORMAT_SYSTRACE,
	FORMAT_SCHEDVIZ,
	FORMAT_SCHEDVIZ_PROTO,
	FORMAT_HTML,
	N_FORMATS,
};

#define FORMAT_NAMES "fxt, perfetto, json, systrace, schedviz, schedviz-proto or html"

int format_option(const char *text, enum format *ret);
/* By the extension before any .gz or .zst. N_FORMATS if it is none of theirs. Logs nothing. */
enum format format_for_path(const char *path);

struct conversion;

/* path may be NULL. The caller frees *ret with conversion_free(), which accepts NULL. */
int conversion_new(enum format format, const char *path, bool several_hosts, write_fn write,
		   void *userdata, struct conversion **ret);
void conversion_free(struct conversion *conversion);
DEFINE_CLEANUP(struct conversion *, conversion_free)

/* An event_sink_fn whose userdata is the conversion, for one file or a joined stream. */
int conversion_write(void *userdata, const struct event *events, size_t count);
int conversion_finish(struct conversion *conversion);
const struct event_counts *conversion_counts(const struct conversion *conversion);
