/* SPDX-License-Identifier: MIT */

#include "daemon/storage/trace-directory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/log.h"

#define DIRECTORY_MODE 0750
#define FILE_MODE 0640
#define REPLACEMENT_NAME ".tracerd-repair"
/* Files that somebody else has moved or deleted are noticed within this. */
#define RESCAN_INTERVAL (10 * NS_PER_SEC)

struct trace_directory {
	char *path;
	int directory_fd, file_fd;
	struct retention *retention;
	uint64_t last_scan, scanned_change;

	struct stored_file newest;
	uint64_t begin_time, committed_size;
	bool replacing;
};

static bool is_writing(const struct trace_directory *directory)
{
	return directory->file_fd >= 0;
}

static uint64_t open_size(const struct trace_directory *directory)
{
	return is_writing(directory) ? directory->newest.size : 0;
}

static const char *open_name(const struct trace_directory *directory)
{
	return directory->replacing ? REPLACEMENT_NAME : directory->newest.name.text;
}

static int scan(struct trace_directory *directory)
{
	directory->last_scan = boot_time();
	directory->scanned_change = modification_time(directory->directory_fd);
	return retention_scan(directory->retention,
			      is_writing(directory) ? directory->newest.sequence : 0);
}

int trace_directory_new(const char *path, const struct disk_limits *limits,
			struct trace_directory **ret)
{
	CLEANUP(trace_directory_free)
	struct trace_directory *directory = malloc(sizeof(*directory));
	int r;

	if (!directory)
		return -ENOMEM;
	*directory =
		(struct trace_directory){.path = strdup(path), .directory_fd = -1, .file_fd = -1};
	r = directory->path ? make_directories(path, DIRECTORY_MODE) : -ENOMEM;
	if (r < 0)
		return r;
	directory->directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory->directory_fd < 0)
		return -errno;
	if (flock(directory->directory_fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? ERROR_DIRECTORY_IN_USE : -errno;
	/* This also shows whether the file system can be written. */
	if ((unlinkat(directory->directory_fd, REPLACEMENT_NAME, 0) < 0 && errno != ENOENT) ||
	    faccessat(directory->directory_fd, ".", W_OK, AT_EACCESS) < 0)
		return -errno;

	r = retention_new(directory->directory_fd, &directory->retention) ?: trace_directory_set_limits(directory, limits)
								  ?: scan(directory);
	if (r < 0)
		return r;
	*ret = TAKE(directory);
	return 0;
}

void trace_directory_free(struct trace_directory *directory)
{
	if (!directory)
		return;
	trace_directory_abandon_file(directory);
	retention_free(directory->retention);
	close_fd(directory->directory_fd);
	free(directory->path);
	free(directory);
}

int trace_directory_set_limits(struct trace_directory *directory, const struct disk_limits *limits)
{
	return retention_set_limits(directory->retention, limits);
}

static int create(struct trace_directory *directory)
{
	int r = retention_make_room(directory->retention, 0, 0);

	if (r < 0)
		return r;
	directory->newest.size = directory->committed_size = 0;
	directory->file_fd = openat(directory->directory_fd, open_name(directory),
				    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	return directory->file_fd < 0 ? -errno : 0;
}

int trace_directory_begin_file(struct trace_directory *directory, uint64_t after, uint64_t time,
			       uint64_t wall_time, enum stored_format format)
{
	struct disk_usage usage = trace_directory_usage(directory);

	if (usage.capacity < MIN(usage.own_disk, MIN_CAPACITY))
		return -ENOSPC;
	directory->newest = (struct stored_file){
		.sequence = MAX(retention_last_sequence(directory->retention), after) + 1,
		.start = wall_time,
		.format = format,
	};
	directory->newest.name = stored_name_for(&directory->newest);
	directory->begin_time = time;
	directory->replacing = false;
	return create(directory);
}

int trace_directory_begin_replacement(struct trace_directory *directory,
				      const struct stored_file *file)
{
	directory->newest = *file;
	directory->replacing = true;
	return retention_make_room_for_copy(directory->retention, file) ?: create(directory);
}

int trace_directory_write(void *userdata, const void *data, size_t size)
{
	struct trace_directory *directory = userdata;
	int r = retention_make_room(directory->retention, directory->newest.size,
				    directory->newest.size + size)
			?: write_all(directory->file_fd, data, size);

	if (r >= 0)
		directory->newest.size += size;
	return r;
}

void trace_directory_commit(struct trace_directory *directory)
{
	directory->committed_size = directory->newest.size;
}

static int rename_file(const struct trace_directory *directory, const char *from, const char *to)
{
	return renameat(directory->directory_fd, from, directory->directory_fd, to) < 0 ? -errno
											: 0;
}

/* It keeps its age. Through the unfinished name, so that no crash can leave both. */
static int replace(struct trace_directory *directory, int fd)
{
	uint64_t modified = directory->newest.modified;
	const struct timespec times[] = {
		{.tv_nsec = UTIME_OMIT},
		{(time_t)(modified / NS_PER_SEC), (long)(modified % NS_PER_SEC)},
	};

	futimens(fd, times);
	return rename_file(directory, REPLACEMENT_NAME, directory->newest.name.text);
}

int trace_directory_finish_file(struct trace_directory *directory, uint64_t length)
{
	struct stored_file finished = directory->newest;
	struct stat status;
	int r;

	if (fdatasync(directory->file_fd) < 0 || fstat(directory->file_fd, &status) < 0)
		return -errno;
	finished.finished = true;
	finished.length = length;
	finished.modified = timespec_ns(status.st_mtim);
	finished.name = stored_name_for(&finished);
	r = directory->replacing ? replace(directory, directory->file_fd) : 0;
	r = r ?: rename_file(directory, directory->newest.name.text, finished.name.text);
	if (r < 0)
		return r;

	/* Nobody is likely to read it, so it should not push out the host's own cache. */
	posix_fadvise(directory->file_fd, 0, 0, POSIX_FADV_DONTNEED);
	close(TAKE_FD(directory->file_fd));
	directory->newest = finished;
	return directory->replacing ? scan(directory)
				    : retention_add(directory->retention, &finished);
}

void trace_directory_abandon_file(struct trace_directory *directory)
{
	CLEANUP(close) int fd = TAKE_FD(directory->file_fd);

	if (fd < 0)
		return;
	/* The rest is counted as lost, so it should not be found later. */
	if (directory->committed_size == 0)
		unlinkat(directory->directory_fd, open_name(directory), 0);
	else if (ftruncate(fd, (off_t)directory->committed_size) < 0)
		log_debug("Cannot shorten %s.", open_name(directory));
	scan(directory);
}

int trace_directory_remove(struct trace_directory *directory, const struct stored_file *files,
			   size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (unlinkat(directory->directory_fd, files[i].name.text, 0) < 0 && errno != ENOENT)
			return -errno;
	return count > 0 ? scan(directory) : 0;
}

bool trace_directory_file_was_deleted(const struct trace_directory *directory)
{
	struct stat status;

	return is_writing(directory) && fstat(directory->file_fd, &status) == 0 &&
	       status.st_nlink == 0;
}

bool trace_directory_has_moved(const struct trace_directory *directory)
{
	return !path_names_fd(directory->path, directory->directory_fd);
}

void trace_directory_tidy(struct trace_directory *directory)
{
	if (boot_time() - directory->last_scan >= RESCAN_INTERVAL &&
	    modification_time(directory->directory_fd) != directory->scanned_change)
		scan(directory);
	retention_expire(directory->retention);
	retention_make_room(directory->retention, open_size(directory), open_size(directory));
}

const struct stored_file *trace_directory_newest(const struct trace_directory *directory)
{
	return &directory->newest;
}

struct disk_usage trace_directory_usage(const struct trace_directory *directory)
{
	struct disk_usage usage = retention_usage(directory->retention, open_size(directory));

	if (is_writing(directory) && usage.files++ == 0) {
		usage.oldest_start = directory->newest.start;
		usage.oldest_time = (int64_t)directory->begin_time;
	}
	return usage;
}

int trace_directory_directory_fd(const struct trace_directory *directory)
{
	return directory->directory_fd;
}
