/* SPDX-License-Identifier: MIT */

#include "client/input/trace-input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "client/input/manifest.h"
#include "control/protocol.h"
#include "events/header.h"

struct reading {
	event_sink_fn sink;
	void *userdata;
	bool quiet;
	struct input_report report;
};

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

int log_if_exhausted(int result)
{
	if (limit_explanation(result))
		return log_error(result, "The trace %s.", limit_explanation(result));
	return result == -ENOMEM ? log_no_memory() : result;
}

int log_unreadable(const char *name, int error)
{
	if (limit_explanation(error))
		return log_error(error, "%s %s.", name, limit_explanation(error));
	if (error == -EACCES)
		return log_error(
			error,
			"Cannot read %s: %m. tracerd's files are for root and the " CONTROL_GROUP
			" group.",
			name);
	return log_error(error, "Cannot read %s: %m", name);
}

static void log_damage(const char *name, const struct trace_outcome *outcome)
{
	const char *what = outcome->error == -EBADMSG        ? "is corrupt"
			   : strstr(name, UNFINISHED_SUFFIX) ? "is unfinished, and ends"
							     : "is cut off";
	char where[96];

	if (outcome->compression == COMPRESSION_NONE || !outcome->any)
		snprintf(where, sizeof(where), "%" PRIu64,
			 outcome->packed_offset ?: outcome->offset);
	else if (outcome->packed_offset)
		snprintf(where, sizeof(where), "%" PRIu64 " (%" PRIu64 " unpacked)",
			 outcome->packed_offset, outcome->offset);
	else
		snprintf(where, sizeof(where), "%" PRIu64 " of its unpacked data", outcome->offset);

	if (outcome->any)
		log_warning(0, "%s %s at byte %s. Using what comes before.", name, what, where);
	else
		log_error(0, "%s %s at byte %s, before its first event.", name, what, where);
}

/* Returns an error unless something could be used. */
static int log_trouble(const char *name, const struct trace_outcome *outcome)
{
	switch (outcome->error) {
	case 0:
		return 0;
	case -EMEDIUMTYPE:
		return log_error(EMEDIUMTYPE, "%s is %s.", name,
				 outcome->bytes == 0
					 ? "empty"
					 : "not a trace in any format that tracectl reads");
	case -ENOMSG:
		return log_error(ENOMSG, "%s is FXT, but has no tracerd header.", name);
	case -EPROTONOSUPPORT:
		return log_error(EPROTONOSUPPORT,
				 "%s has a newer format than version %d, the latest that this "
				 "tracectl reads. Upgrade tracectl.",
				 name, FORMAT_VERSION);
	case -ENODATA:
	case -EBADMSG:
		log_damage(name, outcome);
		return outcome->any ? 0 : outcome->error;
	default:
		return log_unreadable(name, outcome->error);
	}
}

int log_stored_file_trouble(const char *directory, const struct stored_file *file,
			    const struct trace_outcome *outcome)
{
	char path[PATH_MAX + sizeof(file->name)];
	int r;

	snprintf(path, sizeof(path), "%s/%s", directory, file->name.text);
	r = log_trouble(path, outcome);
	/* One ruined file, or one bad sector, should not hide the others. */
	return trace_is_damaged(outcome) || r == -EIO ? 0 : r;
}

bool counts_as_corrupt(const struct trace_outcome *outcome)
{
	return outcome->error < 0 && (outcome->error != -ENODATA || !outcome->any);
}

static int read_one(struct reading *reading, int fd, bool is_stored, struct trace_outcome *outcome)
{
	struct input_report *report = &reading->report;
	int r = is_stored ? trace_file_read(fd, reading->sink, reading->userdata, outcome)
			  : import_trace(read_from_fd, &fd, reading->sink, reading->userdata,
					 outcome, &report->import);

	report->files += outcome->any;
	report->bytes += outcome->bytes;
	report->compression = outcome->compression;
	report->complete &= outcome->complete;
	report->corrupt |= counts_as_corrupt(outcome);
	return r;
}

/* Returns an error if that is all there is to say. */
static int log_import(const char *name, const struct import_outcome *import,
		      const struct trace_outcome *outcome)
{
	CLEANUP(free) char *line = escaped_dup(import->unreadable_text);

	if (import->refused && !outcome->any && import->advice)
		return log_error(EMEDIUMTYPE,
				 "%s is %s, which tracectl does not read. Convert %s with '%s'.",
				 name, import->refused, import->advice_is_for ?: "it",
				 import->advice);
	if (import->refused && !outcome->any)
		return log_error(EMEDIUMTYPE, "%s is %s, which tracectl does not read.", name,
				 import->refused);
	if (import->unreadable > 0)
		log_warning(0, "%s: %s line%s could not be read. The first is line %" PRIu64 ": %s",
			    name, format_count(import->unreadable).text,
			    import->unreadable == 1 ? "" : "s", import->first_unreadable,
			    line ?: "");
	if (import->late > 0)
		log_warning(0, "%s is out of order. Events moved to a later time: %s, by up to %s.",
			    name, format_count(import->late).text,
			    format_duration(import->most_late).text);
	if (import->losses > 0)
		log_warning(0,
			    "%s tells of lost events. Just before each loss, times and culprits "
			    "may be wrong.",
			    name);
	if (import->overwritten > 0)
		log_warning(0,
			    "%s: the kernel overwrote its oldest events (%s), so CPUs may begin at "
			    "different times.",
			    name, format_count(import->overwritten).text);
	if (import->cut_off)
		log_warning(0, "%s is cut off within its last line. Using what comes before.",
			    name);
	if (outcome->error == -ELIBACC)
		return log_error(
			ELIBACC,
			"%s is an archive. Reading it needs libarchive, which is not installed.",
			name);
	if (outcome->error == -ENOMSG && import->format)
		return log_error(ENOMSG, "%s (%s) has no events in it.", name, import->format);
	return 0;
}

static int read_file(struct reading *reading, int fd, const char *name)
{
	struct trace_outcome outcome;
	int r = read_one(reading, fd, false, &outcome);

	if (r < 0 || (reading->quiet && (outcome.error == 0 || trace_is_damaged(&outcome))))
		return r;
	return log_import(name, &reading->report.import, &outcome) ?: log_trouble(name, &outcome);
}

int list_stored_files(const char *directory, struct stored_file **ret, size_t *ret_count)
{
	CLEANUP(close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int r = fd < 0 ? -errno : directory_list(fd, LINKS_TOO, ret, ret_count);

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
	r = directory_list(fd, LINKS_TOO, &files, &count);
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

int read_open_trace(int fd, const char *name, event_sink_fn sink, void *userdata, bool quiet,
		    struct input_report *ret)
{
	struct reading reading = {sink, userdata, quiet, {.complete = true}};
	struct stat status;
	int r;

	name = input_name(name);
	if (fstat(fd, &status) < 0)
		return log_unreadable(name, -errno);
	r = S_ISDIR(status.st_mode) ? read_directory(&reading, fd, name)
				    : read_file(&reading, fd, name);
	if (r >= 0)
		*ret = reading.report;
	return r;
}

int read_traces(const char *path, event_sink_fn sink, void *userdata, bool quiet,
		struct input_report *ret)
{
	CLEANUP(close) int fd = -1;

	if (strcmp(path, "-") == 0)
		return read_open_trace(STDIN_FILENO, path, sink, userdata, quiet, ret);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? log_unreadable(path, -errno)
		      : read_open_trace(fd, path, sink, userdata, quiet, ret);
}
