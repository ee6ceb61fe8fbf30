/* SPDX-License-Identifier: MIT */

#include "daemon/stacks/unwinder.h"

#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>

#include "base/descriptors.h"
#include "base/process.h"
#include "control/protocol.h"
#include "control/unwinding.h"

/* It sends a message every second, even if that holds no answer. */
#define MAX_SILENCE (30 * NS_PER_SEC)
/* Then the event loop sees to others, and comes back. */
#define MESSAGES_AT_ONCE 16

DEFINE_CLEANUP(struct unwinder *, unwinder_free)

struct unwinder {
	int fd;
	sd_event_source *source;
	struct callers *callers;
	uint64_t last_heard; /* monotonic, since a suspend is no silence */
	bool has_failed;
	uint8_t message[MAX_ANSWERS_SIZE];
};

static int take_answers(struct unwinder *unwinder, size_t size)
{
	struct cursor in = {unwinder->message, unwinder->message + size};

	while (in.at < in.end) {
		uint32_t ticket = cursor_number_below(&in, UINT32_MAX + UINT64_C(1));
		const void *text = cursor_sized(&in, &size);
		CLEANUP(stack_unref) struct stack *frames = NULL;
		int r = in.failed ? ERROR_CORRUPT : stack_new(text, size, &frames);

		if (r < 0)
			return r;
		callers_add(unwinder->callers, ticket, frames);
	}
	return 0;
}

static int on_message(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct unwinder *unwinder = userdata;

	for (int i = 0; i < MESSAGES_AT_ONCE && !unwinder->has_failed; i++) {
		ssize_t size = recv(fd, unwinder->message, sizeof(unwinder->message), MSG_DONTWAIT);

		if (size < 0 && errno == EAGAIN)
			break;
		unwinder->has_failed = size <= 0 || take_answers(unwinder, size) < 0;
	}
	unwinder->last_heard = clock_now(CLOCK_MONOTONIC);
	callers_set_open(unwinder->callers, !unwinder->has_failed);
	return unwinder->has_failed ? sd_event_source_set_enabled(source, SD_EVENT_OFF) : 0;
}

static int spawn(const char *path, int fd)
{
	char *const arguments[] = {UNWINDER_PROGRAM, "--stdin", NULL};
	posix_spawn_file_actions_t actions;
	int r = posix_spawn_file_actions_init(&actions);

	if (r != 0)
		return -r;
	r = posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO)
		    ?: posix_spawn(NULL, path, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

/* It exits when the connection ends. */
static int start_own(void)
{
	char path[PATH_MAX];
	int pair[2], r;

	if (!may_read_others() || find_daemon_program(UNWINDER_PROGRAM, path) < 0)
		return ERROR_NO_UNWINDER;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	r = spawn(path, pair[1]);
	close(pair[1]);
	if (r < 0)
		close(pair[0]);
	return r ?: pair[0];
}

static int connect_beside(const char *control_socket)
{
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char directory[PATH_MAX], path[PATH_MAX];
	struct sockaddr_un address;
	struct ucred peer;

	snprintf(directory, sizeof(directory), "%s", control_socket);
	snprintf(path, sizeof(path), "%s/" UNWINDER_SOCKET_NAME, dirname(directory));
	if (fd < 0)
		return -errno;
	if (socket_address(path, &address) < 0)
		return -ENAMETOOLONG;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return errno == ENOENT || errno == ECONNREFUSED ? ERROR_NO_UNWINDER : -errno;
	/* It gets to see every stack, and the directory may be one such as /tmp. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
		return -errno;
	return peer.uid == 0 || peer.uid == geteuid() ? TAKE_FD(fd) : -EPERM;
}

int unwinder_new(sd_event *loop, const char *control_socket, int ring_fd, uint32_t ring_size,
		 struct callers *callers, struct unwinder **ret)
{
	const struct unwinding_request request = {UNWINDING_VERSION, ring_size};
	CLEANUP(unwinder_free) struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	int r;

	if (!unwinder)
		return -ENOMEM;
	unwinder->callers = callers;
	unwinder->last_heard = clock_now(CLOCK_MONOTONIC);
	unwinder->fd = start_own();
	if (unwinder->fd == ERROR_NO_UNWINDER)
		unwinder->fd = connect_beside(control_socket);
	r = MIN(unwinder->fd, 0) ?: send_with_fd(unwinder->fd, &request, sizeof(request), ring_fd)
		    ?: sd_event_add_io(loop, &unwinder->source, unwinder->fd, EPOLLIN, on_message,
				       unwinder);
	if (r < 0)
		return r;
	callers_set_open(callers, true);
	*ret = TAKE(unwinder);
	return 0;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	callers_set_open(unwinder->callers, false);
	sd_event_source_disable_unref(unwinder->source);
	close_fd(unwinder->fd);
	free(unwinder);
}

bool unwinder_is_gone(const struct unwinder *unwinder)
{
	return unwinder->has_failed ||
	       clock_now(CLOCK_MONOTONIC) - unwinder->last_heard > MAX_SILENCE;
}
