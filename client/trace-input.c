/* SPDX-License-Identifier: MIT */

#include "client/trace-input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/decompressor.h"
#include "base/log.h"
#include "control/protocol.h"
#include "events/decoder.h"
#include "events/directory.h"

struct reading {
	event_sink_fn sink;
	void *userdata;
	struct input_report report;
	int fd;
};

static ssize_t read_counting(void *userdata, void *buffer, size_t size)
{
	struct reading *reading = userdata;
	ssize_t n = read_from_fd(&reading->fd, buffer, size);

	reading->report.bytes += MAX(n, 0);
	return n;
}

static int log_unreadable(const char *name, int error)
{
	if (error == -EACCES)
		return log_error(
			error,
			"Cannot read %s: %m. tracerd's files are for root and the " CONTROL_GROUP
			" group.",
			name);
	return log_error(error, "Cannot read %s: %m", name);
}

static int log_refusal(const char *name, int error)
{
	switch (error) {
	case -EMEDIUMTYPE:
		return log_error(error, "%s is not an FXT trace.", name);
	case -ENOMSG:
		return log_error(error, "%s is FXT, but has no tracerd header.", name);
	case -EPROTONOSUPPORT:
		return log_error(error, "%s has a newer format. Upgrade tracectl to read it.",
				 name);
	case -ENODATA:
		return log_error(error, "%s is cut off before its first event.", name);
	case -EBADMSG:
		return log_error(error, "%s is corrupt before its first event.", name);
	default:
		return log_unreadable(name, error);
	}
}

static int read_one(struct reading *reading, const char *name)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	CLEANUP(decoder_free) struct decoder *decoder = NULL;
	struct input_report *report = &reading->report;
	const struct event *events;
	bool any = false;
	int r;

	r = decompressor_new(read_counting, reading, &input)
		    ?: decoder_new(decompressor_read, input, &decoder);
	if (r < 0)
		return log_unreadable(name, r);
	report->compression = decompressor_compression(input);

	while ((r = decoder_read(decoder, &events)) > 0) {
		any = true;
		for (int i = 0; i < r; i++)
			if (events[i].type == EVENT_FILE_END && !events[i].complete)
				report->complete = false;
		r = reading->sink(reading->userdata, events, r);
		if (r < 0)
			return r;
	}
	report->files += any;
	if (r == 0)
		return 0;
	if (r == -EMEDIUMTYPE && report->bytes == 0)
		return log_error(r, "%s is empty.", name);
	if (!any || (r != -ENODATA && r != -EBADMSG))
		return log_refusal(name, r);

	report->complete = false;
	report->corrupt |= r == -EBADMSG;
	log_warning(0, "%s %s at byte %" PRIu64 "%s. Using what comes before.", name,
		    r == -EBADMSG                     ? "is corrupt"
		    : strstr(name, UNFINISHED_SUFFIX) ? "is unfinished, and ends"
						      : "is cut off",
		    decoder_offset(decoder),
		    report->compression == COMPRESSION_NONE ? "" : " of its unpacked data");
	return 0;
}

int list_stored_files(const char *directory, struct stored_file **ret, size_t *ret_count)
{
	int r = directory_list(directory, ret, ret_count);

	return r < 0 ? log_unreadable(directory, r) : 0;
}

/* The daemon may finish or delete a file between our listing it and opening it. */
static int read_stored_file(struct reading *reading, const char *directory,
			    const struct stored_file *file)
{
	CLEANUP(free) char *path = NULL;
	CLEANUP(close) int fd = -1;

	if (asprintf(&path, "%s/%s", directory, file->name.text) < 0)
		return log_no_memory();
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && !file->finished) {
		path[strlen(path) - strlen(UNFINISHED_SUFFIX)] = '\0';
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	if (fd < 0)
		return errno == ENOENT ? 0 : log_unreadable(path, -errno);
	reading->fd = fd;
	return read_one(reading, path);
}

static int read_directory(struct reading *reading, const char *directory)
{
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count;
	int r;

	r = list_stored_files(directory, &files, &count);
	for (size_t i = 0; r >= 0 && i < count; i++) {
		if (files[i].size > 0)
			r = read_stored_file(reading, directory, &files[i]);
		/* One ruined file should not hide the others. */
		if (r == -EMEDIUMTYPE || r == -ENOMSG || r == -ENODATA || r == -EBADMSG) {
			reading->report.complete = false;
			reading->report.corrupt = true;
			r = 0;
		}
	}
	if (r >= 0 && reading->report.files == 0)
		return log_error(ENOENT, "%s holds none of tracerd's rotating files.", directory);
	return r;
}

int read_traces(const char *path, event_sink_fn sink, void *userdata, struct input_report *ret)
{
	struct reading reading = {sink, userdata, {.complete = true}, STDIN_FILENO};
	CLEANUP(close) int fd = -1;
	struct stat status;
	int r;

	if (strcmp(path, "-") == 0) {
		r = read_one(&reading, "standard input");
	} else {
		fd = reading.fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &status) < 0)
			return log_unreadable(path, -errno);
		r = S_ISDIR(status.st_mode) ? read_directory(&reading, path)
					    : read_one(&reading, path);
	}
	if (r >= 0)
		*ret = reading.report;
	return r;
}
