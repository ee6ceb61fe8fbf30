/* SPDX-License-Identifier: MIT */

/*
 * Bytes on the control socket, through the real server. Of the daemon's methods only Record takes
 * parameters, and it runs up to where it would need the kernel.
 */

#include <string.h>
#include <sys/socket.h>

#include "control/client.h"
#include "control/protocol.h"
#include "daemon/control/methods.h"
#include "daemon/control/service.h"
#include "model/header.h"
#include "tests/fuzz/fuzz.h"

int __wrap_recordings_start(struct recordings *recordings, struct varlink_call *call,
			    const struct recording_request *request);

int __wrap_recordings_start(struct recordings *recordings, struct varlink_call *call,
			    const struct recording_request *request)
{
	CLEANUP(json_object_put)
	json_object *header = header_new(request->labels, request->categories.kernel, 1);
	CLEANUP(json_object_put) json_object *read_back = NULL;
	const char *text = json_format(header);

	require(json_parse_object(text, strlen(text), &read_back) >= 0,
		"labels have made a header that cannot be read");
	close_fd(varlink_upgrade(call, NULL));
	return 0;
}

static int start_server(sd_event **ret_loop)
{
	static struct varlink_method methods[2];
	static struct varlink_interface interface;
	static struct varlink_server *server;
	static struct service service;
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	interface = tracerd_interface;
	for (const struct varlink_method *at = interface.methods; at->name; at++)
		if (at->parameters[0].name)
			methods[0] = *at;
	interface.methods = methods;
	settings_init(&service.settings);
	/* With no name, the kernel chooses one in the abstract namespace. */
	require(bind(listener, &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)) == 0 &&
			listen(listener, 1) == 0 && sd_event_new(ret_loop) >= 0 &&
			varlink_server_new(*ret_loop, listener, &interface, &service, &server) >= 0,
		"cannot listen");
	return listener;
}

static void check_replies(const char *replies, size_t size)
{
	for (const char *at = replies, *end; (end = memchr(at, '\0', replies + size - at));
	     at = end + 1) {
		CLEANUP(json_object_put) json_object *reply = NULL;

		require(json_parse_object(at, end - at, &reply) >= 0, "a reply is not JSON");
	}
}

static void call_server(const uint8_t *data, size_t size)
{
	static char replies[MAX_REPLY_SIZE];
	static struct sockaddr_un address;
	static socklen_t address_size = sizeof(address);
	static sd_event *loop;
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	size_t received = 0;
	ssize_t n;

	if (!loop)
		getsockname(start_server(&loop), (struct sockaddr *)&address, &address_size);
	require(connect(fd, (struct sockaddr *)&address, address_size) == 0, "cannot connect");
	send(fd, data, size, MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
	do {
		while (sd_event_run(loop, 0) > 0)
			continue;
		n = recv(fd, replies + received, sizeof(replies) - received, 0);
		received += MAX(n, 0);
	} while (n > 0 && received < sizeof(replies));
	check_replies(replies, received);
	close(TAKE_FD(fd));
	while (sd_event_run(loop, 0) > 0)
		continue;
}

static void answer_client(const uint8_t *data, size_t size)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "no socket");
	send(ends[0], data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
	shutdown(ends[0], SHUT_WR);
	varlink_call(ends[1], INTERFACE ".GetStatus", NULL, false, 1, &reply);
	close(ends[0]);
	close(ends[1]);
}

void fuzz_control(const uint8_t *data, size_t size)
{
	call_server(data, size);
	answer_client(data, size);
}
