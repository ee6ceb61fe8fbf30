/* SPDX-License-Identifier: MIT */

#include <string.h>
#include <sys/stat.h>

#include "codec/fxt/vocabulary.h"
#include "import/importer.h"
#include "protobuf/reader.h"

#define SIGNATURE(bytes) .signature = (bytes), .size = sizeof(bytes) - 1

static bool looks_like_json(const char *start, size_t size)
{
	size_t at = 0;

	while (at < size && start[at] && strchr(" \t\r\n[", start[at]))
		at++;
	if (at == size || start[at++] != '{')
		return false;
	while (at < size && start[at] && strchr(" \t\r\n", start[at]))
		at++;
	return at < size && start[at] == '"';
}

/* A list of messages, of which the first is well formed and holds bytes that text does not. */
static bool looks_like_protobuf(const char *start, size_t size)
{
	struct cursor cursor = {(const uint8_t *)start, (const uint8_t *)start + size};
	uint64_t tag = size >= 2 ? cursor_number(&cursor) : 0, length = cursor_number(&cursor);
	bool is_whole = length <= (size_t)(cursor.end - cursor.at), has_controls = false;
	struct protobuf_field field;

	if (cursor.failed ||
	    (tag != PROTOBUF_TAG(1, WIRE_BYTES) && tag != PROTOBUF_TAG(2, WIRE_BYTES)))
		return false;
	for (size_t i = 0; i < size; i++)
		has_controls |= start[i] > 0 && start[i] < '\t';
	cursor.end = is_whole ? cursor.at + length : cursor.end;
	while (protobuf_next(&cursor, &field))
		;
	return has_controls && (!is_whole || !cursor.failed) &&
	       !memmem(start, size, "TRACE:", strlen("TRACE:"));
}

#define NOT_READ(what) .refusal = "is " what ", which tracectl does not read"
#define CONVERT_WITH(command) .advice = "Convert it with '" command "'."

/* The first row that matches is taken. One without an importer is known, but not read. */
static const struct foreign_format {
	const char *name;
	int (*import)(struct importer *importer);
	bool (*matches)(const char *start, size_t size); /* or else by the signature */
	const char *signature;
	size_t size, offset;
	const char *refusal, *advice;
} formats[] = {
	{"FXT", import_fxt, starts_as_fxt},
	{"SchedViz archive", import_schedviz_archive, SIGNATURE("ustar"), .offset = 257},
	{"perf.data", import_perf_data, SIGNATURE("PERFILE2")},
	{"trace.dat", import_trace_dat, SIGNATURE("\x17\x08\x44tracing")},
	{.matches = looks_like_json, NOT_READ("JSON, such as a Chrome trace")},
	{"protobuf", import_protobuf, looks_like_protobuf},
	{SIGNATURE(SUMMARY_MAGIC), .refusal = "is a summary, and has no events",
	 .advice = "report, why, stalls and diff read summaries, from files whose names end in "
		   ".summary and without traces beside them."},
	{SIGNATURE("2ELIFREP"), NOT_READ("a perf.data file from a big-endian machine"),
	 CONVERT_WITH(PERF_SCRIPT " -i FILE")},
	{SIGNATURE("\3757zXZ"), NOT_READ("compressed with xz"), CONVERT_WITH("xz -dc FILE")},
	{SIGNATURE("BZh"), NOT_READ("compressed with bzip2"), CONVERT_WITH("bzip2 -dc FILE")},
	{SIGNATURE("PK\x03\x04"), NOT_READ("a ZIP archive"), CONVERT_WITH("unzip -p FILE")},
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

int append_to_temporary_file(FILE **file, read_fn read, void *userdata)
{
	char buffer[64 * 1024];
	ssize_t n;

	if (!*file && !(*file = temporary_file()))
		return ERROR_TEMPORARY_FILE;
	while ((n = read(userdata, buffer, sizeof(buffer))) > 0)
		if (write_all(fileno(*file), buffer, n) < 0)
			return ERROR_TEMPORARY_FILE;
	return (int)n;
}

int importer_seekable(struct importer *importer, int *ret_fd, uint64_t *ret_size)
{
	bool is_at_hand = importer->options->fd >= 0 &&
			  decompressor_compression(importer->input) == COMPRESSION_NONE;
	int damage = is_at_hand ? 0
				: append_to_temporary_file(&importer->copy, decompressor_read,
							   importer->input);
	struct stat status;

	if (damage < 0 && !error_is_damage(damage))
		return damage;
	*ret_fd = is_at_hand ? importer->options->fd : fileno(importer->copy);
	if (fstat(*ret_fd, &status) < 0)
		return -errno;
	*ret_size = status.st_size;
	importer->file_size = is_at_hand ? status.st_size : 0;
	return damage;
}

static int import_foreign(struct importer *importer, event_sink_fn sink, void *userdata,
			  struct trace_outcome *ret)
{
	const struct foreign_format *format = format_of(importer->input);
	struct import_outcome *outcome = importer->outcome;
	int r;

	if (!format->import) {
		ret->error = refuse(outcome, format->refusal, format->advice);
		return 0;
	}
	outcome->format = format->name;
	importer->rebuilder = rebuilder_new(sink, userdata, outcome);
	ret->error = importer->rebuilder ? format->import(importer) : -ENOMEM;
	if (!importer->rebuilder)
		return 0;

	r = rebuilder_finish(importer->rebuilder, ret->error == 0 && !outcome->cut_off);
	ret->any = rebuilder_began(importer->rebuilder);
	ret->error = ret->error ?: rebuilder_own_error(importer->rebuilder) ?: ret->any ? 0 : ERROR_NO_EVENTS;
	ret->complete = ret->error == 0 && !outcome->cut_off;
	ret->offset = importer->offset;
	rebuilder_free(importer->rebuilder);
	return MIN(r, 0);
}

int import_trace(read_fn read, void *source, const struct import_options *options,
		 event_sink_fn sink, void *userdata, struct trace_outcome *ret,
		 struct import_outcome *ret_import)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	struct importer importer = {.options = options, .outcome = ret_import};
	int r;

	*ret_import = (struct import_outcome){};
	*ret = (struct trace_outcome){.error = decompressor_new(read, source, &input)};
	if (ret->error < 0)
		return 0;
	importer.input = input;
	ret->codec = codec_for(input);
	r = ret->codec ? ret->codec->decode(input, sink, userdata, ret)
		       : import_foreign(&importer, sink, userdata, ret);
	trace_outcome_finish(ret, input);
	ret->bytes = importer.file_size ?: ret->bytes;
	if (importer.copy)
		fclose(importer.copy);
	return r;
}

bool is_fxt_file(int fd)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;

	return decompressor_new(read_from_fd, &fd, &input) >= 0 &&
	       format_of(input)->import == import_fxt;
}
