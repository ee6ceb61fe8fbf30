/* SPDX-License-Identifier: MIT */

/* Packed files and summaries, from beneath their compression and checksums. */

#include "codec/packed/block.h"
#include "tests/fuzz/fuzz.h"

/* Each block is its flags, count, first time, length and wall offset, and then sized columns. */
void fuzz_packed(const uint8_t *data, size_t size)
{
	static struct block_buffers buffers;
	CLEANUP(bytes_done) struct bytes file = {};
	struct cursor in = {data, data + size};

	while (in.at < in.end) {
		struct block block = {cursor_byte(&in)};

		block.n_events = (uint16_t)cursor_number(&in);
		block.first_time = cursor_number(&in);
		block.last_time = block.first_time + cursor_number(&in);
		block.wall_offset = cursor_number(&in);
		for (struct cursor *column = block.columns; column < block.columns + N_COLUMNS;
		     column++) {
			size_t length = 0;
			const uint8_t *at = cursor_sized(&in, &length);

			*column = in.failed ? (struct cursor){data, data}
					    : (struct cursor){at, at + length};
		}
		require(block_write(&block, &buffers, bytes_write, &file) >= 0,
			"cannot write a block");
	}
	fuzz_trace(file.data ?: data, file.size);
}

static char folder[] = "/tmp/fuzz-XXXXXX", link_path[sizeof(folder) + sizeof("/a.summary")];

static void remove_link(void)
{
	unlink(link_path);
	rmdir(folder);
}

/* A summary is told by its name, and may be uncompressed. */
void fuzz_summary(const uint8_t *data, size_t size)
{
	static const struct {
		const struct command *command;
		const char *words[MAX_OPTION_WORDS];
	} uses[] = {
		{&report_command},
		{&report_command, {"--json", "--every", "1s"}},
		{&report_command, {"--by", "process", "--last", "500ms"}},
		{&report_command, {"--every", "1s"}},
		{&why_command},
		{&why_command, {"--json", "--cgroup", "*"}},
		{&why_command, {"--comm", "w*", "--last", "500ms"}},
		{&stalls_command, {"--over", "1ms"}},
		{&diff_command, {"--at-mark", "*"}},
	};
	const char *path = fuzz_file(data, size);

	if (!*link_path) {
		require(mkdtemp(folder) != NULL, "cannot make a folder");
		snprintf(link_path, sizeof(link_path), "%s/a.summary", folder);
		require(symlink(path, link_path) == 0 && atexit(remove_link) == 0,
			"cannot make a link");
	}
	for (size_t use = 0; use < ELEMENTS(uses); use++)
		fuzz_command(uses[use].command, link_path, uses[use].words);
}
