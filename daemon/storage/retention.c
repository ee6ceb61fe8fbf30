/* SPDX-License-Identifier: MIT */

#include "daemon/storage/retention.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/units.h"

#define BLOCK_SIZE (4 * KIB)
#define DEFAULT_MAX_DISK_SHARE 10
#define DEFAULT_MAX_DISK (8 * GIB)
#define DEFAULT_KEEP_FREE_SHARE 20
#define DEFAULT_KEEP_FREE GIB
#define DEFAULT_INCIDENT_SHARE 5
#define DEFAULT_SUMMARY_SHARE 8
/* A snapshot may hold a deleted file, and some file systems free space late. */
#define RELEASE_TIME NS_PER_MINUTE
#define RECENT_TIME NS_PER_HOUR
#define LOW_SPACE_NOTICE_TIME (10 * NS_PER_MINUTE)

struct kept_file {
	struct stored_file file;
	int64_t end; /* boot time, so that setting the clock ages nothing */
};

struct retention {
	int directory_fd;
	struct disk_limits limits; /* without what is set aside */
	struct kept_file *files;   /* from oldest up to count */
	size_t oldest, count;
	uint64_t bytes, directory_bytes;
	uint64_t last_sequence;

	uint64_t available; /* when last seen */
	uint64_t unreleased, release_deadline;
	uint64_t low_on_space_until;
};

uint64_t size_on_disk(uint64_t size)
{
	return roundup(size, BLOCK_SIZE);
}

int retention_new(int directory_fd, struct retention **ret)
{
	struct retention *retention = calloc(1, sizeof(*retention));

	if (!retention)
		return -ENOMEM;
	retention->directory_fd = directory_fd;
	*ret = retention;
	return 0;
}

void retention_free(struct retention *retention)
{
	if (retention)
		free(retention->files);
	free(retention);
}

/* A file system that reports no size, as ramfs does, is taken to have room. */
static int read_free_space(struct retention *retention, uint64_t *ret_size)
{
	struct statvfs disk;
	uint64_t available;

	if (fstatvfs(retention->directory_fd, &disk) < 0)
		return -errno;
	available = disk.f_blocks ? disk.f_bavail * disk.f_frsize : INT64_MAX;
	if (available > retention->available)
		retention->unreleased -=
			MIN(retention->unreleased, available - retention->available);
	if (boot_time() > retention->release_deadline)
		retention->unreleased = 0;
	retention->available = available;
	if (ret_size)
		*ret_size = disk.f_blocks * disk.f_frsize;
	return 0;
}

static void set_aside(struct disk_limits *limits, int directory_fd)
{
	if (limits->summary_disk == AUTOMATIC)
		limits->summary_disk = limits->max_disk / DEFAULT_SUMMARY_SHARE;
	if (limits->n_triggers == 0 && faccessat(directory_fd, INCIDENT_DIRECTORY, F_OK, 0) < 0)
		limits->incident_disk = 0;
	else if (limits->incident_disk == AUTOMATIC)
		limits->incident_disk = limits->max_disk / DEFAULT_INCIDENT_SHARE;
	limits->incident_disk = MIN(limits->incident_disk, limits->max_disk / 2);
	limits->max_disk -= limits->incident_disk;
	limits->summary_disk = MIN(limits->summary_disk, limits->max_disk / 2);
	if (limits->summary_max_age == 0 || limits->summary_disk < MIN_CAPACITY)
		limits->summary_disk = 0;
	limits->max_disk -= limits->summary_disk;
}

int retention_set_limits(struct retention *retention, const struct disk_limits *limits)
{
	uint64_t size = 0;
	int r = read_free_space(retention, &size);

	if (r < 0)
		return r;
	retention->limits = *limits;
	if (limits->max_disk == AUTOMATIC)
		retention->limits.max_disk =
			MIN(size / DEFAULT_MAX_DISK_SHARE ?: DEFAULT_MAX_DISK, DEFAULT_MAX_DISK);
	if (limits->keep_free == AUTOMATIC)
		retention->limits.keep_free =
			MIN(size / DEFAULT_KEEP_FREE_SHARE, DEFAULT_KEEP_FREE);
	set_aside(&retention->limits, retention->directory_fd);
	return 0;
}

static void measure_directory(struct retention *retention)
{
	struct stat status;

	/* With a block to spare, for the next name. */
	if (fstat(retention->directory_fd, &status) == 0)
		retention->directory_bytes = size_on_disk(status.st_size) + BLOCK_SIZE;
}

static int64_t end_of(const struct stored_file *file)
{
	uint64_t now = wall_time();

	return (int64_t)boot_time() - (int64_t)(now - MIN(file->modified, now));
}

static void append(struct retention *retention, const struct stored_file *file, int64_t end)
{
	retention->files[retention->count++] = (struct kept_file){*file, end};
	retention->bytes += size_on_disk(file->size);
	retention->last_sequence = MAX(retention->last_sequence, file->sequence);
}

int retention_scan(struct retention *retention, uint64_t open_sequence)
{
	CLEANUP(free) struct stored_file *files = NULL;
	CLEANUP(free) struct kept_file *old = NULL;
	size_t count, at = retention->oldest, old_count = retention->count;
	struct kept_file *kept;
	int r;

	r = directory_list(retention->directory_fd, OWN_FILES, &files, &count);
	if (r < 0)
		return r;
	kept = calloc(count + 1, sizeof(*kept));
	if (!kept)
		return -ENOMEM;
	old = retention->files;
	retention->files = kept;
	retention->oldest = retention->count = retention->bytes = 0;

	for (const struct stored_file *file = files; file < files + count; file++) {
		bool known;

		while (at < old_count && old[at].file.sequence < file->sequence)
			at++;
		known = at < old_count && old[at].file.modified == file->modified;
		if (!open_sequence || file->sequence != open_sequence)
			append(retention, file, known ? old[at].end : end_of(file));
	}
	measure_directory(retention);
	return 0;
}

int retention_add(struct retention *retention, const struct stored_file *file)
{
	struct kept_file *files =
		reallocarray(retention->files, retention->count + 1, sizeof(*files));

	if (!files)
		return -ENOMEM;
	retention->files = files;
	append(retention, file, (int64_t)boot_time());
	measure_directory(retention);
	return 0;
}

static int delete_oldest(struct retention *retention)
{
	const struct stored_file *file = &retention->files[retention->oldest].file;

	if (unlinkat(retention->directory_fd, file->name.text, 0) < 0 && errno != ENOENT)
		return -errno;
	retention->bytes -= size_on_disk(file->size);
	retention->oldest++;
	return read_free_space(retention, NULL);
}

/*
 * Whatever fills the disk may be the incident that the files are needed for. So delete nothing if
 * that would not free enough, or would take most of the recent files.
 */
static bool may_delete(const struct retention *retention, uint64_t size, uint64_t open_size)
{
	uint64_t freed = 0;
	size_t i = retention->oldest;

	if (retention->bytes < size + MIN_CAPACITY)
		return false;
	while (freed < size)
		freed += size_on_disk(retention->files[i++].file.size);
	return freed <= retention->bytes - freed + open_size ||
	       (uint64_t)((int64_t)boot_time() - retention->files[i - 1].end) > RECENT_TIME;
}

static int free_up(struct retention *retention, uint64_t wanted, uint64_t open_size)
{
	while (retention->available + retention->unreleased < wanted) {
		int r;

		if (!may_delete(retention, wanted - retention->available - retention->unreleased,
				open_size))
			return -ENOSPC;
		if (retention->unreleased == 0)
			retention->release_deadline = boot_time() + RELEASE_TIME;
		retention->unreleased +=
			size_on_disk(retention->files[retention->oldest].file.size);
		retention->low_on_space_until = boot_time() + LOW_SPACE_NOTICE_TIME;
		r = delete_oldest(retention);
		if (r < 0)
			return r;
	}
	/* Deleted files whose space is not free yet do not count, since it may never be. */
	return retention->available < wanted - retention->limits.keep_free / 8 ? -ENOSPC : 0;
}

int retention_make_room(struct retention *retention, uint64_t size, uint64_t new_size)
{
	const struct disk_limits *limits = &retention->limits;
	uint64_t fixed = retention->directory_bytes + size_on_disk(new_size);
	uint64_t wanted = limits->keep_free + size_on_disk(new_size) - size_on_disk(size);
	int r = read_free_space(retention, NULL);

	if (r >= 0 && fixed > limits->max_disk)
		r = ERROR_OVER_MAX_DISK;
	while (r >= 0 && fixed + retention->bytes > limits->max_disk)
		r = delete_oldest(retention);
	return r ?: free_up(retention, wanted, size);
}

int retention_make_room_for_copy(struct retention *retention, const struct stored_file *file)
{
	/* It gains an end, and may compress a little differently. */
	uint64_t size = size_on_disk(file->size + file->size / 16) + BLOCK_SIZE;
	uint64_t needed = retention->directory_bytes + size;
	int r = read_free_space(retention, NULL);

	for (size_t i = retention->oldest; i < retention->count; i++)
		if (retention->files[i].file.sequence >= file->sequence)
			needed += size_on_disk(retention->files[i].file.size);
	if (r >= 0 && retention->available < retention->limits.keep_free + size)
		r = -ENOSPC;
	if (r >= 0 && needed > retention->limits.max_disk)
		r = ERROR_OVER_MAX_DISK;
	return r ?: retention_make_room(retention, 0, size);
}

void retention_expire(struct retention *retention)
{
	int64_t now = (int64_t)boot_time();

	while (retention->oldest < retention->count &&
	       (uint64_t)(now - retention->files[retention->oldest].end) >
		       retention->limits.max_age)
		if (delete_oldest(retention) < 0)
			return;
}

struct disk_usage retention_usage(const struct retention *retention, uint64_t open_size)
{
	struct disk_usage usage = {
		.files = retention->count - retention->oldest,
		.bytes = retention->bytes + size_on_disk(open_size),
		.max_disk = retention->limits.max_disk + retention->limits.incident_disk +
			    retention->limits.summary_disk,
		.incident_disk = retention->limits.incident_disk,
		.summary_disk = retention->limits.summary_disk,
		.own_disk = retention->limits.max_disk,
		.keep_free = retention->limits.keep_free,
	};
	uint64_t room = usage.bytes + retention->available + retention->unreleased;

	usage.capacity = MIN(retention->limits.max_disk, room - MIN(room, usage.keep_free));
	usage.low_on_space = usage.capacity < retention->limits.max_disk &&
			     boot_time() < retention->low_on_space_until;
	if (usage.files > 0) {
		const struct kept_file *oldest = &retention->files[retention->oldest];

		usage.oldest_start = oldest->file.start;
		usage.oldest_time = oldest->end - (int64_t)oldest->file.length;
	}
	return usage;
}

uint64_t retention_last_sequence(const struct retention *retention)
{
	return retention->last_sequence;
}
