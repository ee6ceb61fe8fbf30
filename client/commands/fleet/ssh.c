/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/ssh.h"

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

struct ssh {
	const struct ssh_options *options;
	pid_t pid; /* 0 once it has been reaped */
	int status;
	int streams[3]; /* our ends of its standard ones */
	uint64_t deadline;

	char errors[8 * KIB];
	size_t start, end; /* of what has been read and not yet used */
	char buffer[MAX_AGENT_LINE];
};

/* In a session of its own, it cannot prompt, and can be ended with all that it has started. */
static int spawn(struct ssh *ssh, char *const argv[], const int theirs[static 3])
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
	r = r ?: posix_spawnp(&ssh->pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -r;
}

static int spawn_with_pipes(struct ssh *ssh, char *const argv[])
{
	int theirs[] = {-1, -1, -1}, r = 0;

	for (int fd = STDIN_FILENO, ends[2]; fd <= STDERR_FILENO && r >= 0; fd++) {
		r = pipe2(ends, O_CLOEXEC) < 0 ? -errno : 0;
		if (r < 0)
			break;
		ssh->streams[fd] = ends[fd == STDIN_FILENO];
		theirs[fd] = ends[fd != STDIN_FILENO];
		r = fcntl(ssh->streams[fd], F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
	}
	r = r ?: spawn(ssh, argv, theirs);
	for (size_t i = 0; i < ELEMENTS(theirs); i++)
		close_fd(theirs[i]);
	return r;
}

int ssh_start(const struct ssh_options *options, const char *host, struct ssh **ret)
{
	/* After the user's, since ssh keeps the first value that it gets for an option. */
	const char *const rest[] = {"-T", "-o", "BatchMode=yes", "--", host, options->remote, NULL};
	CLEANUP(ssh_free) struct ssh *ssh = calloc(1, sizeof(*ssh));
	CLEANUP(free) char **argv = NULL;
	size_t count = 0;
	int r;

	if (!ssh)
		return -ENOMEM;
	ssh->options = options;
	ssh->streams[0] = ssh->streams[1] = ssh->streams[2] = -1;
	ssh->deadline = boot_time() + options->timeout;
	while (options->command[count])
		count++;
	argv = malloc(count * sizeof(*argv) + sizeof(rest));
	if (!argv)
		return -ENOMEM;
	memcpy(mempcpy(argv, options->command, count * sizeof(*argv)), rest, sizeof(rest));
	r = spawn_with_pipes(ssh, argv);
	if (r >= 0)
		*ret = TAKE(ssh);
	return r;
}

/* Returns whether there was anything. */
static bool take_errors(struct ssh *ssh)
{
	size_t length = strlen(ssh->errors), half = sizeof(ssh->errors) / 2;
	ssize_t n;

	if (length > half) {
		memmove(ssh->errors, ssh->errors + length - half, half + 1);
		length = half;
	}
	n = read(ssh->streams[STDERR_FILENO], ssh->errors + length,
		 sizeof(ssh->errors) - length - 1);
	if (n == 0)
		close_fd(TAKE_FD(ssh->streams[STDERR_FILENO]));
	ssh->errors[length + MAX(n, 0)] = '\0';
	return n > 0;
}

static int wait_for(struct ssh *ssh, int stream, short events)
{
	uint64_t limit = MIN(ssh->deadline, boot_time() + ssh->options->max_silence);

	for (uint64_t now; (now = boot_time()) < limit;) {
		struct pollfd fds[] = {{ssh->options->interrupts, POLLIN},
				       {ssh->streams[STDERR_FILENO], POLLIN},
				       {ssh->streams[stream], events}};

		poll(fds, ELEMENTS(fds), (int)howmany(MIN(limit - now, NS_PER_HOUR), NS_PER_MS));
		if (fds[0].revents)
			return -ECANCELED;
		if (fds[1].revents)
			take_errors(ssh);
		if (fds[2].revents)
			return 0;
	}
	return limit == ssh->deadline ? -ETIMEDOUT : ERROR_SILENT;
}

int ssh_write(struct ssh *ssh, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		int r = wait_for(ssh, STDIN_FILENO, POLLOUT);
		ssize_t n = r < 0 ? 0 : write(ssh->streams[STDIN_FILENO], text, left);

		if (r < 0 || (n < 0 && errno != EAGAIN))
			return r ?: -EPIPE;
		text += MAX(n, 0);
		left -= MAX(n, 0);
	}
	return 0;
}

static int read_more(struct ssh *ssh)
{
	ssize_t n;
	int r;

	memmove(ssh->buffer, ssh->buffer + ssh->start, ssh->end - ssh->start);
	ssh->end -= ssh->start;
	ssh->start = 0;
	if (ssh->end == sizeof(ssh->buffer))
		return -EMSGSIZE;
	r = wait_for(ssh, STDOUT_FILENO, POLLIN);
	if (r < 0)
		return r;
	n = read(ssh->streams[STDOUT_FILENO], ssh->buffer + ssh->end,
		 sizeof(ssh->buffer) - ssh->end);
	if (n == 0 || (n < 0 && errno != EAGAIN))
		return -EPIPE;
	ssh->end += MAX(n, 0);
	return 0;
}

int ssh_read_line(struct ssh *ssh, char **ret)
{
	char *newline;

	while (!(newline = memchr(ssh->buffer + ssh->start, '\n', ssh->end - ssh->start))) {
		int r = read_more(ssh);

		if (r < 0)
			return r;
	}
	*newline = '\0';
	*ret = ssh->buffer + ssh->start;
	ssh->start = newline + 1 - ssh->buffer;
	return 0;
}

int ssh_copy(struct ssh *ssh, uint64_t size, int fd)
{
	int r = 0;

	while (size > 0 && r >= 0) {
		size_t count = MIN(size, ssh->end - ssh->start);

		r = count > 0 ? write_all(fd, ssh->buffer + ssh->start, count) : read_more(ssh);
		ssh->start += count;
		size -= count;
	}
	return r;
}

/* Not by the end of its streams, which a master connection in the background may keep open. */
static void await_exit(struct ssh *ssh)
{
	for (uint64_t limit = boot_time() + TIME_TO_EXIT; ssh->pid > 0 && boot_time() < limit;) {
		if (waitpid(ssh->pid, &ssh->status, WNOHANG) != 0)
			ssh->pid = 0;
		else if (poll(&(struct pollfd){ssh->streams[STDERR_FILENO], POLLIN}, 1,
			      EXIT_POLL_MS) > 0)
			take_errors(ssh);
	}
}

int ssh_end(struct ssh *ssh, bool is_expected)
{
	close_fd(TAKE_FD(ssh->streams[STDIN_FILENO]));
	if (is_expected)
		await_exit(ssh);
	if (ssh->pid > 0 && kill(-ssh->pid, SIGTERM) == 0)
		await_exit(ssh);
	if (ssh->pid > 0 && kill(-ssh->pid, SIGKILL) == 0)
		waitpid(ssh->pid, &ssh->status, 0);
	ssh->pid = 0;
	/* A pipe holds no more than this many reads take. */
	for (int i = 0; i < 32 && take_errors(ssh);)
		i++;
	return ssh->status;
}

const char *ssh_errors(const struct ssh *ssh)
{
	return ssh->errors;
}

void ssh_free(struct ssh *ssh)
{
	if (!ssh)
		return;
	ssh_end(ssh, false);
	for (size_t i = 0; i < ELEMENTS(ssh->streams); i++)
		close_fd(ssh->streams[i]);
	free(ssh);
}
