/* SPDX-License-Identifier: MIT */

#include "daemon/control/recording.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "codec/codec.h"
#include "model/header.h"

/* How long a client may go without reading, once its recording has ended. */
#define CLIENT_TIMEOUT (5 * NS_PER_MINUTE)
/* How long all clients together may take, once the daemon is stopping. */
#define EXIT_TIMEOUT (3 * NS_PER_SEC)
#define POLL_MS 250

struct recording {
	LIST_ENTRY(recording) link;
	struct recordings *owner;
	int fd;
	struct consumer consumer;
	sd_event_source *timer, *client;
	bool fed;
	_Atomic uint64_t end_time, exit_deadline; /* 0 until they apply */

	/* These belong to the worker's thread. */
	struct file_writer *writer;
	json_object *header;
};

static bool has_timed_out(const struct recording *recording, uint64_t waiting_since)
{
	uint64_t now = boot_time(), end = recording->end_time, deadline = recording->exit_deadline;

	return (end && now > MAX(end, waiting_since) + CLIENT_TIMEOUT) ||
	       (deadline && now > deadline);
}

static int send_to_client(void *userdata, const void *data, size_t size)
{
	struct recording *recording = userdata;
	struct pollfd writable = {.fd = recording->fd, .events = POLLOUT};
	uint64_t last_progress = boot_time();

	for (size_t done = 0; done < size;) {
		ssize_t n =
			send(recording->fd, (const char *)data + done, size - done, MSG_NOSIGNAL);

		if (n >= 0) {
			done += n;
			last_progress = boot_time();
		} else if (errno != EAGAIN) {
			return -errno;
		} else if (has_timed_out(recording, last_progress)) {
			return -ETIMEDOUT;
		} else {
			poll(&writable, 1, POLL_MS);
		}
	}
	return 0;
}

/* Hanging up tells both the client and the event loop that it is over. */
static int hang_up_on_failure(struct recording *recording, int result)
{
	if (result < 0)
		shutdown(recording->fd, SHUT_RDWR);
	return result;
}

static int write_events(void *context, const struct event *events, size_t count)
{
	struct recording *recording = context;

	return hang_up_on_failure(recording, file_writer_write(recording->writer, events, count));
}

static int flush(void *context, uint64_t time)
{
	struct recording *recording = context;

	return hang_up_on_failure(recording, file_writer_flush(recording->writer));
}

static int open_file(void *context, uint64_t time)
{
	struct recording *recording = context;
	int r = file_writer_open(recording->writer, time, recording->header);

	return hang_up_on_failure(recording, r) ?: flush(recording, time);
}

static int close_file(void *context, uint64_t time)
{
	struct recording *recording = context;

	return file_writer_close(recording->writer, time, true);
}

static int close_file_early(void *context, uint64_t time)
{
	struct recording *recording = context;

	return file_writer_close(recording->writer, time, false);
}

static void recording_free(struct recording *recording)
{
	if (recording->fed)
		feed_remove(recording->owner->feed, &recording->consumer);
	worker_free(recording->consumer.worker);
	sd_event_source_disable_unref(recording->timer);
	sd_event_source_disable_unref(recording->client);
	close_fd(recording->fd);
	file_writer_free(recording->writer);
	json_object_put(recording->header);
	LIST_REMOVE(recording, link);
	recording->owner->count--;
	free(recording);
}
DEFINE_CLEANUP(struct recording *, recording_free)

static void on_closed(void *userdata, int result)
{
	struct recording *recording = userdata;

	/* At exit, this runs from within recording_free(). */
	if (!recording->exit_deadline)
		recording_free(recording);
}

static void end(struct recording *recording, work_fn closer)
{
	if (!recording->fed)
		return;
	recording->fed = false;
	recording->end_time = feed_remove(recording->owner->feed, &recording->consumer);
	sd_event_source_set_enabled(recording->client, SD_EVENT_OFF);
	if (worker_call(recording->consumer.worker, closer, recording->end_time, on_closed,
			recording) < 0) {
		shutdown(recording->fd, SHUT_RDWR);
		on_closed(recording, -ENOMEM);
	}
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	end(userdata, close_file);
	return 0;
}

static int on_client(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	char request[256];
	ssize_t n = recv(fd, request, sizeof(request), 0);

	if (events & (EPOLLHUP | EPOLLERR))
		end(userdata, close_file_early);
	else if (n > 0)
		end(userdata, close_file);
	else if (n == 0) /* it has no more to say, but still listens */
		sd_event_source_set_io_events(source, 0);
	return 0;
}

static int begin(struct recording *recording, const struct recording_request *request,
		 uint64_t *ret_time)
{
	struct recordings *owner = recording->owner;
	int r;

	recording->consumer = (struct consumer){.categories = request->categories,
						.max_backlog = request->buffer_size,
						.tick = flush};
	r = file_writer_new(fxt_codec.format, &(struct file_target){send_to_client, recording},
			    &recording->writer);
	if (r >= 0)
		r = worker_new(owner->loop, "tracerd-record", write_events, recording,
			       &recording->consumer.worker);
	if (r >= 0)
		r = feed_add(owner->feed, &recording->consumer, ret_time);
	if (r < 0)
		return r;
	recording->fed = true;
	if (*request->categories.stacks && feed_stack_error(owner->feed) < 0)
		return feed_stack_error(owner->feed);

	recording->header = header_new(request->labels,
				       feed_categories(owner->feed, request->categories.kernel),
				       wall_time_at(*ret_time));
	if (!recording->header)
		return -ENOMEM;
	if (request->duration == 0)
		return 0;
	return sd_event_add_time(owner->loop, &recording->timer, CLOCK_BOOTTIME,
				 (*ret_time + request->duration) / NS_PER_US + 1, 1, on_timer,
				 recording);
}

int recordings_start(struct recordings *recordings, struct varlink_call *call,
		     const struct recording_request *request)
{
	CLEANUP(recording_free) struct recording *recording = calloc(1, sizeof(*recording));
	uint64_t time;
	int r;

	if (!recording)
		return -ENOMEM;
	recording->owner = recordings;
	recording->fd = -1;
	LIST_INSERT_HEAD(&recordings->list, recording, link);
	recordings->count++;
	r = begin(recording, request, &time);
	if (r < 0)
		return r;

	/* Once the call is answered, hanging up is the only way left to report a failure. */
	recording->fd = varlink_upgrade(call, NULL);
	if (recording->fd >= 0 &&
	    sd_event_add_io(recordings->loop, &recording->client, recording->fd, EPOLLIN, on_client,
			    recording) >= 0 &&
	    worker_call(recording->consumer.worker, open_file, time, NULL, NULL) >= 0)
		recording = NULL;
	return 0;
}

void recordings_done(struct recordings *recordings)
{
	struct recording *recording, *next;

	LIST_FOREACH(recording, &recordings->list, link) {
		recording->exit_deadline = boot_time() + EXIT_TIMEOUT;
		end(recording, close_file_early);
	}
	for (recording = LIST_FIRST(&recordings->list); recording; recording = next) {
		next = LIST_NEXT(recording, link);
		recording_free(recording);
	}
}
