/* SPDX-License-Identifier: MIT */

#include "control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "control/dispatch.h"
#include "control/protocol.h"

#define MAX_CONNECTIONS 128

/* A connection has one call at a time, and reads no further until its answer is out. */
struct varlink_call {
	TAILQ_ENTRY(varlink_call) link;
	struct varlink_server *server;
	sd_event_source *source;
	int fd;
	uid_t uid;
	bool unanswered, oneway, closing;
	char *output;
	size_t output_size, output_sent;
	size_t input_size;
	char input[MAX_MESSAGE_SIZE];
};

struct varlink_server {
	const struct varlink_interface *interface;
	void *userdata;
	sd_event_source *source;
	TAILQ_HEAD(, varlink_call) connections; /* the longest silent first */
	size_t n_connections;
};

/* Returns whether nothing is left to send. */
static bool send_output(struct varlink_call *call)
{
	while (call->output_sent < call->output_size) {
		ssize_t n = send(call->fd, call->output + call->output_sent,
				 call->output_size - call->output_sent, MSG_NOSIGNAL);

		if (n < 0 && errno == EAGAIN)
			return false;
		if (n < 0) {
			call->closing = true;
			break;
		}
		call->output_sent += n;
	}
	free(TAKE(call->output));
	call->output_size = call->output_sent = 0;
	return true;
}

static void disconnect(struct varlink_call *call)
{
	send_output(call);
	TAILQ_REMOVE(&call->server->connections, call, link);
	call->server->n_connections--;
	sd_event_source_disable_unref(call->source);
	close(call->fd);
	free(call->output);
	free(call);
}

static void wait_for(struct varlink_call *call, uint32_t events)
{
	sd_event_source_set_io_events(call->source, events);
	sd_event_source_set_enabled(call->source, events ? SD_EVENT_ON : SD_EVENT_OFF);
}

void varlink_error_with(struct varlink_call *call, const char *error, json_object *parameters)
{
	CLEANUP(json_object_put) json_object *message = json_object_new_object();
	const char *text;

	if (error)
		json_set_text(message, "error", error);
	json_set(message, "parameters", parameters ?: json_object_new_object());
	call->unanswered = false;
	wait_for(call, EPOLLOUT);
	if (call->oneway || call->output)
		return;

	text = message ? json_format(message) : NULL;
	call->output = text ? strdup(text) : NULL;
	if (call->output)
		call->output_size = strlen(text) + 1;
	else
		call->closing = true;
}

void varlink_reply(struct varlink_call *call, json_object *parameters)
{
	varlink_error_with(call, NULL, parameters);
}

void varlink_error(struct varlink_call *call, const char *error, const char *key, const char *text)
{
	json_object *parameters = json_object_new_object();

	json_set_text(parameters, key, text);
	varlink_error_with(call, error, parameters);
}

void varlink_invalid_parameter(struct varlink_call *call, const char *name)
{
	varlink_error(call, VARLINK_SERVICE ".InvalidParameter", "parameter", name);
}

int varlink_upgrade(struct varlink_call *call, json_object *parameters)
{
	bool sent;
	int fd;

	varlink_reply(call, parameters);
	sent = send_output(call) && !call->closing;
	call->closing = true;
	if (!sent)
		return -EPIPE;
	fd = fcntl(call->fd, F_DUPFD_CLOEXEC, 3);
	return fd < 0 ? -errno : fd;
}

uid_t varlink_caller(const struct varlink_call *call)
{
	return call->uid;
}

static void refuse(struct varlink_call *call, const char *error, const char *why)
{
	call->oneway = false;
	varlink_error(call, error, "message", why);
	call->closing = true;
}

/* Handles the first message in the input, and returns whether there was one. */
static bool take_message(struct varlink_call *call)
{
	CLEANUP(json_object_put) json_object *message = NULL;
	const char *end = memchr(call->input, '\0', call->input_size);
	struct varlink_server *server = call->server;

	if (!end && call->input_size < sizeof(call->input))
		return false;
	if (!end) {
		refuse(call, INTERFACE ".BadMessage", "The message is longer than 64K.");
		return true;
	}
	if (json_parse_object(call->input, end - call->input, &message) < 0 ||
	    !json_get_text(message, "method")) {
		refuse(call, INTERFACE ".BadMessage",
		       "The message is not a JSON object with a method.");
		return true;
	}

	call->input_size -= end + 1 - call->input;
	memmove(call->input, end + 1, call->input_size);
	TAILQ_REMOVE(&server->connections, call, link);
	TAILQ_INSERT_TAIL(&server->connections, call, link);
	call->unanswered = true;
	call->oneway = json_get_bool(message, "oneway");
	wait_for(call, 0);
	varlink_dispatch(server->interface, call, message, server->userdata);
	return true;
}

/* One message for each turn of the loop, so that a chatty client cannot hold it. */
static int on_connection(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct varlink_call *call = userdata;
	ssize_t n;

	if (!send_output(call))
		return 0;
	if (call->closing) {
		disconnect(call);
		return 0;
	}
	if (take_message(call))
		return 0;

	wait_for(call, EPOLLIN);
	n = recv(fd, call->input + call->input_size, sizeof(call->input) - call->input_size, 0);
	if (n > 0) {
		call->input_size += n;
		take_message(call);
	} else if (n == 0 || errno != EAGAIN) {
		disconnect(call);
	}
	return 0;
}

/* The longest silent client gives way, so that idle connections cannot lock anybody out. */
static void make_room(struct varlink_server *server)
{
	struct varlink_call *call;

	TAILQ_FOREACH(call, &server->connections, link) {
		if (call->unanswered)
			continue;
		if (!call->closing)
			refuse(call, INTERFACE ".TooManyClients",
			       "There are too many connections.");
		disconnect(call);
		return;
	}
}

static int on_listener(sd_event_source *source, int listen_fd, uint32_t events, void *userdata)
{
	CLEANUP(close) int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	CLEANUP(free) struct varlink_call *call = NULL;
	struct varlink_server *server = userdata;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return 0;
	call = malloc(sizeof(*call));
	if (!call)
		return 0;
	/* The input buffer stays untouched, and so takes no memory, until it is needed. */
	memset(call, 0, offsetof(struct varlink_call, input));
	if (sd_event_add_io(sd_event_source_get_event(source), &call->source, fd, EPOLLIN,
			    on_connection, call) < 0)
		return 0;

	call->server = server;
	call->fd = TAKE_FD(fd);
	call->uid = peer.uid;
	TAILQ_INSERT_TAIL(&server->connections, call, link);
	call = NULL;
	if (++server->n_connections > MAX_CONNECTIONS)
		make_room(server);
	return 0;
}

int varlink_server_new(sd_event *loop, int listen_fd, const struct varlink_interface *interface,
		       void *userdata, struct varlink_server **ret)
{
	CLEANUP(free) struct varlink_server *server = calloc(1, sizeof(*server));
	int r;

	if (!server)
		return -ENOMEM;
	server->interface = interface;
	server->userdata = userdata;
	TAILQ_INIT(&server->connections);
	r = sd_event_add_io(loop, &server->source, listen_fd, EPOLLIN, on_listener, server);
	if (r < 0)
		return r;
	*ret = TAKE(server);
	return 0;
}

void varlink_server_free(struct varlink_server *server)
{
	if (!server)
		return;
	for (struct varlink_call *call = TAILQ_FIRST(&server->connections), *next; call;
	     call = next) {
		next = TAILQ_NEXT(call, link);
		disconnect(call);
	}
	sd_event_source_disable_unref(server->source);
	free(server);
}
