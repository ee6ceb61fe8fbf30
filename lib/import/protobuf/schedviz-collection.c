/* SPDX-License-Identifier: MIT */

/* SchedViz's stored Collection. Its events name their fields as the kernel does. */

#include "import/kernel/tracepoints.h"
#include "import/protobuf/formats.h"
#include "protobuf/schedviz.h"

#define MAX_PROPERTIES 32
#define MAX_TABLES_SIZE (256 * MIB)
#define MAX_STRING_SIZE 4096

struct descriptor {
	enum record_type type;
	uint8_t fields[MAX_PROPERTIES];
};

struct collection {
	struct recording *recording;
	struct bytes text, string_starts, descriptors; /* the last two are arrays */
	bool is_own_export, has_wakers;
	bool has_switches[MAX_CPUS],
		has_hole[MAX_CPUS]; /* the second, since the CPU's last switch */
};

/* Empty if there is no such string. */
static const char *string_at(const struct collection *collection, uint64_t index)
{
	uint32_t start;

	if (index >= collection->string_starts.size / sizeof(start))
		return "";
	memcpy(&start, collection->string_starts.data + index * sizeof(start), sizeof(start));
	return (const char *)collection->text.data + start;
}

static int check_tables(const struct collection *collection)
{
	if (collection->text.failed || collection->string_starts.failed ||
	    collection->descriptors.failed)
		return -ENOMEM;
	return collection->text.size + collection->string_starts.size +
				       collection->descriptors.size >
			       MAX_TABLES_SIZE
		       ? ERROR_LARGE_TABLES
		       : 0;
}

static int take_string(struct collection *collection, struct cursor text)
{
	uint32_t start = collection->text.size;

	bytes_put(&collection->text, text.at, MIN(text.end - text.at, MAX_STRING_SIZE));
	bytes_put(&collection->text, "", 1);
	bytes_put(&collection->string_starts, &start, sizeof(start));
	return check_tables(collection);
}

static int take_descriptor(struct collection *collection, struct cursor message)
{
	struct descriptor descriptor = {tracepoint_type(
		fxt_text(string_at(collection, protobuf_find(message, DESCRIPTOR_NAME).value)))};
	size_t count = 0;

	memset(descriptor.fields, N_FIELDS, sizeof(descriptor.fields));
	PROTOBUF_FOREACH(field, &message)
		if (field.id == DESCRIPTOR_PROPERTY && count < MAX_PROPERTIES)
			descriptor.fields[count++] = field_by_name(string_at(
				collection, protobuf_find(field.body, DESCRIPTOR_NAME).value));
	bytes_put(&collection->descriptors, &descriptor, sizeof(descriptor));
	return message.failed ? ERROR_CORRUPT : check_tables(collection);
}

static void take_property(struct collection *collection, enum field field, uint64_t value,
			  struct fields *fields)
{
	if (field < FIRST_TEXT_FIELD)
		fields_set_number(fields, field, value);
	else if (field < N_FIELDS)
		fields_set_text(fields, field, string_at(collection, value), MAX_STRING_SIZE);
	collection->has_wakers |= field == FIELD_COMMON_PID;
}

/*
 * SchedViz clips the events from a time when some CPU's were lost, which are left out. tracectl
 * clips the switches that only say how things stand at an end of the trace, and all that lies in a
 * gap.
 */
static void add_event(struct collection *collection, struct record *record,
		      const struct fields *fields, bool is_clipped)
{
	bool *has_switches = &collection->has_switches[record->cpu],
	     *has_hole = &collection->has_hole[record->cpu];

	if (is_clipped && !collection->is_own_export)
		return;
	if (record->type == RECORD_SWITCH) {
		if (*has_hole && !is_clipped)
			recording_add_hole(collection->recording, record->cpu);
		*has_hole = is_clipped && *has_switches;
		*has_switches |= !is_clipped;
	}
	if (is_clipped)
		recording_extend(collection->recording, record->time);
	else
		recording_add_fields(collection->recording, record, fields);
}

static int take_event(struct collection *collection, struct cursor message)
{
	uint64_t index = protobuf_find(message, ENTRY_DESCRIPTOR).value, cpu = 0;
	struct record record = record_of(RECORD_OTHER, 0, 0);
	const struct descriptor *descriptor;
	struct fields fields = {};
	bool is_clipped = false;
	size_t count = 0;

	if (index >= collection->descriptors.size / sizeof(*descriptor))
		return ERROR_CORRUPT;
	descriptor = (const struct descriptor *)collection->descriptors.data + index;
	PROTOBUF_FOREACH(field, &message) {
		if (field.id == ENTRY_CPU)
			cpu = field.value;
		else if (field.id == ENTRY_TIME)
			record.time = field.value;
		else if (field.id == ENTRY_CLIPPED)
			is_clipped = field.value;
		else if (field.id == ENTRY_PROPERTIES && !field.is_bytes && count < MAX_PROPERTIES)
			take_property(collection, descriptor->fields[count++], field.value,
				      &fields);
		while (field.id == ENTRY_PROPERTIES && field.body.at < field.body.end &&
		       count < MAX_PROPERTIES)
			take_property(collection, descriptor->fields[count++],
				      cursor_number(&field.body), &fields);
	}
	if (message.failed || cpu >= MAX_CPUS)
		return message.failed ? ERROR_CORRUPT : ERROR_CPU_NUMBER;
	record.cpu = cpu;
	record.type = descriptor->type;
	record.state = THREAD_STATE_UNKNOWN;
	add_event(collection, &record, &fields, is_clipped);
	return 0;
}

static int read_event_set(struct collection *collection, struct protobuf_stream *stream,
			  uint64_t size)
{
	uint64_t start = stream->offset;
	struct protobuf_field field;
	struct cursor body;
	int r = 0;

	while (r >= 0 && stream->offset - start < size && collection->recording->error == 0) {
		r = protobuf_stream_next(stream, &field) ?: ERROR_CUT_OFF;
		/* SchedViz itself writes this last, and only tracectl before any event. */
		if (r > 0 && field.id == SET_LOADERS && collection->descriptors.size == 0)
			collection->is_own_export = true;
		if (r < 0 || !field.is_bytes ||
		    (r = protobuf_stream_take(stream, field.value, &body)) < 0)
			continue;
		if (field.id == SET_STRING)
			r = take_string(collection, body);
		else if (field.id == SET_DESCRIPTOR)
			r = take_descriptor(collection, body);
		else if (field.id == SET_EVENT)
			r = take_event(collection, body);
	}
	return MIN(r, 0);
}

static int read_topology(struct recording *recording, struct protobuf_stream *stream, uint64_t size)
{
	struct cursor message;
	int r = protobuf_stream_take(stream, size, &message);

	if (r < 0)
		return r;
	PROTOBUF_FOREACH(core, &message) {
		struct cpu_place *place =
			core.id == TOPOLOGY_CORE
				? recording_place(
					  recording,
					  MIN(protobuf_find(core.body, CORE_CPU).value, MAX_CPUS))
				: NULL;

		if (!place)
			continue;
		place->socket = (int32_t)protobuf_find(core.body, CORE_SOCKET).value;
		place->numa_node = (int32_t)protobuf_find(core.body, CORE_NODE).value;
		place->die = (int32_t)protobuf_find(core.body, CORE_DIE).value;
		place->core = (int32_t)protobuf_find(core.body, CORE_CORE).value;
		place->thread = (int32_t)protobuf_find(core.body, CORE_THREAD).value;
	}
	return message.failed ? ERROR_CORRUPT : 0;
}

int read_schedviz_collection(struct recording *recording, struct cursor metadata,
			     struct protobuf_stream *stream, struct protobuf_field next)
{
	struct collection collection = {recording};
	int r;

	copy_origin(recording->host, protobuf_find(metadata, METADATA_MACHINE));
	do {
		if (!next.is_bytes)
			r = 0;
		else if (next.id == COLLECTION_EVENTS)
			r = read_event_set(&collection, stream, next.value);
		else if (next.id == COLLECTION_TOPOLOGY)
			r = read_topology(recording, stream, next.value);
		else
			r = protobuf_stream_skip(stream, next.value);
	} while (r >= 0 && recording->error == 0 && (r = protobuf_stream_next(stream, &next)) > 0);
	recording->hides_wakers = !collection.has_wakers;
	bytes_done(&collection.text);
	bytes_done(&collection.string_starts);
	bytes_done(&collection.descriptors);
	return MIN(r, 0);
}
