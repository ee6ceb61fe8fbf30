/* SPDX-License-Identifier: MIT */

#include "history/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/timestamp.h"

#define PREFIX "tracerd-"
#define MAX_LISTINGS 8

const struct stored_format_info stored_formats[N_STORED_FORMATS] = {
	[STORED_FXT] = {"none", ".fxt", &fxt_codec, COMPRESSION_NONE},
	[STORED_FXT_ZSTD] = {"zstd", ".fxt.zst", &fxt_codec, COMPRESSION_ZSTD},
	[STORED_PACKED] = {"packed", ".packed", &packed_codec, COMPRESSION_NONE},
	[STORED_SUMMARY] = {NULL, ".summary", NULL, COMPRESSION_ZSTD},
};

struct stored_name stored_name_for(const struct stored_file *file)
{
	struct stored_name name;
	char length[16] = "";

	if (file->finished)
		snprintf(length, sizeof(length), "-%" PRIu64 "s",
			 (file->length + NS_PER_SEC / 2) / NS_PER_SEC);
	snprintf(name.text, sizeof(name.text), PREFIX "%010" PRIu64 "-%.16s%s%s%s", file->sequence,
		 format_compact_time(file->start).text, length,
		 stored_formats[file->format].extension, file->finished ? "" : UNFINISHED_SUFFIX);
	return name;
}

/* A name is ours only if we would have spelled it exactly so. */
static bool parse_name(const char *name, struct stored_file *file)
{
	struct tm start = {};
	char *rest;

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	file->sequence = strtoull(name + strlen(PREFIX), &rest, 10);
	rest = strptime(rest, "-%Y%m%dT%H%M%SZ", &start);
	if (!rest)
		return false;
	file->start = timegm(&start) * NS_PER_SEC;
	file->finished = *rest == '-';
	file->length = file->finished ? strtoull(rest + 1, NULL, 10) * NS_PER_SEC : 0;
	for (file->format = 0; file->format < N_STORED_FORMATS; file->format++) {
		file->name = stored_name_for(file);
		if (strcmp(file->name.text, name) == 0)
			return true;
	}
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct stored_file *)a)->name.text,
		      ((const struct stored_file *)b)->name.text);
}

static DIR *open_listing(int directory_fd)
{
	int fd = openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory)
		close_fd(fd);
	return directory;
}

static int list_once(int directory_fd, enum listing listing, struct stored_file **ret,
		     size_t *ret_count)
{
	CLEANUP(closedir) DIR *directory = open_listing(directory_fd);
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0, capacity = 0;
	const struct dirent *entry;

	if (!directory)
		return -errno;
	for (errno = 0; (entry = readdir(directory)); errno = 0) {
		struct stored_file file;
		struct stat status;

		if (!parse_name(entry->d_name, &file) ||
		    (listing != OWN_FILES &&
		     (listing == ANY_SUMMARIES) != (file.format == STORED_SUMMARY)) ||
		    fstatat(dirfd(directory), entry->d_name, &status,
			    listing == OWN_FILES ? AT_SYMLINK_NOFOLLOW : 0) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		file.size = status.st_size;
		file.modified = timespec_ns(status.st_mtim);
		if (!file.finished)
			file.length = file.modified - MIN(file.start, file.modified);

		if (count == capacity) {
			struct stored_file *grown;

			capacity = 2 * capacity + 64;
			grown = reallocarray(files, capacity, sizeof(file));
			if (!grown)
				return -ENOMEM;
			files = grown;
		}
		files[count++] = file;
	}
	if (errno)
		return -errno;

	if (count > 0)
		qsort(files, count, sizeof(*files), compare_names);
	*ret = TAKE(files);
	*ret_count = count;
	return 0;
}

/* A file that is renamed meanwhile may be missed under both its names. */
int directory_list(int directory_fd, enum listing listing, struct stored_file **ret,
		   size_t *ret_count)
{
	for (int attempt = 1;; attempt++) {
		uint64_t change = modification_time(directory_fd);
		int r = list_once(directory_fd, listing, ret, ret_count);

		if (r < 0 || attempt == MAX_LISTINGS || modification_time(directory_fd) == change)
			return r;
		free(TAKE(*ret));
		*ret_count = 0;
	}
}

static int compare_starts(const void *a, const void *b)
{
	uint64_t first = ((const struct stored_file *)a)->start;
	uint64_t second = ((const struct stored_file *)b)->start;

	return first == second ? compare_names(a, b) : first < second ? -1 : 1;
}

static bool same_file(const struct stored_file *a, const struct stored_file *b)
{
	return a->sequence == b->sequence && a->start == b->start;
}

/* The finished one sorts first. */
size_t directory_drop_copies(struct stored_file *files, size_t count)
{
	bool two_series = false;
	size_t kept = MIN(count, 1);

	for (size_t i = 1; i < count; i++) {
		if (same_file(&files[kept - 1], &files[i]))
			continue;
		two_series |= files[kept - 1].sequence == files[i].sequence;
		files[kept++] = files[i];
	}
	if (two_series)
		qsort(files, kept, sizeof(*files), compare_starts);
	return kept;
}

static int open_by_name(int directory_fd, const struct stored_file *file)
{
	int fd = openat(directory_fd, file->name.text, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int directory_open_file(int directory_fd, struct stored_file *file)
{
	CLEANUP(free) struct stored_file *files = NULL;
	int r = open_by_name(directory_fd, file);
	size_t count = 0;

	if (r != -ENOENT || file->finished)
		return r;
	r = directory_list(directory_fd, ANY_TRACES, &files, &count);
	for (size_t i = 0; i < count; i++)
		if (same_file(&files[i], file)) {
			*file = files[i];
			return open_by_name(directory_fd, file);
		}
	return r ?: -ENOENT;
}
