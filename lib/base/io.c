/* SPDX-License-Identifier: MIT */

#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (n < 0)
			return -errno;
		done += n;
	}
	return 0;
}

int make_directories(const char *path, mode_t mode)
{
	CLEANUP(free) char *copy = strdup(path);

	if (!copy)
		return -ENOMEM;
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(copy, 0755) < 0 && errno != EEXIST)
			return -errno;
		*slash = '/';
	}
	return mkdir(path, mode) < 0 && errno != EEXIST ? -errno : 0;
}

int write_to_fd(void *userdata, const void *data, size_t size)
{
	return write_all(*(const int *)userdata, data, size);
}

ssize_t read_from_fd(void *userdata, void *buffer, size_t size)
{
	ssize_t n = TEMP_FAILURE_RETRY(read(*(const int *)userdata, buffer, size));

	return n < 0 ? -errno : n;
}

int read_attribute(char *buffer, size_t size, const char *path_format, ...)
{
	CLEANUP(close) int fd = -1;
	char path[PATH_MAX];
	va_list arguments;
	ssize_t length;

	va_start(arguments, path_format);
	length = vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	if (length >= (ssize_t)sizeof(path))
		return -ENAMETOOLONG;

	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read_from_fd(&fd, buffer, size - 1);
	if (length < 0)
		return (int)length;
	if (length > 0 && buffer[length - 1] == '\n')
		length--;
	buffer[length] = '\0';
	return (int)length;
}

uint64_t modification_time(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 ? 0 : timespec_ns(status.st_mtim);
}

bool path_names_fd(const char *path, int fd)
{
	struct stat named, actual;

	return stat(path, &named) == 0 && fstat(fd, &actual) == 0 &&
	       named.st_dev == actual.st_dev && named.st_ino == actual.st_ino;
}

ssize_t read_whole_file(const char *path, size_t limit, char **ret)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	CLEANUP(free) char *text = NULL;
	size_t size = 0, capacity = 0;
	ssize_t n;

	if (fd < 0)
		return -errno;
	do {
		if (size == capacity) {
			char *larger =
				realloc(text, (capacity = MIN(2 * size + BUFSIZ, limit + 1)) + 1);

			if (!larger)
				return -ENOMEM;
			text = larger;
		}
		n = read_from_fd(&fd, text + size, capacity - size);
		size += MAX(n, 0);
	} while (n > 0 && size <= limit);
	if (n != 0)
		return n < 0 ? n : -EFBIG;
	text[size] = '\0';
	*ret = TAKE(text);
	return (ssize_t)size;
}

const char *temporary_directory(void)
{
	const char *chosen = secure_getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

FILE *temporary_file(void)
{
	CLEANUP(free) char *path = NULL;
	FILE *file;
	int fd;

	if (asprintf(&path, "%s/tracectl-XXXXXX", temporary_directory()) < 0)
		return NULL;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return NULL;
	unlink(path);
	file = fdopen(fd, "w+");
	if (!file)
		close(fd);
	return file;
}

int write_to_file(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -errno;
}

int copy_temporary_file(FILE *file, write_fn write, void *userdata)
{
	char buffer[64 * 1024];
	size_t size;
	int r = 0;

	if (fflush(file) != 0 || fseeko(file, 0, SEEK_SET) < 0)
		return -errno;
	while (r >= 0 && (size = fread(buffer, 1, sizeof(buffer), file)) > 0)
		r = write(userdata, buffer, size);
	return r == 0 && ferror(file) ? -EIO : r;
}
