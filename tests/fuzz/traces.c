/* SPDX-License-Identifier: MIT */

/* Files, through tracectl's own commands, so that whatever a reader lets by meets every sink. */

#include <string.h>

#include <fcntl.h>

#include "import/import.h"
#include "stream/pipeline.h"
#include "stream/validate.h"
#include "tests/fuzz/fuzz.h"

#define BLOCK ((size_t)512)
#define CONVERT(format) \
	{ \
		&convert_command, \
		{ \
			"-o", "/dev/null", "--format", format \
		} \
	}

static const struct {
	const struct command *command;
	const char *words[MAX_OPTION_WORDS];
} uses[] = {
	{&info_command},
	{&info_command, {"--json"}},
	{&dump_command},
	{&dump_command, {"--json"}},
	{&report_command},
	{&report_command, {"--json"}},
	{&report_command, {"--by", "span"}},
	{&report_command, {"--by", "process", "--last", "200us"}},
	{&report_command, {"--by", "host", "--since", "@1"}},
	/* These end within the seeds that have programs' spans and a gap. */
	{&report_command, {"--json", "--since", "@1", "--until", "@1798236658.669"}},
	{&waits_command, {"--since", "@1798236658.668", "--until", "@1798236660.9006"}},
	{&report_command, {"--every", "1s"}},
	{&why_command},
	{&profile_command, {"--state", "all"}},
	{&profile_command, {"--format", "folded"}},
	{&profile_command, {"--format", "pprof"}},
	{&profile_command, {"--format", "html"}},
	{&waits_command},
	{&waits_command, {"--csv", "--comm", "*a*"}},
	CONVERT("fxt"),
	CONVERT("packed"),
	CONVERT("perfetto"),
	CONVERT("json"),
	CONVERT("systrace"),
	CONVERT("schedviz"),
	CONVERT("schedviz-proto"),
	CONVERT("html"),
};

void fuzz_command(const struct command *command, const char *path, const char *const *options)
{
	const char *words[MAX_OPTION_WORDS + 2] = {command->name, path};
	struct invocation invocation = {command, 2, (char **)words};

	while (*options)
		words[invocation.argc++] = *options++;
	optind = 0;
	require(command->run(&invocation) != EXIT_USAGE, "a file is no wrong usage");
}

/* The importers and the pipeline keep the promises, whatever a damaged file holds. */
static void validate(const char *path, const struct range *range)
{
	CLEANUP(validator_free) struct validator *imported = validator_new(NULL, NULL);
	CLEANUP(validator_free) struct validator *joined = validator_new(NULL, NULL);
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct import_outcome import;
	struct trace_outcome outcome;

	require(pipeline_init(&pipeline, range, validator_write, joined) >= 0, "cannot begin");
	import_trace(read_from_fd, &fd, &(struct import_options){-1}, pipeline_write, &pipeline,
		     &outcome, &import);
	pipeline_finish(&pipeline);
	require(!validator_failure(joined), validator_failure(joined));

	lseek(fd, 0, SEEK_SET);
	if (import.format)
		import_trace(read_from_fd, &fd, &(struct import_options){fd}, validator_write,
			     imported, &outcome, &import);
	require(!validator_failure(imported), validator_failure(imported));
}

/* Any change to the input may choose another command. With FUZZ_ALL, each input meets them all. */
static void use_file(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);
	size_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += data[i];
	validate(path, sum % 2 ? NULL : &(struct range){0, NO_END, true});
	for (size_t use = 0; use < ELEMENTS(uses); use++)
		if (use == sum % ELEMENTS(uses) || getenv("FUZZ_ALL"))
			fuzz_command(uses[use].command, path, uses[use].words);
}

void fuzz_trace(const uint8_t *data, size_t size)
{
	use_file(data, size);
}

static void write_member(FILE *tar, const char *name, size_t name_size, const char *data,
			 size_t size)
{
	char header[BLOCK] = "";
	unsigned sum = 0;

	memcpy(header, name, MIN(name_size, 99));
	sprintf(header + 100, "%07o%c%07o%c%07o%c%011zo%c%011o%c        0", 0644, 0, 0, 0, 0, 0,
		size, 0, 0, 0);
	memcpy(header + 257, "ustar\00000", sizeof("ustar\00000"));
	for (size_t i = 0; i < BLOCK; i++)
		sum += (uint8_t)header[i];
	sprintf(header + 148, "%06o", sum);
	fwrite(header, 1, BLOCK, tar);
	fwrite(data, 1, size, tar);
	fwrite((char[BLOCK]){}, 1, -size % BLOCK, tar);
}

/*
 * No change would get past tar's checksums, and libarchive is not ours to test. So the input is the
 * members, divided by '=', each with its name on its first line.
 */
void fuzz_schedviz(const uint8_t *data, size_t size)
{
	const char *end = (const char *)data + size;
	CLEANUP(free) char *archive = NULL;
	size_t archive_size;
	FILE *tar = open_memstream(&archive, &archive_size);

	for (const char *at = (const char *)data, *next; at < end; at = next + (next < end)) {
		const char *body;

		next = memchr(at, '=', end - at) ?: end;
		body = memchr(at, '\n', next - at);
		if (body)
			write_member(tar, at, body - at, body + 1, next - body - 1);
	}
	fwrite((char[2 *BLOCK]){}, 1, size % 8 ? 2 * BLOCK : 0, tar);
	fclose(tar);
	use_file((uint8_t *)archive, archive_size);
}
