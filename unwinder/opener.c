/* SPDX-License-Identifier: MIT */

#include "unwinder/opener.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/descriptors.h"
#include "base/io.h"

#define HANG_SECONDS 15
/* In /proc/PID/stat, counted from the end of the name. */
#define START_CODE_FIELD 24
#define START_STACK_FIELD 26

PRINTF_LIKE(2, 3) static int open_path(int flags, const char *format, ...)
{
	va_list arguments;
	char path[128];
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* No link leads out of the root. Takes over that descriptor, and gives one for reopen_regular(). */
static int locate_within(int root_fd, const char *path, uint64_t resolve)
{
	const struct open_how how = {.flags = O_PATH | O_CLOEXEC,
				     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve};
	CLEANUP(close) int root = root_fd;
	long fd;

	if (root < 0)
		return root;
	fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	return fd < 0 ? -errno : (int)fd;
}

static int open_root(uint32_t pid)
{
	return pid ? open_path(O_PATH, "/proc/%u/root", pid) : open_path(O_PATH, "/");
}

/* Takes over the descriptor. Opening a device, or reading the kernel's files, could have effects.
 */
static int reopen_regular(int path_fd, struct stat *ret_status)
{
	CLEANUP(close) int fd = path_fd;
	struct statfs system;

	if (fd < 0)
		return fd;
	if (fstat(fd, ret_status) < 0 || fstatfs(fd, &system) < 0)
		return -errno;
	if (!S_ISREG(ret_status->st_mode) || ret_status->st_size == 0 ||
	    system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
		return -ENOEXEC;
	return open_path(O_RDONLY | O_NONBLOCK | O_NOCTTY, "/proc/self/fd/%d", fd);
}

/* A core dump is ELF too, and holds secrets. */
static int reopen_binary(const struct opener *opener, int path_fd)
{
	struct file_identity identity;
	struct stat status = {};
	CLEANUP(close) int fd = reopen_regular(path_fd, &status);
	Elf64_Ehdr header;

	if (fd < 0)
		return fd;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return -ENOEXEC;
	identity = file_identity_of(&status);
	for (size_t i = 0; i < MIN(opener->n_refused, MAX_REFUSED); i++)
		if (memcmp(&identity, &opener->refused[i], sizeof(identity)) == 0)
			return -EPERM;
	return TAKE_FD(fd);
}

static int open_maps(const struct file_request *request)
{
	CLEANUP(close) int fd = open_path(O_RDONLY, "/proc/%u/maps", request->pid);
	uint64_t code = 0, stack = 0;
	char text[2048], *rest, *field;
	int r = MIN(fd, 0) ?: read_attribute(text, sizeof(text), "/proc/%u/stat", request->pid);

	if (r < 0)
		return r;
	rest = strrchr(text, ')');
	for (int i = 0; (field = strsep(&rest, " ")); i++)
		if (i == START_CODE_FIELD || i == START_STACK_FIELD)
			*(i == START_CODE_FIELD ? &code : &stack) = strtoull(field, NULL, 10);
	return code == request->start && stack == request->end ? TAKE_FD(fd) : -ESRCH;
}

/* The last number on that line of /proc/PID/status, or UINT32_MAX. */
static uint32_t last_in_line(const char *status, const char *label)
{
	const char *line = strstr(status, label), *end = line ? strchrnul(line + 1, '\n') : NULL;
	const char *tab = line ? memrchr(line, '\t', end - line) : NULL;

	return tab ? strtoul(tab, NULL, 10) : UINT32_MAX;
}

/* It goes by the pid that the process knows. Anybody could have put a file there first. */
static int open_perf_map(uint32_t pid)
{
	char text[16 * 1024], path[64];
	CLEANUP(close) int fd = -1;
	struct stat status = {};
	int r = read_attribute(text, sizeof(text), "/proc/%u/status", pid);

	if (r < 0)
		return r;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", last_in_line(text, "\nNSpid:"));
	fd = reopen_regular(locate_within(open_root(pid), path, RESOLVE_NO_SYMLINKS), &status);
	if (fd >= 0 && status.st_uid != last_in_line(text, "\nUid:"))
		return -EPERM;
	return TAKE_FD(fd);
}

static int open_download(struct opener *opener, const char *id)
{
	char path[MAX_BUILD_ID_LENGTH + sizeof("/debuginfo")];
	int cache, fd;

	if (!*id || id[strspn(id, "0123456789abcdef")] || strlen(id) > MAX_BUILD_ID_LENGTH)
		return -EINVAL;
	cache = downloads_open_cache();
	if (cache < 0)
		return cache;
	stpcpy(stpcpy(path, id), "/debuginfo");
	fd = reopen_binary(opener, locate_within(cache, path, 0));
	return fd >= 0 ? fd : downloads_fetch(&opener->downloads, id);
}

static int open_requested(struct opener *opener, const struct file_request *request)
{
	switch (request->kind) {
	case FILE_MAPS:
		return open_maps(request);
	case FILE_MAPPED:
		return reopen_binary(opener,
				     open_path(O_PATH, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
					       request->pid, request->start, request->end));
	case FILE_PERF_MAP:
		return open_perf_map(request->pid);
	case FILE_ELF:
		return reopen_binary(opener,
				     locate_within(open_root(request->pid), request->text, 0));
	case FILE_DOWNLOAD:
		return open_download(opener, request->text);
	}
	return -EINVAL;
}

void opener_serve(struct opener *opener, int fd)
{
	struct file_request request;
	ssize_t size;
	int r = 0;

	while (r >= 0 && (size = TEMP_FAILURE_RETRY(read(fd, &request, sizeof(request)))) >
				 (ssize_t)offsetof(struct file_request, text)) {
		CLEANUP(close) int file = -1;

		((char *)&request)[size - 1] = '\0';
		/* A dead network file system must not keep this process, and the ring, for ever. */
		alarm(HANG_SECONDS);
		file = open_requested(opener, &request);
		alarm(0);
		r = send_with_fd(fd, &file, sizeof(file), file);
	}
}

void opener_refuse(struct opener *opener, struct file_identity identity)
{
	opener->refused[opener->n_refused++ % MAX_REFUSED] = identity;
}
