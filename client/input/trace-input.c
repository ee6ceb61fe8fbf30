/* SPDX-License-Identifier: MIT */

#include "client/input/trace-input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "client/input/import-messages.h"
#include "client/input/manifest.h"
#include "client/input/messages.h"

struct reading {
	event_sink_fn sink;
	void *userdata;
	bool quiet;
	struct import_options import;
	struct input_report report;
};

bool counts_as_corrupt(const struct trace_outcome *outcome)
{
	return outcome->error < 0 && (outcome->error != ERROR_CUT_OFF || !outcome->any);
}

static int read_one(struct reading *reading, int fd, bool is_stored, struct trace_outcome *outcome)
{
	struct input_report *report = &reading->report;
	int r = is_stored ? trace_read(read_from_fd, &fd, reading->sink, reading->userdata, outcome)
			  : import_trace(read_from_fd, &fd, &reading->import, reading->sink,
					 reading->userdata, outcome, &report->import);

	report->files += outcome->any;
	report->bytes += outcome->bytes;
	report->compression = outcome->codec == &packed_codec
				      ? stored_formats[STORED_PACKED].name
				      : compression_name(outcome->compression);
	report->complete &= outcome->complete;
	report->corrupt |= counts_as_corrupt(outcome);
	return r;
}

static int read_file(struct reading *reading, int fd, const char *name)
{
	struct trace_outcome outcome;
	int r = read_one(reading, fd, false, &outcome);

	if (r < 0 || (reading->quiet && (outcome.error == 0 || trace_is_damaged(&outcome))))
		return r;
	return log_import(name, &reading->import, &reading->report.import, &outcome)
		       ?: log_trouble(name, &outcome);
}

int list_stored_files(const char *directory, struct stored_file **ret, size_t *ret_count)
{
	CLEANUP(close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int r = fd < 0 ? -errno : directory_list(fd, ANY_TRACES, ret, ret_count);

	return r < 0 ? log_unreadable(directory, r) : 0;
}

static int read_stored_file(struct reading *reading, int directory_fd, const char *directory,
			    struct stored_file *file)
{
	CLEANUP(close) int fd = directory_open_file(directory_fd, file);
	struct trace_outcome outcome = {.error = fd};

	/* The daemon has only just made it, or has deleted it since we listed it. */
	if ((file->size == 0 && !file->finished) || fd == -ENOENT)
		return 0;
	return (fd < 0 ? 0 : read_one(reading, fd, true, &outcome))
		       ?: reading->quiet ? 0
					 : log_stored_file_trouble(directory, file, &outcome);
}

static int read_directory(struct reading *reading, int fd, const char *directory)
{
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count;
	int r;

	if (manifest_exists(directory))
		return log_error(EISDIR,
				 "%s holds a fleet's capture. Name one host's file in it, or give "
				 "it alone to report, why, waits, convert or view.",
				 directory);
	r = directory_list(fd, ANY_TRACES, &files, &count);
	if (r < 0)
		return log_unreadable(directory, r);
	count = directory_drop_copies(files, count);
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = read_stored_file(reading, fd, directory, &files[i]);
	if (r >= 0 && reading->report.files == 0)
		return log_error(ENOENT, "%s holds none of tracerd's rotating files%s.", directory,
				 count > 0 ? " that can be read" : "");
	return r;
}

int read_open_trace(int fd, const char *name, event_sink_fn sink, void *userdata,
		    struct read_options options, struct input_report *ret)
{
	struct reading reading = {
		sink, userdata, options.quiet, {-1, options.clock_rate}, {.complete = true}};
	struct stat status;
	int r;

	name = input_name(name);
	if (fstat(fd, &status) < 0)
		return log_unreadable(name, -errno);
	if (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
		reading.import.fd = fd;
	if (S_ISREG(status.st_mode))
		trace_skip_to(fd, options.since);
	r = S_ISDIR(status.st_mode) ? read_directory(&reading, fd, name)
				    : read_file(&reading, fd, name);
	if (r >= 0)
		*ret = reading.report;
	return r;
}

int read_traces(const char *path, event_sink_fn sink, void *userdata, struct read_options options,
		struct input_report *ret)
{
	CLEANUP(close) int fd = -1;

	if (strcmp(path, "-") == 0)
		return read_open_trace(STDIN_FILENO, path, sink, userdata, options, ret);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? log_unreadable(path, -errno)
		      : read_open_trace(fd, path, sink, userdata, options, ret);
}
