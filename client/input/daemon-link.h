/* SPDX-License-Identifier: MIT */
#pragma once

/* Talking to tracerd, with errors that say what to do. */

#include "base/json.h"

#define START_SERVICE "sudo systemctl start tracerd"

/* Whether an error from socket_connect() means that no daemon is there. */
bool daemon_is_absent(int error);
/* What is wrong, and what to do, for an error from socket_connect(). */
void explain_connect_error(const char *socket, int error, char *problem, char *fix, size_t size);
int log_connect_error(const char *socket, int error);

/* These log their failures. The caller puts *ret, the reply's parameters; ret may be NULL. */
int daemon_call_on(int fd, const char *method, json_object *parameters, bool upgrade,
		   json_object **ret);
int daemon_call(const char *socket, const char *method, json_object **ret);
/* Begins a recording. With may_replace, a daemon's lack of an unwinder is returned and not logged.
 */
int daemon_record(int fd, json_object *parameters, bool may_replace);
