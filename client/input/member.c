/* SPDX-License-Identifier: MIT */

#include "client/input/member.h"

#include <errno.h>

#include "client/input/manifest.h"

json_object *member_header(const struct member *member, json_object *header)
{
	json_object *copy = json_copy(header);
	char boot[40];

	json_set_text(copy, "host", host_name(member->host));
	/* Hosts that share a kernel, as containers do, must not be joined into one. */
	snprintf(boot, sizeof(boot), "%032x", member->number);
	if (member->number > 0)
		json_set_text(copy, "boot_id", boot);
	return copy;
}

static int pass_on_header(const struct member *member, struct event begin)
{
	CLEANUP(json_object_put) json_object *header = member_header(member, begin.header);

	begin.header = header;
	return header ? member->sink(member->userdata, &begin, 1) : -ENOMEM;
}

static int pass_on_clock(const struct member *member, struct event clock)
{
	clock.wall_time -= host_clock_correction(member->host);
	return member->sink(member->userdata, &clock, 1);
}

int member_write(void *userdata, const struct event *events, size_t count)
{
	struct member *member = userdata;
	size_t done = 0;
	int r = 0;

	for (size_t i = 0; i < count && r >= 0; i++) {
		if (likely(events[i].kind != EVENT_CLOCK && events[i].kind != EVENT_FILE_BEGIN))
			continue;
		r = i > done ? member->sink(member->userdata, events + done, i - done) : 0;
		r = r
			    ?: (events[i].kind == EVENT_CLOCK ? pass_on_clock
							      : pass_on_header)(member, events[i]);
		done = i + 1;
	}
	member->result = r ?: member->sink(member->userdata, events + done, count - done);
	return member->result;
}
