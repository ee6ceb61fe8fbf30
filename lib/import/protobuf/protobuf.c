/* SPDX-License-Identifier: MIT */

/* Both of these formats begin with a message in field 1, and only what follows tells them apart. */

#include "import/kernel/replay.h"
#include "import/protobuf/formats.h"

static int read_protobuf(struct importer *importer, struct recording *recording)
{
	CLEANUP(protobuf_stream_done)
	struct protobuf_stream stream = {decompressor_read, importer->input};
	CLEANUP(bytes_done) struct bytes first = {};
	struct protobuf_field field;
	struct cursor body;
	int r = protobuf_stream_next(&stream, &field);

	if (r > 0 && field.id == 1 &&
	    (r = protobuf_stream_take(&stream, field.value, &body)) >= 0) {
		bytes_put(&first, body.at, field.value);
		r = first.failed ? -ENOMEM : protobuf_stream_next(&stream, &field);
	}
	if (r > 0 && field.id != 1 && field.is_bytes) {
		importer->outcome->format = "SchedViz collection";
		r = read_schedviz_collection(recording, cursor_over(&first), &stream, field);
	} else if (r >= 0) {
		importer->outcome->format = "Perfetto protobuf";
		r = read_perfetto(recording, cursor_over(&first), &stream, r > 0 ? &field : NULL);
	}
	importer->offset = stream.offset;
	return r;
}

int import_protobuf(struct importer *importer)
{
	return import_recording(importer, read_protobuf);
}
