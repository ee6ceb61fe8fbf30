/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading a host's file as part of its fleet: under the manifest's name, and on one clock. */

#include "model/event.h"

struct member {
	const json_object *host; /* its entry in the manifest */
	unsigned number;         /* from 1, if there are others */
	event_sink_fn sink;
	void *userdata;
	int result; /* the sink's last */
};

/* A copy with the member's name, which the caller puts. NULL without memory. */
json_object *member_header(const struct member *member, json_object *header);
/* An event_sink_fn whose userdata is the member. */
int member_write(void *userdata, const struct event *events, size_t count);
