/* SPDX-License-Identifier: MIT */

#include "control/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "control/protocol.h"

static int send_message(int fd, json_object *message)
{
	const char *text = message ? json_format(message) : NULL;
	size_t size;

	if (!text)
		return -ENOMEM;
	size = strlen(text) + 1;
	if (size > MAX_MESSAGE_SIZE)
		return -EMSGSIZE;
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(send(fd, text + done, size - done, MSG_NOSIGNAL));

		if (n < 0)
			return errno == EAGAIN ? -ETIMEDOUT : -errno;
		done += n;
	}
	return 0;
}

static int receive_message(int fd, int timeout_seconds, json_object **ret)
{
	CLEANUP(free) char *text = malloc(MAX_REPLY_SIZE);

	if (!text)
		return -ENOMEM;
	for (size_t size = 0; size < MAX_REPLY_SIZE;) {
		struct pollfd readable = {.fd = fd, .events = POLLIN};
		ssize_t n = TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_seconds * 1000));
		const char *end;

		if (n <= 0)
			return n < 0 ? -errno : -ETIMEDOUT;
		n = recv(fd, text + size, MAX_REPLY_SIZE - size, MSG_PEEK);
		if (n <= 0)
			return n < 0 ? -errno : -ECONNRESET;

		end = memchr(text + size, '\0', n);
		n = recv(fd, text + size, end ? end + 1 - (text + size) : n, 0);
		if (n < 0)
			return -errno;
		size += n;
		if (end)
			return json_parse_object(text, end - text, ret);
	}
	return -EBADMSG;
}

int varlink_call(int fd, const char *method, json_object *parameters, bool upgrade,
		 int timeout_seconds, json_object **ret)
{
	CLEANUP(json_object_put) json_object *call = json_object_new_object();
	int r;

	json_set_text(call, "method", method);
	if (parameters)
		json_set(call, "parameters", json_object_get(parameters));
	if (upgrade)
		json_set_bool(call, "upgrade", true);
	r = send_message(fd, call);
	/* A peer that hung up may have said why first. */
	if (r < 0 && r != -EPIPE)
		return r;
	return receive_message(fd, timeout_seconds, ret);
}
