/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds and checks the method that a message calls, and serves introspection. For server.c. */

#include "control/server.h"

void varlink_dispatch(const struct varlink_interface *interface, struct varlink_call *call,
		      json_object *message, void *userdata);
