/* SPDX-License-Identifier: MIT */
#pragma once

/* The calling end of Varlink. */

#include "base/json.h"

/*
 * Calls a method and waits for the whole reply, which the caller puts: it has "parameters" and,
 * if the call failed, "error". Nothing past the reply is read, so an upgraded connection's data
 * stays in the socket. parameters may be NULL. Fails with -ETIMEDOUT, with -ECONNRESET if the peer
 * hangs up, or with -EBADMSG.
 */
int varlink_call(int fd, const char *method, json_object *parameters, bool upgrade,
		 int timeout_seconds, json_object **ret);
