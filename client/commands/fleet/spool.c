/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-id128.h>

#include "base/compressor.h"
#include "base/log.h"
#include "base/process.h"
#include "client/commands/fleet/protocol.h"
#include "client/input/daemon-link.h"
#include "client/input/private-daemon.h"
#include "control/protocol.h"

#define PREFIX "tracectl-fleet-"
#define TRACE_SUFFIX ".fxt.zst"
#define LOG_SUFFIX ".log"
#define MAX_LOG_SIZE (4 * KIB)
#define MAX_UNCOLLECTED_AGE NS_PER_DAY
/* Enough to start a private daemon, and little enough for the service to be restarted before. */
#define TIME_TO_CONNECT (5 * NS_PER_SEC)
#define OVERRUN (20 * NS_PER_MS)
#define PATIENCE_AFTER_END NS_PER_MINUTE
#define LOOK_INTERVAL_MS 100

struct recorder {
	int file;
	const char *socket;
	json_object *parameters;
	uint64_t start, end; /* boot time, so that setting the clock cannot make it run on */
};

static int make_path(const char *id, const char *suffix, char path[static PATH_MAX])
{
	sd_id128_t parsed;

	if (!id || sd_id128_from_string(id, &parsed) < 0)
		return log_error(EINVAL, "The recording's id is not 32 hexadecimal digits.");
	snprintf(path, PATH_MAX, "%s/" PREFIX "%s%s", temporary_directory(),
		 SD_ID128_TO_STRING(parsed), suffix);
	return 0;
}

/* Others may put anything in that directory. Returns a negative number unless it is our file. */
static int open_own(int directory_fd, const char *path)
{
	CLEANUP(close)
	int fd = openat(directory_fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid())
		return -ENOENT;
	return TAKE_FD(fd);
}

static void remove_uncollected(void)
{
	CLEANUP(closedir) DIR *directory = opendir(temporary_directory());
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		CLEANUP(close) int fd = -1;

		if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
			continue;
		fd = open_own(dirfd(directory), entry->d_name);
		if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 &&
		    modification_time(fd) + MAX_UNCOLLECTED_AGE < wall_time())
			unlinkat(dirfd(directory), entry->d_name, 0);
	}
}

/* Until the time, or until fd can be read, which gives 1. Removing the file cancels it. */
static int wait_until(const struct recorder *recorder, uint64_t time, int fd)
{
	struct pollfd readable = {.fd = fd, .events = POLLIN};
	struct stat status;

	for (uint64_t now; (now = boot_time()) < time;) {
		if (fstat(recorder->file, &status) < 0 || status.st_nlink == 0)
			return -ECANCELED;
		if (poll(&readable, 1, (int)MIN(howmany(time - now, NS_PER_MS), LOOK_INTERVAL_MS)) >
		    0)
			return 1;
	}
	return 0;
}

static int copy_stream(struct recorder *recorder, int fd)
{
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	int r = compressor_new(COMPRESSION_ZSTD, write_to_fd, &recorder->file, &compressor);
	char buffer[64 * KIB];
	ssize_t n;

	while (r >= 0 && wait_until(recorder, recorder->end + PATIENCE_AFTER_END, fd) > 0 &&
	       (n = read_from_fd(&fd, buffer, sizeof(buffer))) > 0)
		r = compressor_write(compressor, buffer, n);
	r = r ?: compressor_finish(compressor);
	return r < 0 ? log_error(r, "Cannot write the recording to %s: %m", temporary_directory())
		     : 0;
}

static int record(struct recorder *recorder)
{
	CLEANUP(close) int fd = -1;
	pid_t private_daemon = 0;
	int r;

	r = wait_until(recorder, recorder->start - MIN(recorder->start, TIME_TO_CONNECT), -1);
	if (r < 0)
		return r;
	fd = connect_or_start_daemon(recorder->socket, "record", &private_daemon);
	if (fd < 0)
		return fd;
	raise_priority();
	r = wait_until(recorder, recorder->start - HEAD_START, -1);
	json_set_number(recorder->parameters, "duration_ns",
			recorder->end + OVERRUN - MIN(boot_time(), recorder->end));
	r = r ?: daemon_call_on(fd, INTERFACE ".Record", recorder->parameters, true, NULL);
	r = r ?: copy_stream(recorder, fd);
	close(TAKE_FD(fd));
	private_daemon_stop(private_daemon);
	return r;
}

/* ssh stays for as long as anything holds its streams. */
static int leave_session(int log)
{
	CLEANUP(close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(fd == STDERR_FILENO ? log : null, fd) < 0)
			return -errno;
	log_set_level(LOG_WARNING);
	return setsid() < 0 ? -errno : 0;
}

static int create_locked(const char *id, const char *suffix)
{
	CLEANUP(close) int fd = -1;
	char path[PATH_MAX];

	if (make_path(id, suffix, path) < 0)
		return -EINVAL;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) < 0)
		return log_error(errno, "Cannot create %s: %m. TMPDIR says where it goes.", path);
	return TAKE_FD(fd);
}

int spool_arm(const char *id, const char *socket, json_object *parameters,
	      const struct window *window)
{
	CLEANUP(close) int probe = socket_connect(socket), file = -1, log = -1;
	uint64_t wall_offset = wall_time_at(0);
	pid_t pid;

	/* Later, nobody is there to be told. */
	if (probe < 0 && !(daemon_is_absent(probe) && may_trace()))
		return log_connect_error(socket, probe);
	close_fd(TAKE_FD(probe));
	remove_uncollected();
	file = create_locked(id, TRACE_SUFFIX);
	log = file < 0 ? file : create_locked(id, LOG_SUFFIX);
	if (log < 0)
		return log;

	pid = fork();
	if (pid < 0) {
		int r = log_error(errno, "Cannot start a process for the recording: %m");

		spool_discard(id);
		return r;
	}
	if (pid == 0) {
		struct recorder recorder = {file, socket, parameters, window->since - wall_offset,
					    window->until - wall_offset};
		_exit((leave_session(log) ?: record(&recorder)) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	return 0;
}

static void repeat_log(const char *id)
{
	char path[PATH_MAX], text[MAX_LOG_SIZE] = "", *rest = text;
	CLEANUP(close) int fd = make_path(id, LOG_SUFFIX, path) ?: open_own(AT_FDCWD, path);

	if (fd < 0 || read_from_fd(&fd, text, sizeof(text) - 1) <= 0)
		return;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			log_warning(0, "While recording, %s", line);
}

int spool_await(const char *id, char **ret_path)
{
	CLEANUP(close) int fd = -1;
	char path[PATH_MAX];

	if (make_path(id, TRACE_SUFFIX, path) < 0)
		return -EINVAL;
	*ret_path = NULL;
	fd = open_own(AT_FDCWD, path);
	if (fd < 0)
		return 0;
	if (flock(fd, LOCK_SH) < 0)
		return log_error(errno, "Cannot wait for %s: %m", path);
	repeat_log(id);
	*ret_path = strdup(path);
	return *ret_path ? 0 : log_no_memory();
}

int spool_discard(const char *id)
{
	static const char *const suffixes[] = {TRACE_SUFFIX, LOG_SUFFIX};
	char path[PATH_MAX];

	for (size_t i = 0; i < ELEMENTS(suffixes); i++) {
		CLEANUP(close)
		int fd = make_path(id, suffixes[i], path) ?: open_own(AT_FDCWD, path);

		if (fd == -EINVAL)
			return fd;
		if (fd >= 0 && unlink(path) < 0)
			return log_error(errno, "Cannot remove %s: %m", path);
	}
	return 0;
}
