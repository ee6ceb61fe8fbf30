/* SPDX-License-Identifier: MIT */

#include "daemon/storage/shelf.h"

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

struct shelf {
	char *path;
	int directory_fd, file_fd;
	struct retention *retention;
	uint64_t last_scan, scanned_change;

	struct stored_file newest;
	uint64_t begin_time, committed_size;
	bool replacing;
};

static bool is_writing(const struct shelf *shelf)
{
	return shelf->file_fd >= 0;
}

static uint64_t open_size(const struct shelf *shelf)
{
	return is_writing(shelf) ? shelf->newest.size : 0;
}

static const char *open_name(const struct shelf *shelf)
{
	return shelf->replacing ? REPLACEMENT_NAME : shelf->newest.name.text;
}

static int scan(struct shelf *shelf)
{
	shelf->last_scan = boot_time();
	shelf->scanned_change = modification_time(shelf->directory_fd);
	return retention_scan(shelf->retention, is_writing(shelf) ? shelf->newest.sequence : 0);
}

int shelf_new(const char *path, const struct disk_limits *limits, struct shelf **ret)
{
	CLEANUP(shelf_free) struct shelf *shelf = malloc(sizeof(*shelf));
	int r;

	if (!shelf)
		return -ENOMEM;
	*shelf = (struct shelf){.path = strdup(path), .directory_fd = -1, .file_fd = -1};
	r = shelf->path ? make_directories(path, DIRECTORY_MODE) : -ENOMEM;
	if (r < 0)
		return r;
	shelf->directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (shelf->directory_fd < 0)
		return -errno;
	if (flock(shelf->directory_fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	/* This also shows whether the file system can be written. */
	if ((unlinkat(shelf->directory_fd, REPLACEMENT_NAME, 0) < 0 && errno != ENOENT) ||
	    faccessat(shelf->directory_fd, ".", W_OK, AT_EACCESS) < 0)
		return -errno;

	r = retention_new(shelf->directory_fd, &shelf->retention) ?: shelf_set_limits(shelf, limits)
								  ?: scan(shelf);
	if (r < 0)
		return r;
	*ret = TAKE(shelf);
	return 0;
}

void shelf_free(struct shelf *shelf)
{
	if (!shelf)
		return;
	shelf_abandon_file(shelf);
	retention_free(shelf->retention);
	close_fd(shelf->directory_fd);
	free(shelf->path);
	free(shelf);
}

int shelf_set_limits(struct shelf *shelf, const struct disk_limits *limits)
{
	return retention_set_limits(shelf->retention, limits);
}

static int create(struct shelf *shelf)
{
	int r = retention_make_room(shelf->retention, 0, 0);

	if (r < 0)
		return r;
	shelf->newest.size = shelf->committed_size = 0;
	shelf->file_fd = openat(shelf->directory_fd, open_name(shelf),
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	return shelf->file_fd < 0 ? -errno : 0;
}

int shelf_begin_file(struct shelf *shelf, uint64_t after, uint64_t time, uint64_t wall_time,
		     enum compression compression)
{
	struct disk_usage usage = shelf_usage(shelf);

	if (usage.capacity < MIN(usage.max_disk - usage.incident_disk, MIN_CAPACITY))
		return -ENOSPC;
	shelf->newest = (struct stored_file){
		.sequence = MAX(retention_last_sequence(shelf->retention), after) + 1,
		.start = wall_time,
		.compression = compression,
	};
	shelf->newest.name = stored_name_for(&shelf->newest);
	shelf->begin_time = time;
	shelf->replacing = false;
	return create(shelf);
}

int shelf_begin_replacement(struct shelf *shelf, const struct stored_file *file)
{
	shelf->newest = *file;
	shelf->replacing = true;
	return retention_make_room_for_copy(shelf->retention, file) ?: create(shelf);
}

int shelf_write(void *userdata, const void *data, size_t size)
{
	struct shelf *shelf = userdata;
	int r = retention_make_room(shelf->retention, shelf->newest.size, shelf->newest.size + size)
			?: write_all(shelf->file_fd, data, size);

	if (r >= 0)
		shelf->newest.size += size;
	return r;
}

void shelf_commit(struct shelf *shelf)
{
	shelf->committed_size = shelf->newest.size;
}

static int rename_file(const struct shelf *shelf, const char *from, const char *to)
{
	return renameat(shelf->directory_fd, from, shelf->directory_fd, to) < 0 ? -errno : 0;
}

/* It keeps its age. Through the unfinished name, so that no crash can leave both. */
static int replace(struct shelf *shelf, int fd)
{
	uint64_t modified = shelf->newest.modified;
	const struct timespec times[] = {
		{.tv_nsec = UTIME_OMIT},
		{(time_t)(modified / NS_PER_SEC), (long)(modified % NS_PER_SEC)},
	};

	futimens(fd, times);
	return rename_file(shelf, REPLACEMENT_NAME, shelf->newest.name.text);
}

int shelf_finish_file(struct shelf *shelf, uint64_t length)
{
	struct stored_file finished = shelf->newest;
	struct stat status;
	int r;

	if (fdatasync(shelf->file_fd) < 0 || fstat(shelf->file_fd, &status) < 0)
		return -errno;
	finished.finished = true;
	finished.length = length;
	finished.modified = timespec_ns(status.st_mtim);
	finished.name = stored_name_for(&finished);
	r = shelf->replacing ? replace(shelf, shelf->file_fd) : 0;
	r = r ?: rename_file(shelf, shelf->newest.name.text, finished.name.text);
	if (r < 0)
		return r;

	/* Nobody is likely to read it, so it should not push out the host's own cache. */
	posix_fadvise(shelf->file_fd, 0, 0, POSIX_FADV_DONTNEED);
	close(TAKE_FD(shelf->file_fd));
	shelf->newest = finished;
	return shelf->replacing ? scan(shelf) : retention_add(shelf->retention, &finished);
}

void shelf_abandon_file(struct shelf *shelf)
{
	CLEANUP(close) int fd = TAKE_FD(shelf->file_fd);

	if (fd < 0)
		return;
	/* The rest is counted as lost, so it should not be found later. */
	if (shelf->committed_size == 0)
		unlinkat(shelf->directory_fd, open_name(shelf), 0);
	else if (ftruncate(fd, (off_t)shelf->committed_size) < 0)
		log_debug("Cannot shorten %s.", open_name(shelf));
	scan(shelf);
}

bool shelf_file_was_deleted(const struct shelf *shelf)
{
	struct stat status;

	return is_writing(shelf) && fstat(shelf->file_fd, &status) == 0 && status.st_nlink == 0;
}

bool shelf_has_moved(const struct shelf *shelf)
{
	return !path_names_fd(shelf->path, shelf->directory_fd);
}

void shelf_tidy(struct shelf *shelf)
{
	if (boot_time() - shelf->last_scan >= RESCAN_INTERVAL &&
	    modification_time(shelf->directory_fd) != shelf->scanned_change)
		scan(shelf);
	retention_expire(shelf->retention);
	retention_make_room(shelf->retention, open_size(shelf), open_size(shelf));
}

const struct stored_file *shelf_newest(const struct shelf *shelf)
{
	return &shelf->newest;
}

struct disk_usage shelf_usage(const struct shelf *shelf)
{
	struct disk_usage usage = retention_usage(shelf->retention, open_size(shelf));

	if (is_writing(shelf) && usage.files++ == 0) {
		usage.oldest_start = shelf->newest.start;
		usage.oldest_time = (int64_t)shelf->begin_time;
	}
	return usage;
}

int shelf_directory_fd(const struct shelf *shelf)
{
	return shelf->directory_fd;
}
