/* SPDX-License-Identifier: MIT */

#include <err.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void (*target)(const uint8_t *data, size_t size);

void require(int condition, const char *what)
{
	if (condition)
		return;
	warnx("%s", what);
	abort();
}

const char *fuzz_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	require(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size,
		"cannot write the input");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	/* tracectl tells formats apart by content, so most targets differ only in their seeds. */
	static const struct {
		const char *name;
		__typeof__(target) run;
	} targets[] = {
		{"fxt", fuzz_trace},           {"text", fuzz_trace},
		{"schedviz", fuzz_schedviz},   {"apps", fuzz_apps},
		{"control", fuzz_control},     {"values", fuzz_values},
		{"documents", fuzz_documents}, {"packed", fuzz_packed},
		{"summary", fuzz_summary},     {"perf-map", fuzz_perf_map},
		{"perf-data", fuzz_trace},     {"protobuf", fuzz_trace},
	};

	for (size_t i = 0; i < ELEMENTS(targets); i++)
		if (strcmp(getenv("FUZZ_TARGET") ?: "", targets[i].name) == 0)
			target = targets[i].run;
	if (!target)
		errx(EXIT_USAGE, "FUZZ_TARGET names no target");
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target(data, size);
	return 0;
}
