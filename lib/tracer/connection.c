/* SPDX-License-Identifier: MIT */

/* Saying hello to the daemon, and to each one that comes after it. */

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tracer/process.h"

#define RETRY_SECONDS 1
#define CHECK_MS 1000

/* The process's lock guards these. */
static bool wanted, was_abandoned;
static char socket_name[APP_SOCKET_SIZE];
static struct keeper *keeper;

/* The thread that keeps the connection up. */
struct keeper {
	pthread_t thread;
	sem_t stop;
};

static bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t n = fd < 0 ? 0 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[n > 0 ? n : 0] = '\0';
	return n > 0;
}

static int64_t boot_clock_offset(void)
{
	char text[256], *at = read_text("/proc/self/timens_offsets", text, sizeof(text))
				      ? strstr(text, "boottime")
				      : NULL;
	int64_t seconds;
	if (!at)
		return 0;
	seconds = strtoll(at + strlen("boottime"), &at, 10);
	return seconds * 1000000000 + strtoll(at, NULL, 10);
}

static int say_hello(void)
{
	struct hello hello = {MESSAGE_HELLO, process.ring_size, boot_clock_offset()};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {.bytes = {}};
	const struct msghdr message = {
		.msg_iov = &(struct iovec){&hello, sizeof(hello)},
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)),
					  .cmsg_level = SOL_SOCKET,
					  .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(&control.header), &process.memory.fd, sizeof(int));
	return sendmsg(process.socket.fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static void expect_daemon(bool expected)
{
	process.expects_daemon = expected;
	follow_destination(TO_DAEMON);
}

static void hang_up(void)
{
	descriptor_close(&process.socket);
	expect_daemon(false);
}

static void try_to_connect(void)
{
	struct app_address to = app_socket_address(socket_name);

	if (descriptor_adopt(&process.socket,
			     socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) <
		    0 ||
	    connect(process.socket.fd, (struct sockaddr *)&to.address, to.size) < 0 ||
	    memory_share() < 0) {
		hang_up();
		return;
	}
	if (was_abandoned)
		memory_empty_rings();
	was_abandoned = false;
	process.n_hellos++;
	/* Before the hello, or this could undo the daemon's answer. */
	expect_daemon(true);
	if (say_hello() < 0)
		hang_up();
}

/* Returns whether the daemon has hung up. */
static bool wait_for_news(struct keeper *self, int fd)
{
	struct timespec deadline;

	if (fd >= 0)
		return poll(&(struct pollfd){.fd = fd}, 1, CHECK_MS) > 0;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += RETRY_SECONDS;
	sem_clockwait(&self->stop, CLOCK_MONOTONIC, &deadline);
	return false;
}

/* After main() has called pthread_exit(), the process ends only with its last thread. */
static bool is_last_thread(void)
{
	const int fields_to_thread_count = 18;
	char text[512],
		*at = read_text("/proc/self/stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

	if (!at || strncmp(at, ") Z", 3) != 0)
		return false;
	for (int i = 0; at && i < fields_to_thread_count; i++)
		at = strchr(at + 1, ' ');
	return at && strtol(at, NULL, 10) == 2;
}

static void *keep_connected(void *userdata)
{
	struct keeper *self = userdata;

	pthread_setname_np(pthread_self(), "tracer-link");
	process_lock();
	while (keeper == self) {
		int fd = process.socket.fd;
		bool hung_up;

		process_unlock();
		hung_up = wait_for_news(self, fd);
		if (is_last_thread())
			return NULL;
		process_lock();
		if (keeper == self && fd < 0) {
			try_to_connect();
		} else if (keeper == self && (hung_up || !descriptor_is_ours(&process.socket))) {
			was_abandoned = true;
			hang_up();
		}
	}
	process_unlock();
	return NULL;
}

static void keeper_free(struct keeper *old)
{
	sem_destroy(&old->stop);
	free(old);
}

static int start(void)
{
	struct keeper *new = calloc(1, sizeof(*new));
	int r = new ? 0 : -ENOMEM;

	process.must_connect = false;
	if (new) {
		sem_init(&new->stop, 0, 0);
		r = start_quiet_thread(&new->thread, keep_connected, new);
	}
	wanted = r == 0;
	if (r < 0) {
		free(new);
		hang_up();
		return r;
	}
	keeper = new;
	try_to_connect();
	return 0;
}

/* The program may change its directory before the daemon next restarts. */
static int find_socket(void)
{
	char name[APP_SOCKET_SIZE], here[APP_SOCKET_SIZE];
	int r = app_socket_from_environment(name);

	if (r < 0)
		return r;
	memcpy(socket_name, name, sizeof(name));
	if (*name != '/' && *name != '@' && getcwd(here, sizeof(here)) &&
	    strlen(here) + 1 + strlen(name) < sizeof(socket_name))
		stpcpy(stpcpy(stpcpy(socket_name, here), "/"), name);
	return 0;
}

int tracer_connect(void)
{
	int saved = errno, r = 0;

	process_lock();
	if (!process.channel)
		r = -ENOMEM;
	else if (process.max_rings > 0 && !descriptor_is_ours(&process.memory))
		r = -EBADF;
	else if (!keeper)
		r = find_socket() ?: start();
	process_unlock();
	errno = saved;
	return r;
}

void tracer_disconnect(void)
{
	int saved = errno;
	struct keeper *old;

	process_lock();
	old = keeper;
	keeper = NULL;
	wanted = process.must_connect = false;
	if (descriptor_is_ours(&process.socket))
		shutdown(process.socket.fd, SHUT_RDWR);
	hang_up();
	process_unlock();
	/* At exit, the last thread may be that very one. */
	if (old && !pthread_equal(old->thread, pthread_self())) {
		sem_post(&old->stop);
		pthread_join(old->thread, NULL);
		keeper_free(old);
	}
	errno = saved;
}

void connection_ring_doorbell(void)
{
	const uint32_t doorbell = MESSAGE_DOORBELL;

	if (descriptor_is_ours(&process.socket))
		send(process.socket.fd, &doorbell, sizeof(doorbell), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void connection_resume_in_child(void)
{
	if (process.must_connect && process.channel)
		start();
}

/* Most children only exec, so connecting waits for their first event. */
void connection_forget_parent(void)
{
	if (keeper)
		keeper_free(keeper);
	keeper = NULL;
	descriptor_close(&process.socket);
	process.expects_daemon = process.must_connect = wanted;
}
