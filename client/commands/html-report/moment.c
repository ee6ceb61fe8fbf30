/* SPDX-License-Identifier: MIT */

#include "client/commands/html-report/moment.h"

#include "client/output/findings.h"

/* A summary's boot time may be that of an earlier boot. */
void json_set_moment(json_object *object, const struct timeline_facts *timeline, uint64_t wall_time,
		     uint64_t boot_time)
{
	bool is_earlier = wall_time && wall_time < timeline->wall_start;

	json_set_text(object, "moment", format_moment(wall_time, boot_time).text);
	json_set_integer(object, "at_ns",
			 (int64_t)(is_earlier ? wall_time - timeline->wall_start
					      : boot_time - timeline->start));
}

void json_set_interval_moment(json_object *object, const struct timeline_facts *timeline,
			      bool is_wall_time, uint64_t time)
{
	json_set_moment(object, timeline, is_wall_time ? time : 0,
			is_wall_time ? time - timeline->wall_start + timeline->start : time);
}
