/* SPDX-License-Identifier: MIT */

#include "client/output/conversion.h"

#include "base/limits.h"
#include "base/log.h"
#include "client/input/messages.h"
#include "client/output/html/report.h"
#include "codec/fxt/encoder.h"
#include "export/export.h"

static const struct {
	const char *name, *extensions[4];
	const struct export_format *export;
} formats[N_FORMATS] = {
	[FORMAT_FXT] = {"fxt", {".fxt"}},
	[FORMAT_PERFETTO] = {"perfetto",
			     {".pftrace", ".perfetto-trace", ".perfetto"},
			     &perfetto_format},
	[FORMAT_JSON] = {"json", {".json"}, &chrome_format},
	[FORMAT_SYSTRACE] = {"systrace", {".systrace", ".txt"}, &systrace_format},
	[FORMAT_SCHEDVIZ] = {"schedviz", {".tar", ".tgz"}, &schedviz_archive_format},
	[FORMAT_SCHEDVIZ_PROTO] = {"schedviz-proto", {".binproto"}, &schedviz_collection_format},
	[FORMAT_HTML] = {"html", {".html", ".htm"}, &html_format},
};

struct conversion {
	struct encoder *encoder; /* one of these two */
	struct export *export;
	write_fn write;
	void *userdata;
	bool needs_switches, output_failed, began, complete;
	uint64_t time;
	struct event_counts counts;
	char *stem;
};

int format_option(const char *text, enum format *ret)
{
	for (enum format format = 0; format < N_FORMATS; format++)
		if (strcmp(text, formats[format].name) == 0) {
			*ret = format;
			return 0;
		}
	return log_error(EINVAL, "--format: '%s' is not " FORMAT_NAMES ".", text);
}

enum format format_for_path(const char *path)
{
	size_t length = strlen(path) - strlen(compression_suffix(compression_for_path(path)));

	for (enum format format = 0; format < N_FORMATS; format++)
		for (const char *const *at = formats[format].extensions; *at; at++)
			if (length >= strlen(*at) &&
			    strncasecmp(path + length - strlen(*at), *at, strlen(*at)) == 0)
				return format;
	return N_FORMATS;
}

/* The output logs its own failures. */
static int write_out(void *userdata, const void *data, size_t size)
{
	struct conversion *conversion = userdata;
	int r = conversion->write(conversion->userdata, data, size);

	conversion->output_failed |= r < 0;
	return r;
}

static int check(const struct conversion *conversion, int result)
{
	if (result >= 0 || conversion->output_failed)
		return result;
	switch (result) {
	case -ENOMEM:
	case TOO_MANY_ANALYSED_THREADS:
		return log_if_exhausted(result);
	case -EXDEV:
		return log_error(result, "These traces are from more than one host, which only "
					 "Perfetto's own format can "
					 "hold. Write to a name that ends in .pftrace, or convert "
					 "one host's at a time.");
	case -EDOM:
		return log_error(result, "One of these traces does not tell the time of day, so it "
					 "cannot be aligned with the others.");
	case -ERANGE:
		return log_error(result,
				 "Perfetto's own format has room for only 1,024 CPUs. Use FXT.");
	case -ELIBACC:
		return log_error(result,
				 "Writing an archive needs libarchive, which is not installed.");
	default:
		return log_error(result,
				 "Cannot write a temporary file: %m. TMPDIR says where they go.");
	}
}

static int encode(struct conversion *conversion, const struct event *events, size_t count)
{
	int r = 0;

	for (size_t i = 0; i < count && r >= 0; i++) {
		if (events[i].kind == EVENT_FILE_BEGIN)
			r = conversion->began
				    ? -EXDEV
				    : encoder_open(conversion->encoder, events[i].time,
						   events[i].header, write_out, conversion);
		else if (events[i].kind == EVENT_FILE_END)
			conversion->complete = events[i].complete;
		conversion->began = true;
		conversion->time = events[i].time;
	}
	return r ?: encoder_write(conversion->encoder, events, count);
}

int conversion_write(void *userdata, const struct event *events, size_t count)
{
	struct conversion *conversion = userdata;

	event_counts_add(&conversion->counts, events, count);
	return check(conversion, conversion->export
					 ? export_write(conversion->export, events, count)
					 : encode(conversion, events, count));
}

int conversion_finish(struct conversion *conversion)
{
	if (conversion->needs_switches && conversion->counts.switches == 0)
		return log_error(
			ENODATA,
			"The trace has no context switches, which are all that SchedViz shows.");
	return check(conversion, conversion->export
					 ? export_finish(conversion->export)
					 : encoder_close(conversion->encoder, conversion->time,
							 conversion->complete));
}

const struct event_counts *conversion_counts(const struct conversion *conversion)
{
	return &conversion->counts;
}

int conversion_new(enum format format, const char *path, bool several_hosts, write_fn write,
		   void *userdata, struct conversion **ret)
{
	CLEANUP(conversion_free) struct conversion *conversion = calloc(1, sizeof(*conversion));
	const char *name = path && strcmp(path, "-") != 0 ? basename(path) : NULL;
	struct export_target target = {write_out, conversion, .several_hosts = several_hosts};
	int r;

	if (!conversion)
		return log_no_memory();
	if (several_hosts && format != FORMAT_PERFETTO)
		return check(conversion, -EXDEV);
	conversion->needs_switches = format == FORMAT_SCHEDVIZ || format == FORMAT_SCHEDVIZ_PROTO;
	conversion->write = write;
	conversion->userdata = userdata;
	if (name) {
		const char *extension = strrchr(name, '.') ?: strchr(name, '\0');

		target.name = conversion->stem = strndup(name, extension - name);
		target.plain_archive = compression_for_path(name) != COMPRESSION_NONE ||
				       strcasecmp(extension, ".tar") == 0;
	}
	r = formats[format].export
		    ? export_new(formats[format].export, &target, &conversion->export)
		    : encoder_new(&conversion->encoder);
	if (r < 0)
		return check(conversion, r);
	*ret = TAKE(conversion);
	return 0;
}

void conversion_free(struct conversion *conversion)
{
	if (!conversion)
		return;
	export_free(conversion->export);
	encoder_free(conversion->encoder);
	free(conversion->stem);
	free(conversion);
}
