/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What a program and the daemon agree on.
 *
 * The program connects to a SOCK_SEQPACKET socket and passes a memfd that is sealed against
 * shrinking. That holds a struct channel and then a ring for each thread. The program waits for no
 * answer: it takes every category for wanted until the daemon has said otherwise.
 */

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define DEFAULT_SOCKET "/run/tracerd/control"
#define DEFAULT_APP_SOCKET "/run/tracerd/apps/socket"
#define APP_SOCKET_SUFFIX ".apps"
#define APP_SOCKET_VARIABLE "TRACERD_APP_SOCKET"

#define MAX_CATEGORIES 256
#define CATEGORY_SIZE 64
#define MAX_RINGS 1024
#define MIN_RING_SIZE (UINT32_C(64) * 1024)
#define MAX_RING_SIZE (UINT32_C(64) * 1024 * 1024)
/* These two are whole pages on any machine. */
#define CHANNEL_SIZE ((size_t)128 * 1024)
#define RING_MARGIN ((size_t)64 * 1024) /* after each, for the program's own use */

/* The bits of a category's state. */
#define TO_DAEMON 1
#define TO_TRACE 2
#define UNANSWERED 4 /* it may be unwanted, so its events get only half of a ring */

/* A position is a count of events in the high half and of bytes in the low. Both wrap. */
struct ring_control {
	_Alignas(64) uint64_t head;
	uint64_t tail;
};

struct channel {
	uint8_t states[MAX_CATEGORIES];
	_Alignas(64) uint32_t n_categories;
	uint32_t n_rings;
	_Alignas(64) uint64_t dropped;          /* since the daemon last took it */
	uint32_t dropped_early[MAX_CATEGORIES]; /* likewise, while they were unanswered */
	char names[MAX_CATEGORIES][CATEGORY_SIZE];
	struct ring_control rings[MAX_RINGS];
};

_Static_assert(sizeof(struct channel) <= CHANNEL_SIZE, "the rings start too early");

_Static_assert(offsetof(struct channel, states) == 0 && MAX_CATEGORIES == 256,
	       "the low byte of a state's address is its index");

/* Programs bring the libtracer of any release, so a changed layout gets a new kind of hello. */
_Static_assert(offsetof(struct channel, n_categories) == 256 &&
		       offsetof(struct channel, dropped) == 320 &&
		       offsetof(struct channel, names) == 1352 &&
		       offsetof(struct channel, rings) == 17792 && sizeof(struct channel) == 83328,
	       "MESSAGE_HELLO's layout has changed");

enum message_kind {
	MESSAGE_HELLO = 1,    /* a struct hello, with the memfd */
	MESSAGE_DOORBELL = 2, /* a category is new, or a ring is filling */
	MESSAGE_MARK = 3, /* a struct mark, up to the end of its text; the answer is an int32_t */
};

struct hello {
	uint32_t kind;
	uint32_t ring_size;   /* a power of two */
	int64_t clock_offset; /* how far its time namespace puts the boot clock ahead */
};

#define MAX_MARK_SIZE 1000

/* The answer to a mark is 0, a negative errno, or one of these. */
#define MARK_NOT_RECORDED (-ENODATA)
#define MARK_OVER_RATE (-EDQUOT)

struct mark {
	uint32_t kind;
	char text[MAX_MARK_SIZE];
};

struct app_address {
	struct sockaddr_un address;
	socklen_t size;
};

static inline uint64_t ring_offset(uint32_t ring_size, uint32_t index)
{
	return CHANNEL_SIZE + index * (ring_size + RING_MARGIN);
}

#define APP_SOCKET_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

/* The socket for programs that goes with that control socket. Both fail with -ENAMETOOLONG. */
int app_socket_beside(const char *control, char ret[static APP_SOCKET_SIZE]);
/* The one that the environment names, or the default. */
int app_socket_from_environment(char ret[static APP_SOCKET_SIZE]);
/* A name that starts with @ is in the abstract namespace. */
struct app_address app_socket_address(const char name[static APP_SOCKET_SIZE]);
