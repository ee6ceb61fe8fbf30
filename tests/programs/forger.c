/* SPDX-License-Identifier: MIT */

/* Speaks the protocol by hand, to the daemon that the test has started, and breaks its rules. */

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel/channel.h"
#include "tests/programs/scenarios.h"
#include "tracer/draft.h"

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW)
#define HANG_UP_MS 30000

struct link {
	int socket;
	struct channel *channel;
	uint64_t *ring;
	size_t used;
};

static int dial(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	char name[APP_SOCKET_SIZE];
	struct app_address to;

	must(app_socket_from_environment(name) == 0);
	to = app_socket_address(name);
	must(connect(fd, (struct sockaddr *)&to.address, to.size) == 0);
	return fd;
}

static void send_hello(int socket, uint32_t ring_size, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
	struct hello hello = {MESSAGE_HELLO, ring_size};
	struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof(hello)},
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};

	*(struct cmsghdr *)control =
		(struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA((struct cmsghdr *)control), &fd, sizeof(fd));
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

static struct link open_link(int seals, uint32_t claimed_ring_size)
{
	size_t size = ring_offset(MIN_RING_SIZE, 1);
	int fd = memfd_create("forger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct link link = {dial()};

	must(ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, seals) == 0);
	link.channel = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(link.channel != MAP_FAILED);
	link.ring = (uint64_t *)((char *)link.channel + CHANNEL_SIZE);
	memcpy(link.channel->names[0], "sched", sizeof("sched"));
	memcpy(link.channel->names[1], "tracerd", sizeof("tracerd"));
	link.channel->n_categories = 2;
	link.channel->n_rings = 1;
	send_hello(link.socket, claimed_ring_size, fd);
	close(fd);
	return link;
}

static void put(struct link *link, unsigned category, uint32_t tid, uint64_t time, const char *name)
{
	const struct tracer_argument arguments[] = {tracer_signed_("from", 0),
						    tracer_signed_("to", 1),
						    tracer_signed_("lost", 1000),
						    tracer_signed_("tracerd.edge", 2),
						    {}};

	link->used += put_record(link->ring + link->used,
				 &(struct draft){draft_header(TRACER_INSTANT, category, tid),
						 time,
						 0,
						 {name, strlen(name)},
						 arguments});
}

static void publish(struct link *link, uint64_t bytes)
{
	__atomic_store_n(&link->channel->rings[0].head, bytes, __ATOMIC_RELEASE);
}

/* And it has said nothing. */
static void expect_hang_up(int socket)
{
	char byte;

	must(poll(&(struct pollfd){socket, POLLIN}, 1, HANG_UP_MS) == 1 &&
	     recv(socket, &byte, 1, 0) <= 0);
	close(socket);
}

static void break_the_handshake(void)
{
	int socket = dial();

	send_hello(socket, MIN_RING_SIZE, STDIN_FILENO);
	expect_hang_up(socket);
	socket = dial();
	send(socket, "{\"method\":\"io.tracerd.Record\"}", 31, MSG_NOSIGNAL);
	expect_hang_up(socket);
	expect_hang_up(open_link(0, MIN_RING_SIZE).socket);
	expect_hang_up(open_link(SEALS, MIN_RING_SIZE + 8).socket);
	expect_hang_up(open_link(SEALS, 0).socket);
}

static void break_the_ring(void)
{
	static const uint64_t heads[] = {8, 12, 2 * (uint64_t)MIN_RING_SIZE, UINT64_MAX - 7};
	struct link link;

	for (size_t i = 0; i < sizeof(heads) / sizeof(heads[0]); i++) {
		link = open_link(SEALS, MIN_RING_SIZE);
		publish(&link, heads[i]);
		expect_hang_up(link.socket);
	}
	/* A ring beyond the end of its memory. */
	link = open_link(SEALS, MIN_RING_SIZE);
	link.channel->rings[MAX_RINGS - 1].head = 64;
	link.channel->n_rings = link.channel->n_categories = UINT32_MAX;
	expect_hang_up(link.socket);
}

/* Some category of it must be recorded. */
void forge(long victim)
{
	struct link link = open_link(SEALS, MIN_RING_SIZE);

	put(&link, 0, gettid(), boot_time(), "migrate");
	put(&link, 1, gettid(), boot_time(), "app_loss");
	put(&link, 0, victim, boot_time(), "impostor");
	put(&link, 200, gettid(), boot_time(), "uncategorized");
	put(&link, 0, gettid(), UINT64_MAX, "future");
	publish(&link, link.used * WORD_SIZE);
	break_the_handshake();
	break_the_ring();
	printf("{\"pid\":%d}\n", getpid());
}

/* A connection on loopback whose last close waits an hour for data that nobody reads. */
static int lingering_socket(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	static const char data[65536];

	must(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	     listen(listener, 1) == 0 &&
	     getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) ==
		     0 &&
	     connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	while (send(fd, data, sizeof(data), MSG_DONTWAIT) > 0)
		;
	must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600},
			sizeof(struct linger)) == 0);
	return fd;
}

/* Leaves the daemon with the last reference to two: one that it receives, and one it does not. */
void linger(long unused)
{
	int socket = dial();

	for (int i = 0; i < 2; i++) {
		int fd = lingering_socket();

		send_hello(socket, MIN_RING_SIZE, fd);
		close(fd);
	}
	puts("{}");
	pause();
}

/* Holds that many connections until it is killed. */
void hoard(long count)
{
	for (long i = 0; i < count; i++)
		open_link(SEALS, MIN_RING_SIZE);
	pause();
}
