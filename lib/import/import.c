/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/decompressor.h"
#include "import/importer.h"

#define START_SIZE 4096
#define FXT_MAGIC "\x10\x00\x04\x46\x78\x54\x16\x00"
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

/* The input, of which the start has been looked at. */
struct input {
	read_fn read;
	void *userdata;
	uint64_t bytes;
	struct decompressor *unpacker;
	int error; /* met while looking */
	size_t size, used;
	char start[START_SIZE];
};

static const struct {
	const char *signature;
	size_t size;
	const char *name, *advice;
} refusals[] = {
	{SIGNATURE("PERFILE2"), "a perf.data file", "perf script --ns -i FILE"},
	{SIGNATURE("\x17\x08\x44tracing"), "a trace-cmd trace.dat file",
	 "trace-cmd report -N -t -i FILE"},
	{SIGNATURE("\xfd"
		   "7zXZ"),
	 "compressed with xz", "xz -dc FILE"},
	{SIGNATURE("BZh"), "compressed with bzip2", "bzip2 -dc FILE"},
	{SIGNATURE("PK\x03\x04"), "a ZIP archive", "unzip -p FILE"},
};

static ssize_t read_counting(void *userdata, void *buffer, size_t size)
{
	struct input *input = userdata;
	ssize_t n = input->read(input->userdata, buffer, size);

	input->bytes += MAX(n, 0);
	return n;
}

static int input_open(struct input *input)
{
	int r = decompressor_new(read_counting, input, &input->unpacker);
	ssize_t n = 1;

	while (r >= 0 && n > 0 && input->size < START_SIZE) {
		n = decompressor_read(input->unpacker, input->start + input->size,
				      START_SIZE - input->size);
		input->size += MAX(n, 0);
		/* Ours may be a live stream, which must not be kept waiting. */
		if (input->size >= 3 * sizeof(uint64_t) &&
		    memcmp(input->start, SIGNATURE(FXT_MAGIC)) == 0)
			break;
	}
	input->error = (int)MIN(n, 0);
	return r;
}

static ssize_t read_input(void *userdata, void *buffer, size_t size)
{
	struct input *input = userdata;

	if (input->used == input->size)
		return input->error ?: decompressor_read(input->unpacker, buffer, size);
	size = MIN(size, input->size - input->used);
	memcpy(buffer, input->start + input->used, size);
	input->used += size;
	return (ssize_t)size;
}

static bool has_at(const struct input *input, size_t offset, const char *bytes, size_t size)
{
	return input->size >= offset + size && memcmp(input->start + offset, bytes, size) == 0;
}

/* By the name of its first provider. One that is too short to tell is reported as ours would be. */
static bool is_ours(const struct input *input)
{
	if (input->size < 3 * sizeof(uint64_t))
		return input->error < 0 || has_at(input, 0, SIGNATURE(FXT_MAGIC));
	return has_at(input, 0, SIGNATURE(FXT_MAGIC)) &&
	       has_at(input, 16, "tracerd", sizeof("tracerd"));
}

static bool looks_like_json(const struct input *input)
{
	size_t at = 0;

	while (at < input->size && input->start[at] && strchr(" \t\r\n[", input->start[at]))
		at++;
	return has_at(input, at, SIGNATURE("{\""));
}

static bool looks_like_protobuf(const struct input *input)
{
	size_t controls = 0;

	for (size_t i = 0; i < input->size; i++)
		controls += input->start[i] > 0 && input->start[i] < '\t';
	return has_at(input, 0, SIGNATURE("\n")) && controls > 2 &&
	       !memmem(input->start, input->size, SIGNATURE("TRACE:"));
}

static bool refuse(const struct input *input, struct import_outcome *outcome)
{
	for (size_t i = 0; i < ELEMENTS(refusals); i++)
		if (has_at(input, 0, refusals[i].signature, refusals[i].size)) {
			outcome->refused = refusals[i].name;
			outcome->advice = refusals[i].advice;
		}
	if (looks_like_json(input)) {
		outcome->refused = "JSON, such as a Chrome trace";
	} else if (looks_like_protobuf(input)) {
		outcome->refused = "a protobuf, such as a Perfetto trace or a SchedViz collection";
		outcome->advice = "traceconv systrace FILE";
		outcome->advice_is_for = "a Perfetto trace";
	}
	return outcome->refused;
}

static int run_importer(struct input *input, struct importer *importer)
{
	const size_t tar_magic_at = 257;

	if (has_at(input, 0, SIGNATURE(FXT_MAGIC)))
		return import_fxt(importer);
	if (has_at(input, tar_magic_at, SIGNATURE("ustar")))
		return import_schedviz(importer);
	return refuse(input, importer->outcome) ? -EMEDIUMTYPE
						: import_text(importer, input->start, input->size);
}

static int import_other(struct input *input, event_sink_fn sink, void *userdata,
			struct trace_outcome *ret, struct import_outcome *outcome)
{
	struct importer importer = {read_input, input, rebuilder_new(sink, userdata, outcome),
				    outcome, &input->bytes};
	int r = 0;

	ret->error = importer.rebuilder ? run_importer(input, &importer) : -ENOMEM;
	if (importer.rebuilder) {
		r = rebuilder_finish(importer.rebuilder, ret->error == 0 && !outcome->cut_off);
		ret->any = rebuilder_began(importer.rebuilder);
		ret->error = ret->error ?: rebuilder_own_error(importer.rebuilder);
		rebuilder_free(importer.rebuilder);
	}
	if (!ret->any && ret->error == 0)
		ret->error = -ENOMSG;
	ret->complete = ret->error == 0 && !outcome->cut_off;
	ret->offset = importer.offset;
	return MIN(r, 0);
}

int import_trace(read_fn read, void *source, event_sink_fn sink, void *userdata,
		 struct trace_outcome *ret, struct import_outcome *ret_import)
{
	struct input input = {read, source};
	int r;

	*ret_import = (struct import_outcome){};
	*ret = (struct trace_outcome){.error = input_open(&input)};
	if (ret->error < 0)
		return 0;
	r = is_ours(&input) ? trace_stream_read(read_input, &input, sink, userdata, ret)
			    : import_other(&input, sink, userdata, ret, ret_import);
	ret->bytes = input.bytes;
	ret->compression = decompressor_compression(input.unpacker);
	ret->packed_offset = decompressor_damage_offset(input.unpacker);
	decompressor_free(input.unpacker);
	return r;
}

bool is_fxt_file(int fd)
{
	struct input input = {read_from_fd, &fd};
	bool is_fxt = input_open(&input) >= 0 && has_at(&input, 0, SIGNATURE(FXT_MAGIC));

	decompressor_free(input.unpacker);
	return is_fxt;
}

void note_unreadable(struct import_outcome *outcome, uint64_t number, const char *line)
{
	if (outcome->unreadable++ > 0)
		return;
	outcome->first_unreadable = number;
	snprintf(outcome->unreadable_text, sizeof(outcome->unreadable_text), "%s",
		 line + strspn(line, " "));
}
