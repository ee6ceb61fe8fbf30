/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/io.h"
#include "client/commands/fleet/protocol.h"

#define TIME_TO_EXIT NS_PER_SEC
#define EXIT_POLL_MS 2

struct remote {
	const struct remote_options *options;
	pid_t pid; /* 0 once it has been reaped */
	int status;
	int streams[3]; /* our ends of its standard ones */
	uint64_t deadline;

	char errors[8 * KIB];
	size_t start, end; /* of what has been read and not yet used */
	char buffer[MAX_AGENT_LINE];
};

/* In a session of its own, it cannot prompt, and can be ended with all that it has started. */
static int spawn(struct remote *remote, char *const argv[], const int theirs[static 3])
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int r = 0;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && r == 0; fd++)
		r = posix_spawn_file_actions_adddup2(&actions, theirs[fd], fd);
	r = r ?: posix_spawnp(&remote->pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -r;
}

static int spawn_with_pipes(struct remote *remote, char *const argv[])
{
	int theirs[] = {-1, -1, -1}, r = 0;

	for (int fd = STDIN_FILENO, ends[2]; fd <= STDERR_FILENO && r >= 0; fd++) {
		r = pipe2(ends, O_CLOEXEC) < 0 ? -errno : 0;
		if (r < 0)
			break;
		remote->streams[fd] = ends[fd == STDIN_FILENO];
		theirs[fd] = ends[fd != STDIN_FILENO];
		r = fcntl(remote->streams[fd], F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
	}
	r = r ?: spawn(remote, argv, theirs);
	for (size_t i = 0; i < ELEMENTS(theirs); i++)
		close_fd(theirs[i]);
	return r;
}

static size_t count_words(const char *const words[])
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

int remote_start(const struct remote_options *options, const char *const arguments[],
		 struct remote **ret)
{
	size_t command_size = count_words((const char *const *)options->command) * sizeof(char *),
	       arguments_size = (count_words(arguments) + 1) * sizeof(char *);
	CLEANUP(remote_free) struct remote *remote = calloc(1, sizeof(*remote));
	CLEANUP(free) char **argv = NULL;
	int r;

	if (!remote)
		return -ENOMEM;
	remote->options = options;
	remote->streams[0] = remote->streams[1] = remote->streams[2] = -1;
	remote->deadline = boot_time() + options->timeout;
	argv = malloc(command_size + arguments_size);
	if (!argv)
		return -ENOMEM;
	memcpy(mempcpy(argv, options->command, command_size), arguments, arguments_size);
	r = spawn_with_pipes(remote, argv);
	if (r >= 0)
		*ret = TAKE(remote);
	return r;
}

/* Returns whether there was anything. */
static bool take_errors(struct remote *remote)
{
	size_t length = strlen(remote->errors), half = sizeof(remote->errors) / 2;
	ssize_t n;

	if (length > half) {
		memmove(remote->errors, remote->errors + length - half, half + 1);
		length = half;
	}
	n = read(remote->streams[STDERR_FILENO], remote->errors + length,
		 sizeof(remote->errors) - length - 1);
	if (n == 0)
		close_fd(TAKE_FD(remote->streams[STDERR_FILENO]));
	remote->errors[length + MAX(n, 0)] = '\0';
	return n > 0;
}

static int wait_for(struct remote *remote, int stream, short events)
{
	uint64_t limit = MIN(remote->deadline, boot_time() + remote->options->max_silence);

	for (uint64_t now; (now = boot_time()) < limit;) {
		struct pollfd fds[] = {{remote->options->interrupts, POLLIN},
				       {remote->streams[STDERR_FILENO], POLLIN},
				       {remote->streams[stream], events}};

		poll(fds, ELEMENTS(fds), (int)howmany(MIN(limit - now, NS_PER_HOUR), NS_PER_MS));
		if (fds[0].revents)
			return -ECANCELED;
		if (fds[1].revents)
			take_errors(remote);
		if (fds[2].revents)
			return 0;
	}
	return limit == remote->deadline ? -ETIMEDOUT : ERROR_SILENT;
}

int remote_write(struct remote *remote, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		int r = wait_for(remote, STDIN_FILENO, POLLOUT);
		ssize_t n = r < 0 ? 0 : write(remote->streams[STDIN_FILENO], text, left);

		if (r < 0 || (n < 0 && errno != EAGAIN))
			return r ?: -EPIPE;
		text += MAX(n, 0);
		left -= MAX(n, 0);
	}
	return 0;
}

static int read_more(struct remote *remote)
{
	ssize_t n;
	int r;

	memmove(remote->buffer, remote->buffer + remote->start, remote->end - remote->start);
	remote->end -= remote->start;
	remote->start = 0;
	if (remote->end == sizeof(remote->buffer))
		return -EMSGSIZE;
	r = wait_for(remote, STDOUT_FILENO, POLLIN);
	if (r < 0)
		return r;
	n = read(remote->streams[STDOUT_FILENO], remote->buffer + remote->end,
		 sizeof(remote->buffer) - remote->end);
	if (n == 0 || (n < 0 && errno != EAGAIN))
		return -EPIPE;
	remote->end += MAX(n, 0);
	return 0;
}

int remote_read_line(struct remote *remote, char **ret)
{
	char *newline;

	while (!(newline = memchr(remote->buffer + remote->start, '\n',
				  remote->end - remote->start))) {
		int r = read_more(remote);

		if (r < 0)
			return r;
	}
	*newline = '\0';
	*ret = remote->buffer + remote->start;
	remote->start = newline + 1 - remote->buffer;
	return 0;
}

int remote_copy(struct remote *remote, uint64_t size, int fd)
{
	int r = 0;

	while (size > 0 && r >= 0) {
		size_t count = MIN(size, remote->end - remote->start);

		r = count > 0 ? write_all(fd, remote->buffer + remote->start, count)
			      : read_more(remote);
		remote->start += count;
		size -= count;
	}
	return r;
}

/* Not by the end of its streams, which a master connection in the background may keep open. */
static void await_exit(struct remote *remote)
{
	for (uint64_t limit = boot_time() + TIME_TO_EXIT; remote->pid > 0 && boot_time() < limit;) {
		if (waitpid(remote->pid, &remote->status, WNOHANG) != 0)
			remote->pid = 0;
		else if (poll(&(struct pollfd){remote->streams[STDERR_FILENO], POLLIN}, 1,
			      EXIT_POLL_MS) > 0)
			take_errors(remote);
	}
}

int remote_end(struct remote *remote, bool is_expected)
{
	close_fd(TAKE_FD(remote->streams[STDIN_FILENO]));
	if (is_expected)
		await_exit(remote);
	if (remote->pid > 0 && kill(-remote->pid, SIGTERM) == 0)
		await_exit(remote);
	if (remote->pid > 0 && kill(-remote->pid, SIGKILL) == 0)
		waitpid(remote->pid, &remote->status, 0);
	remote->pid = 0;
	/* A pipe holds no more than this many reads take. */
	for (int i = 0; i < 32 && take_errors(remote);)
		i++;
	return remote->status;
}

const char *remote_errors(const struct remote *remote)
{
	return remote->errors;
}

void remote_free(struct remote *remote)
{
	if (!remote)
		return;
	remote_end(remote, false);
	for (size_t i = 0; i < ELEMENTS(remote->streams); i++)
		close_fd(remote->streams[i]);
	free(remote);
}
