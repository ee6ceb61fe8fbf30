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
#define MAX_CONNECTIONS 1024 /* for each user */

union message {
	uint32_t kind;
	struct hello hello;
	struct mark mark;
};

/* Messages that it has not read may hold descriptors. */
static void close_socket(struct apps *apps, int fd)
{
	interrupter_set(&apps->interrupter, true);
	close(fd);
	interrupter_set(&apps->interrupter, false);
}

/* Each connection takes two, and half stay free for the daemon's own work. */
static bool has_descriptors(const struct apps *apps)
{
	return apps->n_connections < (size_t)sysconf(_SC_OPEN_MAX) / 4;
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
	return quota_may_work(program->quota) && !program->quota->closing;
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
		close(program->memory_fd);
	}
	sd_event_source_disable_unref(program->source);
	close_socket(apps, program->fd);
	apps->n_connections--;
	program->quota->n_connections--;
	program->quota->memory -= CHANNEL_SIZE;
	/* The rest of its memory comes back once its events have been placed. */
	if (program->references > 1 && program->quota->memory > apps->quotas.limits.memory / 2)
		feed_hurry(apps->feed);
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
		return MARK_NOT_RECORDED;
	if (!quota_take_mark(program->quota, MARK_OVERHEAD + size))
		return MARK_OVER_RATE;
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
	if (size == sizeof(message->kind) && message->kind == MESSAGE_DOORBELL &&
	    program->channel) {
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

/* Fails with -EAGAIN if there is none, and -EPIPE once the program has gone. */
static int receive_one(struct program *program)
{
	_Alignas(struct cmsghdr) char
		control[CMSG_LEN(sizeof(int))]; /* for one; the kernel drops more */
	union message message;
	struct msghdr header = {
		.msg_iov = &(struct iovec){&message, sizeof(message.mark)},
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	const struct cmsghdr *passed;
	int fd = -1, r;
	ssize_t n;

	interrupter_set(&program->apps->interrupter, true);
	n = recvmsg(program->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	interrupter_set(&program->apps->interrupter, false);
	quota_charge(program->quota, MESSAGE_WORK);
	if (n < 0)
		return errno == EAGAIN ? -EAGAIN : -EPIPE;
	passed = CMSG_FIRSTHDR(&header);
	if (passed && passed->cmsg_type == SCM_RIGHTS && passed->cmsg_len == sizeof(control))
		memcpy(&fd, CMSG_DATA(passed), sizeof(fd));
	if (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
		r = -EBADMSG;
	else
		r = n == 0 ? -EPIPE : take_message(program, &message, n, &fd);
	if (fd >= 0) {
		discard_file(program->quota, fd);
		return -EBADMSG;
	}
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
	/* It may connect again, much later. */
	if (r == -EPIPE && program->channel && program->n_wanted == 0)
		program_skip(program);
	if (r != -EPIPE) {
		program->apps->refused++;
		program_log_fault(program, "does not speak libtracer's protocol, and was cut off");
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
			apps->n_connections++;
			program->quota->n_connections++;
			LIST_INSERT_HEAD(&apps->programs, program, link);
			program_receive(program);
			return;
		}
		program_log_fault(program, objection);
	}
	apps->refused++;
	free(program);
	close_socket(apps, fd);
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
