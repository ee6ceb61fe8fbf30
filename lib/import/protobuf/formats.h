/* SPDX-License-Identifier: MIT */
#pragma once

#include "import/kernel/recording.h"
#include "protobuf/reader.h"

/*
 * Each gets the file's first message, and the head of the field that follows. In Perfetto's there
 * may be none.
 */
int read_perfetto(struct recording *recording, struct cursor first_packet,
		  struct protobuf_stream *stream, const struct protobuf_field *next);
int read_schedviz_collection(struct recording *recording, struct cursor metadata,
			     struct protobuf_stream *stream, struct protobuf_field next);

static inline struct fxt_string text_in(const struct protobuf_field *field)
{
	return (struct fxt_string){field->body.at ? (const char *)field->body.at : "",
				   protobuf_size(field)};
}

static inline void copy_origin(char to[static ORIGIN_SIZE], struct protobuf_field field)
{
	snprintf(to, ORIGIN_SIZE, "%.*s", (int)MIN(protobuf_size(&field), ORIGIN_SIZE),
		 text_in(&field).text);
}
