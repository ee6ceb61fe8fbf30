/* SPDX-License-Identifier: MIT */

/*
 * Reads the files that it is given, with a span for each.
 *
 *     cc tracer-example.c $(pkg-config --cflags --libs libtracer) -o tracer-example
 *     tracectl record --categories storage -o demo.fxt -- ./tracer-example /etc/passwd
 *     tracectl report --by span demo.fxt
 *
 * With EXAMPLE_TRACE set, it saves a trace of its own there, and needs no daemon.
 */

#include <stdio.h>
#include <stdlib.h>
#include <tracer.h>

static size_t read_file(const char *path)
{
	TRACE_DURATION("storage", "read", "path", path);
	FILE *file = fopen(path, "r");
	char buffer[4096];
	size_t total = 0, n;

	if (!file) {
		TRACE_INSTANT("storage", "missing", "errno", errno);
		return 0;
	}
	while ((n = fread(buffer, 1, sizeof(buffer), file)) > 0)
		total += n;
	fclose(file);
	return total;
}

int main(int argc, char *argv[])
{
	const char *own_path = getenv("EXAMPLE_TRACE");
	struct tracer_trace *trace = NULL;
	size_t total = 0;
	int r = 0;

	tracer_connect();
	if (own_path)
		r = tracer_trace_new(NULL, 0, &trace);
	for (int i = 1; i < argc; i++) {
		total += read_file(argv[i]);
		TRACE_COUNTER("storage", "progress", "files", i, "bytes", total);
	}
	printf("%zu bytes\n", total);
	if (trace)
		r = tracer_trace_save(trace, TRACER_FORMAT_FXT, own_path);
	tracer_trace_destroy(trace);
	return r < 0;
}
