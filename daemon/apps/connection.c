/* SPDX-License-Identifier: MIT */

/* The socket that is open to all, and what programs say on it. */

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/apps/program.h"

/* What these cost a user's allowance, in bytes of events that take as long. */
#define CONNECTION_WORK (16 * KIB)
#define MESSAGE_WORK (2 * KIB)
#define MARK_OVERHEAD 48

#define MESSAGES_AT_ONCE 8
#define MUTE_USEC (100 * NS_PER_MS / NS_PER_US)
#define MAX_PASSED_FDS 253 /* the kernel's limit */
/* One user may have this many connections, and everybody SHARES times as many. */
#define MAX_CONNECTIONS 1024

union message {
	uint32_t kind;
	struct hello hello;
	struct mark mark;
};

static int close_now(void *context, uint64_t fd)
{
	return close((int)fd);
}

static void count_closed(void *userdata, int result)
{
	((struct apps *)userdata)->n_descriptors--;
}

/* Closing what a stranger has passed, or a socket that still holds some, can block for ever. */
static void close_elsewhere(struct apps *apps, int fd)
{
	if (!apps->closer)
		worker_new(apps->loop, "tracerd-close", NULL, NULL, &apps->closer);
	if (!apps->closer || worker_call(apps->closer, close_now, fd, count_closed, apps) < 0)
		count_closed(apps, close(fd));
}

/* Half of the descriptors stay free for the daemon's own work. */
static bool has_descriptors(const struct apps *apps)
{
	size_t most = MIN(2L * SHARES * MAX_CONNECTIONS, sysconf(_SC_OPEN_MAX) / 2);

	return apps->n_descriptors + MAX_PASSED_FDS < most;
}

static void try_again_soon(struct apps *apps)
{
	int enabled = SD_EVENT_OFF;
	uint64_t when = 0;

	sd_event_source_get_enabled(apps->timer, &enabled);
	sd_event_source_get_time(apps->timer, &when);
	if (enabled != SD_EVENT_OFF && when != UINT64_MAX)
		return;
	sd_event_source_set_time_relative(apps->timer, MUTE_USEC);
	sd_event_source_set_enabled(apps->timer, SD_EVENT_ONESHOT);
}

static bool may_speak(const struct program *program)
{
	return quota_may_work(program->quota) && has_descriptors(program->apps);
}

void unmute_programs(struct apps *apps)
{
	struct program *program;

	if (has_descriptors(apps))
		sd_event_source_set_enabled(apps->listener, SD_EVENT_ON);
	else
		try_again_soon(apps);
	LIST_FOREACH(program, &apps->programs, link) {
		if (program->muted && may_speak(program)) {
			program->muted = false;
			sd_event_source_set_enabled(program->source, SD_EVENT_ON);
		}
		if (program->muted)
			try_again_soon(apps);
	}
}

void program_disconnect(struct program *program)
{
	struct apps *apps = program->apps;

	if (program->channel) {
		queue_cut(program, ENTRY_CUT_PROGRAM, 0, boot_time());
		munmap(TAKE(program->channel), CHANNEL_SIZE);
		close_elsewhere(apps, program->memory_fd);
	}
	sd_event_source_disable_unref(program->source);
	shutdown(program->fd, SHUT_RDWR);
	close_elsewhere(apps, program->fd);
	LIST_REMOVE(program, link);
	program_unref(program);
}

/* Memory that could shrink, or is of huge pages, could kill us with SIGBUS. */
static int take_hello(struct program *program, const struct hello *hello, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs filesystem;
	struct stat status;
	void *channel;

	if (program->channel || seals < 0 || !(seals & F_SEAL_SHRINK) ||
	    fstatfs(fd, &filesystem) < 0 || filesystem.f_type != TMPFS_MAGIC ||
	    fstat(fd, &status) < 0 || status.st_size < (off_t)CHANNEL_SIZE ||
	    !powerof2(hello->ring_size) || hello->ring_size < MIN_RING_SIZE ||
	    hello->ring_size > MAX_RING_SIZE)
		return -EBADMSG;
	channel = mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (channel == MAP_FAILED)
		return -errno;
	program->channel = channel;
	program->memory_fd = fd;
	program->ring_size = hello->ring_size;
	program->clock_offset = hello->clock_offset;
	return 0;
}

static int32_t take_mark(struct program *program, const char *text, uint32_t size)
{
	struct entry entry = {boot_time(), .event_kind = APP_INSTANT};

	if (!feed_is_attached(program->apps->feed))
		return -ENODATA;
	if (!quota_take_mark(program->quota, MARK_OVERHEAD + size))
		return -EDQUOT;
	entry.data =
		program_own(program, app_data_new(fxt_text(MARK_CATEGORY),
						  (struct fxt_string){text, size}, 0, NULL, 0));
	return entry.data && queue_add(program, entry) ? 0 : -ENOMEM;
}

/* Takes over *fd if it has a use for it. */
static int take_message(struct program *program, const union message *message, size_t size, int *fd)
{
	int32_t r;

	if (size == sizeof(message->hello) && message->kind == MESSAGE_HELLO) {
		r = take_hello(program, &message->hello, *fd);
		*fd = r < 0 ? *fd : -1;
		return r ?: program_collect(program, boot_time());
	}
	if (size == sizeof(message->kind) && message->kind == MESSAGE_BELL && program->channel) {
		program_learn_categories(program);
		if (program->n_wanted > 0)
			feed_hurry(program->apps->feed);
		return 0;
	}
	if (size > sizeof(message->kind) && message->kind == MESSAGE_MARK) {
		r = take_mark(program, message->mark.text, size - sizeof(message->kind));
		send(program->fd, &r, sizeof(r), MSG_DONTWAIT | MSG_NOSIGNAL);
		return 0;
	}
	return -EBADMSG;
}

/* Returns the first, or -1, and gets rid of the rest. */
static int take_descriptors(struct apps *apps, struct msghdr *header)
{
	int first = -1, fd;

	for (struct cmsghdr *at = CMSG_FIRSTHDR(header); at; at = CMSG_NXTHDR(header, at))
		for (size_t i = 0; at->cmsg_level == SOL_SOCKET && at->cmsg_type == SCM_RIGHTS &&
				   CMSG_LEN((i + 1) * sizeof(fd)) <= at->cmsg_len;
		     i++) {
			memcpy(&fd, CMSG_DATA(at) + i * sizeof(fd), sizeof(fd));
			apps->n_descriptors++;
			if (first < 0)
				first = fd;
			else
				close_elsewhere(apps, fd);
		}
	return first;
}

/* Fails with -EAGAIN if there is none, and -EPIPE once the program has gone. */
static int receive_one(struct program *program)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
	union message message;
	struct msghdr header = {
		.msg_iov = &(struct iovec){&message, sizeof(message.mark)},
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t n = recvmsg(program->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	int fd, r;

	quota_charge(program->quota, MESSAGE_WORK);
	if (n < 0)
		return errno == EAGAIN ? -EAGAIN : -EPIPE;
	fd = take_descriptors(program->apps, &header);
	r = n == 0                         ? -EPIPE
	    : header.msg_flags & MSG_TRUNC ? -EBADMSG
					   : take_message(program, &message, n, &fd);
	if (fd >= 0)
		close_elsewhere(program->apps, fd);
	return r;
}

void program_receive(struct program *program)
{
	int r = 0;

	for (int i = 0; i < MESSAGES_AT_ONCE && r == 0 && may_speak(program); i++)
		r = receive_one(program);
	if (r == 0 || r == -EAGAIN)
		return;
	if (r == -EPIPE && program->channel)
		program_collect(program, boot_time());
	if (r != -EPIPE) {
		program->apps->refused++;
		complain(program->apps, program,
			 "does not speak libtracer's protocol, and was cut off");
	}
	program_disconnect(program);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct program *program = userdata;

	quotas_refresh(&program->apps->quotas, boot_time());
	if (may_speak(program)) {
		program_receive(program);
		return 0;
	}
	program->muted = true;
	try_again_soon(program->apps);
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

/* Returns why not, or NULL. */
static const char *admit(struct program *program)
{
	if (program->pid <= 0)
		return "is outside the daemon's PID namespace, and was refused";
	if (program->quota->n_connections >= MAX_CONNECTIONS ||
	    !quota_hold(program->quota, PROGRAM_COST))
		return "was refused: its user has too many connections for AppMemory=";
	if (sd_event_add_io(program->apps->loop, &program->source, program->fd, EPOLLIN,
			    on_readable, program) < 0) {
		program->quota->memory -= PROGRAM_COST;
		return "was refused for lack of memory";
	}
	sd_event_source_set_priority(program->source, SD_EVENT_PRIORITY_IDLE);
	return NULL;
}

static void welcome(struct apps *apps, int fd)
{
	struct program *program = calloc(1, sizeof(*program));
	struct ucred peer;
	const char *objection;

	apps->n_descriptors++;
	if (program &&
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0)
		program->quota = quotas_get(&apps->quotas, peer.uid, boot_time());
	if (program && program->quota) {
		program->apps = apps;
		program->serial = ++apps->last_serial;
		program->references = 1;
		program->pid = peer.pid;
		program->accepted = boot_time();
		program->fd = fd;
		quota_charge(program->quota, CONNECTION_WORK);
		objection = admit(program);
		if (!objection) {
			program->quota->n_connections++;
			LIST_INSERT_HEAD(&apps->programs, program, link);
			program_receive(program);
			return;
		}
		complain(apps, program, objection);
	}
	apps->refused++;
	free(program);
	close_elsewhere(apps, fd);
}

void accept_programs(struct apps *apps, unsigned most)
{
	while (apps->listen_fd >= 0 && most-- > 0) {
		int fd = has_descriptors(apps) ? accept4(apps->listen_fd, NULL, NULL,
							 SOCK_CLOEXEC | SOCK_NONBLOCK)
					       : (errno = EMFILE, -1);

		if (fd >= 0) {
			welcome(apps, fd);
			continue;
		}
		if (errno != EAGAIN) {
			sd_event_source_set_enabled(apps->listener, SD_EVENT_OFF);
			try_again_soon(apps);
		}
		return;
	}
}
