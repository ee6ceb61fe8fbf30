/* SPDX-License-Identifier: MIT */

#include "client/input/pipe-copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "client/input/messages.h"
#include "import/import.h"

struct tee {
	int from, to;
	int read_error, write_error;
};

static ssize_t read_and_copy(void *userdata, void *buffer, size_t size)
{
	struct tee *tee = userdata;
	ssize_t n = read_from_fd(&tee->from, buffer, size);

	if (n < 0)
		tee->read_error = (int)n;
	else if (tee->write_error == 0)
		tee->write_error = MIN(write_all(tee->to, buffer, n), 0);
	return tee->write_error ?: n;
}

static int discard(void *userdata, const struct event *events, size_t count)
{
	return 0;
}

static int log_no_copy(const char *path, int error)
{
	return log_error(error,
			 "Cannot make a temporary copy of %s: %m. TMPDIR says where it goes.",
			 input_name(path));
}

/*
 * It is read as a trace on the way, so that endless input that is none cannot fill the disk.
 * Damage is left for whoever reads the copy to report.
 */
static int copy_trace(const char *path, int from, int to)
{
	struct tee tee = {from, to};
	struct import_outcome import;
	struct trace_outcome outcome;

	import_trace(read_and_copy, &tee, &(struct import_options){.fd = -1}, discard, NULL,
		     &outcome, &import);
	if (tee.write_error < 0)
		return log_no_copy(path, tee.write_error);
	if (tee.read_error < 0 || (outcome.error < 0 && !trace_is_damaged(&outcome) &&
				   outcome.error != ERROR_NEWER_FORMAT))
		return log_unreadable(input_name(path), tee.read_error ?: outcome.error);
	return 0;
}

bool is_pipe(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

int copy_if_pipe(const char *path, FILE **ret)
{
	CLEANUP(fclose) FILE *copy = NULL;
	CLEANUP(close) int fd = -1;
	bool is_stdin = strcmp(path, "-") == 0;
	int r;

	if (!is_pipe(path))
		return 0;
	fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return log_unreadable(input_name(path), -errno);
	copy = temporary_file();
	if (!copy)
		return log_no_copy(path, -errno);
	r = copy_trace(path, fd, fileno(copy));
	if (r >= 0)
		*ret = TAKE(copy);
	return r;
}
