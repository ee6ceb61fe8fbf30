/* SPDX-License-Identifier: MIT */

#include "daemon/storage/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/units.h"

#define DEFAULT_SHARE_OF_DISK 10
#define DEFAULT_MAX_BYTES (8 * GIB)
#define DIRECTORY_MODE 0750
#define FILE_MODE 0640
/* Files that somebody else has moved or deleted are noticed within this. */
#define RESCAN_INTERVAL (10 * NS_PER_SEC)

DEFINE_CLEANUP(struct shelf *, shelf_free)

struct shelf {
	const char *path;
	int directory_fd, file_fd;
	uint64_t max_bytes, max_age;
	uint64_t last_scan;

	struct stored_file *files; /* from oldest up to count, without the open one */
	size_t oldest, count;
	uint64_t bytes;
	struct stored_file newest;
	enum compression compression;
};

static int scan(struct shelf *shelf)
{
	struct stored_file *files;
	size_t count;
	int r;

	r = directory_list(shelf->path, &files, &count);
	if (r < 0)
		return r;
	free(shelf->files);
	shelf->files = files;
	shelf->oldest = 0;
	shelf->count = count;
	shelf->bytes = 0;
	for (size_t i = 0; i < count; i++) {
		shelf->bytes += files[i].size;
		shelf->newest.sequence = MAX(shelf->newest.sequence, files[i].sequence);
	}
	shelf->last_scan = boot_time();
	return 0;
}

static int delete_oldest(struct shelf *shelf)
{
	const struct stored_file *file = &shelf->files[shelf->oldest];

	if (unlinkat(shelf->directory_fd, file->name.text, 0) < 0 && errno != ENOENT)
		return -errno;
	shelf->bytes -= file->size;
	shelf->oldest++;
	return 0;
}

static int make_room(struct shelf *shelf, uint64_t size)
{
	while (shelf->bytes + size > shelf->max_bytes) {
		int r = shelf->oldest < shelf->count ? delete_oldest(shelf) : -EDQUOT;
		if (r < 0)
			return r;
	}
	return 0;
}

void shelf_expire(struct shelf *shelf)
{
	uint64_t now = wall_time();

	while (shelf->oldest < shelf->count &&
	       shelf->files[shelf->oldest].modified + shelf->max_age < now)
		if (delete_oldest(shelf) < 0)
			return;
}

int shelf_new(const char *path, uint64_t max_bytes, uint64_t max_age, struct shelf **ret)
{
	CLEANUP(shelf_free) struct shelf *shelf = malloc(sizeof(*shelf));
	struct statvfs disk;
	int r;

	if (!shelf)
		return -ENOMEM;
	*shelf =
		(struct shelf){.path = path, .directory_fd = -1, .file_fd = -1, .max_age = max_age};

	r = make_directories(path, DIRECTORY_MODE);
	if (r < 0)
		return r;
	shelf->directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (shelf->directory_fd < 0 || fstatvfs(shelf->directory_fd, &disk) < 0)
		return -errno;
	if (flock(shelf->directory_fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : -errno;

	shelf->max_bytes = max_bytes
				   ?: MIN(disk.f_blocks * disk.f_frsize / DEFAULT_SHARE_OF_DISK
						  ?: DEFAULT_MAX_BYTES,
					  DEFAULT_MAX_BYTES);
	r = scan(shelf);
	if (r < 0)
		return r;
	*ret = TAKE(shelf);
	return 0;
}

void shelf_free(struct shelf *shelf)
{
	if (!shelf)
		return;
	if (shelf->file_fd >= 0 && shelf->newest.size == 0)
		unlinkat(shelf->directory_fd, shelf->newest.name.text, 0);
	close_fd(shelf->file_fd);
	close_fd(shelf->directory_fd);
	free(shelf->files);
	free(shelf);
}

int shelf_begin_file(struct shelf *shelf, uint64_t wall_time, enum compression compression)
{
	struct stored_file *file = &shelf->newest;

	if (boot_time() - shelf->last_scan >= RESCAN_INTERVAL) {
		int r = scan(shelf);
		if (r < 0)
			return r;
	}
	*file = (struct stored_file){.sequence = file->sequence + 1, .start = wall_time};
	file->name = stored_name_for(file->sequence, file->start, compression, false);
	shelf->compression = compression;
	shelf->file_fd = openat(shelf->directory_fd, file->name.text,
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	return shelf->file_fd < 0 ? -errno : 0;
}

int shelf_write(void *userdata, const void *data, size_t size)
{
	struct shelf *shelf = userdata;
	int r = make_room(shelf, size) ?: write_all(shelf->file_fd, data, size);

	if (r < 0)
		return r;
	shelf->bytes += size;
	shelf->newest.size += size;
	return 0;
}

int shelf_check_file(const struct shelf *shelf)
{
	struct stat status;

	if (fstat(shelf->file_fd, &status) < 0)
		return -errno;
	return status.st_nlink == 0 ? -ENOENT : 0;
}

int shelf_finish_file(struct shelf *shelf)
{
	CLEANUP(close) int fd = TAKE_FD(shelf->file_fd);
	struct stored_file *file = &shelf->newest, *files;
	struct stored_name name =
		stored_name_for(file->sequence, file->start, shelf->compression, true);

	if (fdatasync(fd) < 0 ||
	    renameat(shelf->directory_fd, file->name.text, shelf->directory_fd, name.text) < 0)
		return -errno;
	/* Nobody is likely to read it, so it should not push out the host's own cache. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	file->name = name;
	file->finished = true;
	file->modified = wall_time();

	files = reallocarray(shelf->files, shelf->count + 1, sizeof(*files));
	if (!files)
		return -ENOMEM;
	files[shelf->count++] = *file;
	shelf->files = files;
	return 0;
}

const struct stored_file *shelf_newest(const struct shelf *shelf)
{
	return &shelf->newest;
}

struct shelf_usage shelf_usage(const struct shelf *shelf)
{
	return (struct shelf_usage){
		.files = shelf->count - shelf->oldest + (shelf->file_fd >= 0),
		.bytes = shelf->bytes,
		.max_bytes = shelf->max_bytes,
	};
}
