/* SPDX-License-Identifier: MIT */

/*
 * A program's memory and messages, through the daemon's own socket, reader, tracker and encoder.
 * Only the feed is a stand-in, since the real one needs the kernel.
 */

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "codec/codec.h"
#include "control/protocol.h"
#include "daemon/apps/program.h"
#include "daemon/capture/tracker.h"
#include "model/header.h"
#include "stream/validate.h"
#include "tests/fuzz/fuzz.h"

#define N_THREADS 3

/* The input: this, the message, and the rest for the ring. */
struct plan {
	uint8_t n_categories, n_rings, message_size, options;
	uint32_t tail; /* so that records can wrap */
	char names[3][8];
	int64_t clock_offset;
	int32_t head_error, dropped;
};

enum {
	WITH_HEAD_ERROR = 1,
	WITH_MESSAGE = 2,
	THEN_UNWANTED = 4,
};

static const struct side_source *side;
static bool wants_all;

void __wrap_feed_join(struct feed *feed, const struct side_source *source);
void __wrap_feed_hurry(struct feed *feed);
bool __wrap_feed_is_attached(const struct feed *feed);
bool __wrap_feed_wants_programs(const struct feed *feed);
bool __wrap_feed_wants(const struct feed *feed, const char *category);

void __wrap_feed_join(struct feed *feed, const struct side_source *source)
{
	side = source;
}

void __wrap_feed_hurry(struct feed *feed)
{
}

bool __wrap_feed_is_attached(const struct feed *feed)
{
	return true;
}

bool __wrap_feed_wants_programs(const struct feed *feed)
{
	return true;
}

bool __wrap_feed_wants(const struct feed *feed, const char *category)
{
	return wants_all || *category == 'a';
}

static int make_memory(const struct plan *plan, const uint8_t *ring, uint32_t size)
{
	static struct channel channel;
	uint32_t offset = plan->tail % MIN_RING_SIZE, first = MIN(size, MIN_RING_SIZE - offset);
	off_t start = (off_t)ring_offset(MIN_RING_SIZE, 0);
	int fd = memfd_create("channel", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	channel.n_categories = plan->n_categories;
	channel.n_rings = plan->n_rings;
	channel.dropped = channel.dropped_early[1] = plan->dropped;
	for (size_t i = 0; i < ELEMENTS(plan->names); i++)
		memcpy(channel.names[i], plan->names[i], sizeof(plan->names[i]));
	channel.rings[0].tail = plan->tail;
	channel.rings[0].head = (uint64_t)plan->tail + size +
				(plan->options & WITH_HEAD_ERROR ? plan->head_error : 0);
	require(ftruncate(fd, start + MIN_RING_SIZE) == 0 &&
			pwrite(fd, &channel, sizeof(channel), 0) > 0 &&
			pwrite(fd, ring, first, start + offset) >= 0 &&
			pwrite(fd, ring + first, size - first, start) >= 0 &&
			fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0,
		"cannot make the memory");
	return fd;
}

static void say_hello(int socket, int memory, const struct plan *plan)
{
	struct hello hello = {MESSAGE_HELLO, MIN_RING_SIZE, plan->clock_offset};
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
	struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof(hello)},
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	struct cmsghdr *passed = CMSG_FIRSTHDR(&message);

	*passed = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(passed), &memory, sizeof(memory));
	require(sendmsg(socket, &message, MSG_NOSIGNAL) > 0, "cannot say hello");
}

static void describe_threads(struct tracker *tracker)
{
	uint32_t pid = getpid();

	for (uint32_t i = 0; i < N_THREADS; i++) {
		const struct thread_identity id = {pid + i, pid, .visible_pid = pid,
						   .inner_tid = i + 1};
		CLEANUP(thread_info_unref)
		struct thread_info *info = thread_info_new(&id, "thread", "program");

		repair_add(tracker_output(tracker),
			   (struct event){.kind = EVENT_THREAD, .thread = info});
	}
}

static void drain(struct tracker *tracker)
{
	while (side->next_time(side->userdata) != UINT64_MAX)
		side->take_next(side->userdata, tracker_output(tracker));
}

static void run_program(struct tracker *tracker, const struct plan *plan, const uint8_t *rest,
			size_t size)
{
	static char name[APP_SOCKET_SIZE];
	static sd_event *loop;
	static int listener;
	size_t message_size = plan->options & WITH_MESSAGE ? MIN(plan->message_size, size) : 0;
	CLEANUP(close)
	int memory = make_memory(plan, rest + message_size,
				 MIN((size - message_size) & ~7, MIN_RING_SIZE));
	struct apps *apps;
	int fd;

	if (!loop) {
		snprintf(name, sizeof(name), "@tracerd-fuzz-%d", getpid());
		listener = app_socket_listen(name);
		require(listener >= 0 && sd_event_new(&loop) >= 0, "cannot listen");
	}
	require(apps_new(loop, listener, NULL, &(struct app_limits){MIB, GIB}, &apps) >= 0,
		"no source");
	wants_all = true;
	side->apply_requested_categories(side->userdata);
	apps->wanted_since = 0;

	fd = app_socket_connect(name);
	say_hello(fd, memory, plan);
	if (message_size > 0)
		send(fd, rest, message_size, MSG_NOSIGNAL);
	side->collect(side->userdata, boot_time());
	drain(tracker);
	wants_all = !(plan->options & THEN_UNWANTED);
	side->apply_requested_categories(side->userdata);
	close(fd);
	if (!LIST_EMPTY(&apps->programs))
		program_disconnect(LIST_FIRST(&apps->programs));
	drain(tracker);
	require(tracker_flush(tracker) >= 0, "a program has stopped the recording");
	require(tracker_output(tracker)->state.spans.count == 0, "spans outlive their program");
	apps_free(apps);
}

void fuzz_apps(const uint8_t *data, size_t size)
{
	CLEANUP(json_object_put) json_object *header = header_for_import("fuzz", 0);
	CLEANUP(close) int file = memfd_create("trace", MFD_CLOEXEC);
	CLEANUP(file_writer_free) struct file_writer *writer = NULL;
	CLEANUP(validator_free) struct validator *live = NULL, *stored = validator_new(NULL, NULL);
	struct trace_outcome outcome;
	struct tracker *tracker = NULL;
	struct plan plan;

	if (size < sizeof(plan))
		return;
	memcpy(&plan, data, sizeof(plan));
	require(file_writer_new(fxt_codec.format, &(struct file_target){write_to_fd, &file},
				&writer) >= 0 &&
			file_writer_open(writer, 0, header) >= 0 &&
			(live = validator_new(file_writer_write, writer)) &&
			tracker_new(validator_write, live, &tracker) >= 0,
		"cannot begin");
	describe_threads(tracker);
	run_program(tracker, &plan, data + sizeof(plan), size - sizeof(plan));
	require(file_writer_close(writer, tracker_output(tracker)->time, true) >= 0,
		"cannot end the file");
	tracker_free(tracker);

	lseek(file, 0, SEEK_SET);
	trace_read(read_from_fd, &file, validator_write, stored, &outcome);
	require(!validator_failure(live), validator_failure(live));
	require(!validator_failure(stored), validator_failure(stored));
	require(outcome.complete, "a program has damaged the file");
}
