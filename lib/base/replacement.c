/* SPDX-License-Identifier: MIT */

#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"

/* The name is fixed, so that what a killed writer leaves is gone after the next one. */
int replacement_begin(struct replacement *replacement, const char *path, mode_t mode)
{
	CLEANUP(free) char *unfinished = NULL;

	if (asprintf(&unfinished, "%s.part", path) < 0)
		return -ENOMEM;
	unlink(unfinished);
	replacement->fd = open(unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (replacement->fd < 0)
		return -errno;
	replacement->path = path;
	replacement->unfinished = TAKE(unfinished);
	fchmod(replacement->fd, mode); /* some file systems have no modes */
	return 0;
}

int replacement_finish(struct replacement *replacement, bool durable)
{
	if ((durable && fdatasync(replacement->fd) < 0) || close(TAKE_FD(replacement->fd)) < 0 ||
	    rename(replacement->unfinished, replacement->path) < 0)
		return -errno;
	free(TAKE(replacement->unfinished));
	return 0;
}

void replacement_abandon(struct replacement *replacement)
{
	close_fd(TAKE_FD(replacement->fd));
	if (replacement->unfinished)
		unlink(replacement->unfinished);
	free(TAKE(replacement->unfinished));
}

int replace_file(const char *path, const void *data, size_t size, mode_t mode, bool durable)
{
	CLEANUP(replacement_abandon) struct replacement file = {.fd = -1};
	int r = replacement_begin(&file, path, mode);

	r = r ?: write_all(file.fd, data, size);
	return r ?: replacement_finish(&file, durable);
}
