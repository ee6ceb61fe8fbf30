/* SPDX-License-Identifier: MIT */

#include "unwinder/downloads.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "unwinder/sandbox.h"

#define RETRY_INTERVAL (10 * NS_PER_MINUTE)
/* The cache never holds more than the sum of these two. */
#define MAX_KEPT_SIZE (512 * MIB)
#define MAX_FILE_SIZE "536870912"

static const char *cache_directory(void)
{
	/* systemd gives the unit its own, which belongs to another user. */
	return getenv("CACHE_DIRECTORY") ?: "/var/cache/tracerd-debuginfod";
}

int downloads_open_cache(void)
{
	int fd;

	if (!*(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: ""))
		return -ENOENT;
	make_directories(cache_directory(), 0700);
	fd = open(cache_directory(), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Returns whether the cache was too large. The library itself deletes only by age. */
static bool delete_oldest(void)
{
	uint64_t total = 0, oldest_time = UINT64_MAX;
	const char *oldest = NULL;
	struct stat status;
	glob_t found = {};
	bool has_deleted;

	glob("*/debuginfo*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (lstat(found.gl_pathv[i], &status) == 0) {
			total += status.st_size;
			if (timespec_ns(status.st_ctim) < oldest_time) {
				oldest_time = timespec_ns(status.st_ctim);
				oldest = found.gl_pathv[i];
			}
		}
	has_deleted = total > MAX_KEPT_SIZE && oldest && unlink(oldest) == 0;
	globfree(&found);
	return has_deleted;
}

/* The library is loaded only here, since it brings curl and thirty others. */
static int download(const char *id)
{
	__typeof__(debuginfod_find_debuginfo) *find;
	__typeof__(debuginfod_begin) *begin;
	debuginfod_client *client;
	void *library;
	int r;

	close(STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	r = drop_privileges(true);
	if (r < 0 || chdir(cache_directory()) < 0)
		return log_error(r ?: errno, "Cannot download into %s: %m", cache_directory());
	while (delete_oldest())
		;
	setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, cache_directory(), true);
	setenv(DEBUGINFOD_MAXSIZE_ENV_VAR, MAX_FILE_SIZE, true);

	library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	find = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	if (!begin || !find)
		return log_error(ENOENT,
				 "$" DEBUGINFOD_URLS_ENV_VAR " needs the package libdebuginfod1.");
	client = begin();
	r = client ? find(client, (const unsigned char *)id, 0, NULL) : -ENOMEM;
	return r >= 0 || r == -ENOENT ? 0
				      : log_error(r, "Cannot download the debug file %s: %m", id);
}

int downloads_fetch(struct downloads *downloads, const char *id)
{
	size_t latest = (downloads->n_started - 1) % RECENT_DOWNLOADS, slot;
	/* It may have ended since the cache was looked at. */
	bool was_busy = downloads->child > 0;
	uint64_t now = boot_time();

	if (downloads->child > 0 && waitpid(downloads->child, NULL, WNOHANG) != 0)
		downloads->child = 0;
	for (slot = 0; slot < MIN(downloads->n_started, RECENT_DOWNLOADS); slot++)
		if (strcmp(downloads->recent[slot].id, id) == 0 &&
		    now - downloads->recent[slot].time < RETRY_INTERVAL)
			return slot == latest && was_busy ? -EINPROGRESS : -ENOENT;
	if (downloads->child > 0)
		return -EINPROGRESS;

	slot = downloads->n_started++ % RECENT_DOWNLOADS;
	snprintf(downloads->recent[slot].id, sizeof(downloads->recent[slot].id), "%s", id);
	downloads->recent[slot].time = now;
	downloads->child = fork();
	if (downloads->child == 0)
		_exit(download(id) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	return downloads->child < 0 ? -errno : -EINPROGRESS;
}
