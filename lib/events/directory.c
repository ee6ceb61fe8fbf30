/* SPDX-License-Identifier: MIT */

#include "events/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/timestamp.h"

#define PREFIX "tracerd-"

DEFINE_CLEANUP(DIR *, closedir)

struct stored_name stored_name_for(uint64_t sequence, uint64_t start, enum compression compression,
				   bool finished)
{
	struct stored_name name;

	snprintf(name.text, sizeof(name.text), PREFIX "%010" PRIu64 "-%.16s.fxt%s%s", sequence,
		 format_compact_time(start).text, compression_suffix(compression),
		 finished ? "" : UNFINISHED_SUFFIX);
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
	rest = strptime(rest, "-%Y%m%dT%H%M%SZ.fxt", &start);
	if (!rest)
		return false;
	file->start = timegm(&start) * NS_PER_SEC;
	file->finished = !strstr(rest, UNFINISHED_SUFFIX);
	file->name = stored_name_for(file->sequence, file->start,
				     strstr(rest, compression_suffix(COMPRESSION_ZSTD))
					     ? COMPRESSION_ZSTD
					     : COMPRESSION_NONE,
				     file->finished);
	return strcmp(file->name.text, name) == 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct stored_file *)a)->name.text,
		      ((const struct stored_file *)b)->name.text);
}

int directory_list(const char *path, struct stored_file **ret, size_t *ret_count)
{
	CLEANUP(closedir) DIR *directory = opendir(path);
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0, capacity = 0;
	const struct dirent *entry;

	if (!directory)
		return -errno;
	for (errno = 0; (entry = readdir(directory)); errno = 0) {
		struct stored_file file;
		struct stat status;

		if (!parse_name(entry->d_name, &file) ||
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		file.size = status.st_size;
		file.modified = timespec_ns(status.st_mtim);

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
