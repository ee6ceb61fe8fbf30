/* SPDX-License-Identifier: MIT */

#include <string.h>

#include "codec/fxt/vocabulary.h"
#include "import/importer.h"

#define SIGNATURE(bytes) .signature = (bytes), .size = sizeof(bytes) - 1

static bool looks_like_json(const char *start, size_t size)
{
	size_t at = 0;

	while (at < size && start[at] && strchr(" \t\r\n[", start[at]))
		at++;
	return at + 2 <= size && memcmp(start + at, "{\"", 2) == 0;
}

static bool looks_like_protobuf(const char *start, size_t size)
{
	size_t controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += start[i] > 0 && start[i] < '\t';
	return controls > 2 && *start == '\n' && !memmem(start, size, "TRACE:", strlen("TRACE:"));
}

/* The first row that matches is taken. One without an importer is known, but not read. */
static const struct foreign_format {
	const char *name;
	int (*import)(struct importer *importer);
	bool (*matches)(const char *start, size_t size); /* or else by the signature */
	const char *signature;
	size_t size, offset;
	const char *advice, *advice_is_for;
	bool is_summary;
} formats[] = {
	{"FXT", import_fxt, starts_as_fxt},
	{"SchedViz archive", import_schedviz, SIGNATURE("ustar"), .offset = 257},
	{"JSON, such as a Chrome trace", NULL, looks_like_json},
	{"a protobuf, such as a Perfetto trace or a SchedViz collection", NULL, looks_like_protobuf,
	 .advice = "traceconv systrace FILE", .advice_is_for = "a Perfetto trace"},
	{"a summary", SIGNATURE(SUMMARY_MAGIC), .is_summary = true},
	{"a perf.data file", SIGNATURE("PERFILE2"), .advice = "perf script --ns -i FILE"},
	{"a trace-cmd trace.dat file", SIGNATURE("\x17\x08\x44tracing"),
	 .advice = "trace-cmd report -N -t -i FILE"},
	{"compressed with xz", SIGNATURE("\3757zXZ"), .advice = "xz -dc FILE"},
	{"compressed with bzip2", SIGNATURE("BZh"), .advice = "bzip2 -dc FILE"},
	{"a ZIP archive", SIGNATURE("PK\x03\x04"), .advice = "unzip -p FILE"},
	{"ftrace text", import_text, SIGNATURE("")},
};

static const struct foreign_format *format_of(struct decompressor *input)
{
	const char *start;
	size_t size = decompressor_peek(input, MAX_PEEK_SIZE, &start);
	const struct foreign_format *format = formats;

	while (format->matches ? !format->matches(start, size)
			       : size < format->offset + format->size ||
					 memcmp(start + format->offset, format->signature,
						format->size) != 0)
		format++;
	return format;
}

static int import_foreign(struct decompressor *input, event_sink_fn sink, void *userdata,
			  struct trace_outcome *ret, struct import_outcome *outcome)
{
	const struct foreign_format *format = format_of(input);
	struct importer importer = {input, .outcome = outcome};
	int r;

	if (!format->import) {
		*outcome = (struct import_outcome){.refused = format->name,
						   format->advice,
						   format->advice_is_for,
						   format->is_summary};
		ret->error = ERROR_NOT_A_TRACE;
		return 0;
	}
	outcome->format = format->name;
	importer.rebuilder = rebuilder_new(sink, userdata, outcome);
	ret->error = importer.rebuilder ? format->import(&importer) : -ENOMEM;
	if (!importer.rebuilder)
		return 0;

	r = rebuilder_finish(importer.rebuilder, ret->error == 0 && !outcome->cut_off);
	ret->any = rebuilder_began(importer.rebuilder);
	ret->error = ret->error ?: rebuilder_own_error(importer.rebuilder) ?: ret->any ? 0 : ERROR_NO_EVENTS;
	ret->complete = ret->error == 0 && !outcome->cut_off;
	ret->offset = importer.offset;
	rebuilder_free(importer.rebuilder);
	return MIN(r, 0);
}

int import_trace(read_fn read, void *source, event_sink_fn sink, void *userdata,
		 struct trace_outcome *ret, struct import_outcome *ret_import)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	int r;

	*ret_import = (struct import_outcome){};
	*ret = (struct trace_outcome){.error = decompressor_new(read, source, &input)};
	if (ret->error < 0)
		return 0;
	ret->codec = codec_for(input);
	r = ret->codec ? ret->codec->decode(input, sink, userdata, ret)
		       : import_foreign(input, sink, userdata, ret, ret_import);
	trace_outcome_finish(ret, input);
	return r;
}

bool is_fxt_file(int fd)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;

	return decompressor_new(read_from_fd, &fd, &input) >= 0 &&
	       format_of(input)->import == import_fxt;
}
