/* SPDX-License-Identifier: MIT */

#include "client/output/formats/conversion.h"

#include <string.h>

#include "base/log.h"
#include "codec/codec.h"
#include "export/export.h"

struct conversion {
	const struct file_format *format;
	struct file_writer *writer;
	write_fn write;
	void *userdata;
	bool output_failed;
	unsigned hosts_left;
	struct event_counts counts;
	char *stem;
};

const struct file_format html_format = {.name = "html", .extensions = {".html", ".htm"}};

/* FXT, the exporters', HTML and packed. NULL after the last. */
static const struct file_format *format_at(size_t index)
{
	size_t n_exports = 0;

	while (export_formats[n_exports])
		n_exports++;
	return index == 0               ? fxt_codec.format
	       : index <= n_exports     ? export_formats[index - 1]
	       : index == n_exports + 1 ? &html_format
	       : index == n_exports + 2 ? packed_codec.format
					: NULL;
}

const char *format_names(void)
{
	static char names[256];
	char *end = names;

	for (size_t i = 0; format_at(i); i++)
		end = stpcpy(stpcpy(end, i == 0             ? ""
					 : format_at(i + 1) ? ", "
							    : " or "),
			     format_at(i)->name);
	return names;
}

int format_option(const char *text, const struct file_format **ret)
{
	for (size_t i = 0; (*ret = format_at(i)); i++)
		if (strcmp(text, (*ret)->name) == 0)
			return 0;
	return log_error(EINVAL, "--format: '%s' is not %s.", text, format_names());
}

const struct file_format *format_for_path(const char *path)
{
	size_t length = strlen(path) - strlen(compression_suffix(compression_for_path(path)));

	for (size_t i = 0; format_at(i); i++)
		for (const char *const *at = format_at(i)->extensions; *at; at++)
			if (length >= strlen(*at) &&
			    strncasecmp(path + length - strlen(*at), *at, strlen(*at)) == 0)
				return format_at(i);
	return NULL;
}

/* The output logs its own failures. */
static int write_out(void *userdata, const void *data, size_t size)
{
	struct conversion *conversion = userdata;
	int r = conversion->write(conversion->userdata, data, size);

	conversion->output_failed |= r < 0;
	return r;
}

static int log_failure(const struct conversion *conversion, int result)
{
	if (result >= 0 || conversion->output_failed)
		return result;
	if (result == -ENOMEM)
		return log_no_memory();
	if (error_is_errno(result))
		return log_temporary_file_error(result);
	return log_error(result, "Cannot convert the trace: %m.");
}

int conversion_write(void *userdata, const struct event *events, size_t count)
{
	struct conversion *conversion = userdata;

	event_counts_add(&conversion->counts, events, count);
	for (size_t i = 0; i < count; i++)
		if (unlikely(events[i].kind == EVENT_FILE_BEGIN) && conversion->hosts_left-- == 0)
			return log_failure(conversion, ERROR_SEVERAL_HOSTS);
	return log_failure(conversion, file_writer_write(conversion->writer, events, count));
}

int conversion_flush(struct conversion *conversion)
{
	return log_failure(conversion, file_writer_flush(conversion->writer));
}

int conversion_finish(struct conversion *conversion)
{
	if (conversion->format->needs_switches && conversion->counts.of[COUNTS_SWITCHES] == 0)
		return log_error(
			ENODATA,
			"The trace has no context switches, which are all that SchedViz shows.");
	return log_failure(conversion, file_writer_finish(conversion->writer));
}

struct event_counts conversion_counts(const struct conversion *conversion, uint64_t *ret_left_out)
{
	const struct event_counts *left_out = file_writer_left_out(conversion->writer);
	struct event_counts written = conversion->counts;

	for (size_t i = 0; i < N_EVENT_COUNTERS; i++)
		written.of[i] -= left_out->of[i];
	*ret_left_out = event_counts_recorded(left_out);
	return written;
}

int conversion_new(const struct file_format *format, const char *path, bool several_hosts,
		   write_fn write, void *userdata, struct conversion **ret)
{
	CLEANUP(conversion_free) struct conversion *conversion = malloc(sizeof(*conversion));
	const char *name = path && strcmp(path, "-") != 0 ? basename(path) : NULL;
	struct file_target target = {write_out, conversion, .several_hosts = several_hosts};
	int r;

	if (!conversion)
		return log_no_memory();
	*conversion = (struct conversion){format, NULL, write, userdata,
					  .hosts_left = several_hosts ? UINT32_MAX : 1};
	if (name) {
		const char *extension = strrchr(name, '.') ?: strchr(name, '\0');

		target.name = conversion->stem = strndup(name, extension - name);
		target.plain_archive = compression_for_path(name) != COMPRESSION_NONE ||
				       strcasecmp(extension, ".tar") == 0;
	}
	r = log_failure(conversion, file_writer_new(format, &target, &conversion->writer));
	if (r >= 0)
		*ret = TAKE(conversion);
	return r;
}

void conversion_free(struct conversion *conversion)
{
	if (!conversion)
		return;
	file_writer_free(conversion->writer);
	free(conversion->stem);
	free(conversion);
}
