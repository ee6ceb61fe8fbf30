/* SPDX-License-Identifier: MIT */
#pragma once

/* Writing a stream to an output in any format. Failures are logged. */

#include "client/output/output.h"
#include "stream/file-writer.h"

/* Only a name. The report reads its trace several times, so no conversion can write it. */
extern const struct file_format html_format;

/* "fxt, perfetto, ... or html" */
const char *format_names(void);

int format_option(const char *text, const struct file_format **ret);

/* By the extension before any .gz or .zst. NULL if it is none of theirs. Logs nothing. */
const struct file_format *format_for_path(const char *path);

struct conversion;

/* path may be NULL. The caller frees *ret with conversion_free(), which accepts NULL. */
int conversion_new(const struct file_format *format, const char *path, bool several_hosts,
		   write_fn write, void *userdata, struct conversion **ret);
void conversion_free(struct conversion *conversion);
DEFINE_CLEANUP(struct conversion *, conversion_free)

/* An event_sink_fn whose userdata is the conversion, for one file or a joined stream. */
int conversion_write(void *userdata, const struct event *events, size_t count);
int conversion_flush(struct conversion *conversion);
int conversion_finish(struct conversion *conversion);
/* What has been written. *ret_left_out is how many events the format had no place for. */
struct event_counts conversion_counts(const struct conversion *conversion, uint64_t *ret_left_out);
