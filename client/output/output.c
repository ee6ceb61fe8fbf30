/* SPDX-License-Identifier: MIT */

#include "client/output/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/timestamp.h"

#define FILE_MODE 0640 /* a trace shows what everybody on the host is running */
#define MAX_DEFAULT_NAMES 100

struct output {
	char *path;
	char *created;  /* the file that we made and have not finished */
	char *replaces; /* what it is renamed to in the end, if anything */
	int fd;
	bool is_stdout;
	uint64_t size;
	struct compressor *compressor;
};

static int write_counting(void *userdata, const void *data, size_t size)
{
	struct output *output = userdata;

	output->size += size;
	return write_all(output->fd, data, size);
}

static int create(struct output *output)
{
	CLEANUP(free) char *path = strdup(output->path);

	if (!path)
		return -ENOMEM;
	output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	if (output->fd < 0)
		return -errno;
	output->created = TAKE(path);
	return 0;
}

static int create_replacement(struct output *output, mode_t mode)
{
	CLEANUP(free) char *path = NULL;

	output->replaces = realpath(output->path, NULL);
	if (!output->replaces)
		return -errno;
	if (asprintf(&path, "%s.XXXXXX", output->replaces) < 0)
		return -ENOMEM;
	output->fd = mkostemp(path, O_CLOEXEC);
	if (output->fd < 0)
		return -errno;
	output->created = TAKE(path);
	return fchmod(output->fd, mode & ACCESSPERMS) < 0 ? -errno : 0;
}

/* Also under another name, such as /dev/stdout. */
static bool names_stdout(const char *path)
{
	return strcmp(path, "-") == 0 ||
	       (strcmp(path, "/dev/null") != 0 && path_names_fd(path, STDOUT_FILENO));
}

static int open_target(struct output *output, bool replace)
{
	struct stat status;

	output->is_stdout = names_stdout(output->path);
	if (output->is_stdout) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
		return output->fd < 0 ? -errno : 0;
	}
	if (stat(output->path, &status) < 0)
		return create(output);
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	/* Writing to a pipe, or to a device such as /dev/null, destroys nothing. */
	if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) {
		output->fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return output->fd < 0 ? -errno : 0;
	}
	return replace && S_ISREG(status.st_mode) ? create_replacement(output, status.st_mode)
						  : -EEXIST;
}

static int try_open(const char *path, bool replace, const struct caller *owner, struct output **ret)
{
	CLEANUP(output_free) struct output *output = calloc(1, sizeof(*output));
	int r;

	if (!output)
		return -ENOMEM;
	output->fd = -1;
	output->path = strdup(path);
	if (!output->path)
		return -ENOMEM;
	r = open_target(output, replace);
	if (r < 0)
		return r;
	if (output->created && owner->through_sudo &&
	    fchown(output->fd, owner->uid, owner->gid) < 0)
		log_warning(errno, "Cannot give %s to %s: %m", path, owner->name);
	r = compressor_new(compression_for_path(path), write_counting, output, &output->compressor);
	if (r < 0)
		return r;
	*ret = TAKE(output);
	return 0;
}

static int log_open_error(const char *path, int error, bool replace)
{
	if (error == -EEXIST && !replace)
		return log_error(error, "%s exists. Pass --force to replace it.", path);
	return log_error(error, "Cannot create %s: %m. Choose another place with -o.", path);
}

int output_open(const char *path, bool replace, const struct caller *owner, struct output **ret)
{
	int r = try_open(path, replace, owner, ret);

	return r < 0 ? log_open_error(path, r, replace) : 0;
}

int output_check_option(const char *path)
{
	static const char *const foreign[] = {".xz", ".bz2", ".lz4", ".zip"};

	if (!*path)
		return log_error(EINVAL, "--output needs a file name.");
	for (size_t i = 0; i < ELEMENTS(foreign); i++)
		if (strcasecmp(strrchr(path, '.') ?: "", foreign[i]) == 0)
			return log_error(EINVAL,
					 "--output: tracectl does not write %s. A name that ends "
					 "in .zst or .gz is compressed.",
					 foreign[i]);
	if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		return log_error(EINVAL,
				 "Not writing a binary trace to a terminal. Redirect it, or "
				 "name a file.");
	return 0;
}

int output_open_default(const char *host, uint64_t wall_time, const struct caller *owner,
			struct output **ret)
{
	char path[160], number[16] = "";
	struct utsname system;
	int r = -EEXIST;

	uname(&system);
	if (host)
		snprintf(system.nodename, sizeof(system.nodename), "%s", host);
	for (char *at = system.nodename; *at; at++)
		if (*at == '/' || !isgraph((unsigned char)*at))
			*at = '_';
	for (int attempt = 1; r == -EEXIST && attempt <= MAX_DEFAULT_NAMES; attempt++) {
		if (attempt > 1)
			snprintf(number, sizeof(number), "-%d", attempt);
		snprintf(path, sizeof(path), "./%s-%s%s.fxt", system.nodename,
			 format_compact_time(wall_time).text, number);
		r = try_open(path, false, owner, ret);
	}
	return r < 0 ? log_open_error(path, r, true) : 0;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->created)
		unlink(output->created);
	compressor_free(output->compressor);
	close_fd(output->fd);
	free(output->path);
	free(output->created);
	free(output->replaces);
	free(output);
}

static int check_written(const struct output *output, int result)
{
	if (result >= 0)
		return 0;
	return log_error(result, "Cannot write to %s: %m",
			 output_is_stdout(output) ? "standard output" : output->path);
}

int output_write(void *userdata, const void *data, size_t size)
{
	struct output *output = userdata;

	return check_written(output, compressor_write(output->compressor, data, size));
}

int output_flush(struct output *output)
{
	return check_written(output, compressor_flush(output->compressor));
}

int output_finish(struct output *output)
{
	int r = compressor_finish(output->compressor);

	if (r >= 0 && output->replaces && fdatasync(output->fd) < 0)
		r = -errno;
	if (r >= 0 && close(TAKE_FD(output->fd)) < 0)
		r = -errno;
	if (r >= 0 && output->replaces && rename(output->created, output->replaces) < 0)
		r = -errno;
	if (r >= 0)
		free(TAKE(output->created));
	return check_written(output, r);
}

void output_salvage(struct output *output)
{
	struct stat status;

	if (!output->created || stat(output->created, &status) < 0 || status.st_size == 0)
		return;
	log_info("What could be written is in %s.", output->created);
	free(TAKE(output->created));
}

const char *output_path(const struct output *output)
{
	return output->path;
}

const char *output_unfinished_path(const struct output *output)
{
	return output->created;
}

bool output_is_stdout(const struct output *output)
{
	return output->is_stdout;
}

uint64_t output_size(const struct output *output)
{
	return output->size;
}

int write_temporary_file(void *file, const void *data, size_t size)
{
	if (write_to_file(file, data, size) < 0 || fflush(file) != 0)
		return log_temporary_file_error(errno);
	return 0;
}
