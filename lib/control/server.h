/* SPDX-License-Identifier: MIT */
#pragma once

/* The answering end of Varlink, on an sd-event loop. It never blocks, and its memory is bounded. */

#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/json.h"

struct varlink_server;
struct varlink_call;

struct varlink_parameter {
	const char *name;
	json_type type;
};

/*
 * A handler gets only parameters that it lists, with their types; any may be missing or null. It
 * answers exactly once, now or later. The call lasts until then, the parameters until it returns.
 */
struct varlink_method {
	const char *name;
	void (*handler)(struct varlink_call *call, json_object *parameters, void *userdata);
	struct varlink_parameter parameters[5];
	bool upgrades;
};

struct varlink_interface {
	const char *name, *description;
	const struct varlink_method *methods; /* ends with an empty one */
};

/* Borrows the socket. The caller frees *ret with varlink_server_free(), after every answer. */
int varlink_server_new(sd_event *loop, int listen_fd, const struct varlink_interface *interface,
		       void *userdata, struct varlink_server **ret);
void varlink_server_free(struct varlink_server *server);

/* These are the answers. They take over parameters, which may be NULL. */
void varlink_reply(struct varlink_call *call, json_object *parameters);
/* The error gets one text parameter. */
void varlink_error(struct varlink_call *call, const char *error, const char *key, const char *text);
void varlink_error_with(struct varlink_call *call, const char *error, json_object *parameters);
void varlink_invalid_parameter(struct varlink_call *call, const char *name);
/* Replies, and returns the connection's non-blocking socket for the caller to close. */
int varlink_upgrade(struct varlink_call *call, json_object *parameters);

uid_t varlink_caller(const struct varlink_call *call);
