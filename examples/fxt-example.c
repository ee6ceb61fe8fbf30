/* SPDX-License-Identifier: MIT */

/*
 * Writes a small trace, and prints the events of any.
 *
 *     cc fxt-example.c $(pkg-config --cflags --libs libfxt) -o fxt-example
 *     ./fxt-example write demo.fxt && ./fxt-example read demo.fxt
 */

#include <fxt.h>
#include <inttypes.h>
#include <stdio.h>

static int write_trace(const char *path)
{
	const struct fxt_argument size = {
		.type = FXT_ARGUMENT_UINT64, .name = fxt_text("size"), .number = 4096};
	const struct fxt_event span = {
		.kind = FXT_EVENT_COMPLETE,
		.time = 1000,
		.trailer = 3500,
		.process = 1,
		.thread = 2,
		.category = fxt_text("storage"),
		.name = fxt_text("read"),
	};
	struct fxt_writer *writer;
	int r = fxt_writer_new_file("example", path, &writer);

	if (r < 0)
		return r;
	/* These can be encoded, and a failure of the output shows again when it is closed. */
	fxt_write_process_name(writer, 1, "server");
	fxt_write_thread_name(writer, 1, 2, "worker");
	fxt_write_event(writer, &span, &size, 1);
	return fxt_writer_close(writer);
}

static int read_trace(const char *path)
{
	const struct fxt_record *record;
	struct fxt_reader *reader;
	int r = fxt_reader_new_file(path, &reader);

	if (r < 0)
		return r;
	while ((r = fxt_reader_next(reader, &record)) > 0)
		if (record->type == FXT_RECORD_EVENT)
			printf("%" PRIu64 " %.*s\n", record->event.time,
			       (int)record->event.name.size, record->event.name.text);
	fxt_reader_free(reader);
	return r;
}

int main(int argc, char *argv[])
{
	int r;

	if (argc != 3) {
		fputs("Usage: fxt-example write|read FILE\n", stderr);
		return 2;
	}
	r = strcmp(argv[1], "write") == 0 ? write_trace(argv[2]) : read_trace(argv[2]);
	if (r < 0)
		fprintf(stderr, "%s: %s\n", argv[2], strerror(-r));
	return r < 0;
}
