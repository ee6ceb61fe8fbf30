/* SPDX-License-Identifier: MIT */

/*
 * SchedViz's stored Collection. Its event set is written in many parts, which a protobuf parser
 * joins into one.
 */

#include <search.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "export/export.h"
#include "model/kernel-state.h"
#include "protobuf/schedviz.h"
#include "protobuf/writer.h"

#define PART_SIZE ((size_t)64 * 1024)
#define MAX_PROPERTIES 7

// clang-format off
enum descriptor { SWITCH, WAKEUP, WAKEUP_NEW, MIGRATION, N_DESCRIPTORS };

static const struct {
	const char *name, *properties[MAX_PROPERTIES + 1];
} descriptors[N_DESCRIPTORS] = {
	{"sched_switch", {"prev_comm", "prev_pid", "prev_prio", "prev_state",
			  "next_comm", "next_pid", "next_prio"}},
	{"sched_wakeup", {"comm", "pid", "prio", "target_cpu"}},
	{"sched_wakeup_new", {"comm", "pid", "prio", "target_cpu"}},
	{"sched_migrate_task", {"comm", "pid", "prio", "orig_cpu", "dest_cpu"}},
};
// clang-format on

struct string {
	const char *text;
	int64_t index;
	char copy[];
};

struct collection {
	const struct file_target *target;
	struct protobuf part, out;
	void *strings; /* a tree */
	int64_t n_strings;
	struct topology *topology;
	uint64_t time;
	unsigned n_gaps;
};

static int compare_strings(const void *a, const void *b)
{
	return strcmp(((const struct string *)a)->text, ((const struct string *)b)->text);
}

/* No message may be open in the part. */
static int64_t intern(struct collection *collection, const char *text)
{
	struct string **found =
		tfind(&(struct string){text}, &collection->strings, compare_strings);
	struct string *string = found ? *found : malloc(sizeof(*string) + strlen(text) + 1);

	if (found)
		return string->index;
	if (string) {
		*string = (struct string){string->copy, collection->n_strings};
		memcpy(string->copy, text, strlen(text) + 1);
	}
	if (!string || !tsearch(string, &collection->strings, compare_strings)) {
		free(string);
		collection->out.failed = true;
	}
	protobuf_text(&collection->part, SET_STRING, text);
	return collection->n_strings++;
}

static void put_descriptors(struct collection *collection)
{
	struct protobuf *part = &collection->part;

	intern(collection, "");
	protobuf_number(part, SET_LOADERS, FAULT_TOLERANT);
	for (size_t i = 0; i < N_DESCRIPTORS; i++) {
		const char *const *properties = descriptors[i].properties;
		int64_t name = intern(collection, descriptors[i].name), names[MAX_PROPERTIES] = {};
		size_t descriptor, property;

		for (size_t at = 0; properties[at]; at++)
			names[at] = intern(collection, properties[at]);
		descriptor = protobuf_begin(part, SET_DESCRIPTOR);
		protobuf_number(part, DESCRIPTOR_NAME, name);
		for (size_t at = 0; properties[at]; at++) {
			property = protobuf_begin(part, DESCRIPTOR_PROPERTY);
			protobuf_number(part, DESCRIPTOR_NAME, names[at]);
			protobuf_number(part, PROPERTY_TYPE,
					strstr(properties[at], "comm") ? TYPE_TEXT : TYPE_NUMBER);
			protobuf_end(part, property);
		}
		protobuf_end(part, descriptor);
	}
}

static void put_list(struct protobuf *out, unsigned field, const json_object *list)
{
	for (size_t i = 0; i < json_length(list); i++)
		protobuf_text(out, field, json_text_at(list, i));
}

static void put_metadata(struct collection *collection, const json_object *header)
{
	const json_object *labels = json_get(header, "metadata", json_type_object);
	const char *name = collection->target->name ?: json_get_text(labels, "name");
	struct protobuf *out = &collection->out;
	size_t metadata = protobuf_begin(out, COLLECTION_METADATA), time;
	uint64_t created = wall_time();

	parse_timestamp(json_get_text(labels, "creation_time") ?: "", created, &created);
	protobuf_text(out, METADATA_NAME, name ?: "trace");
	protobuf_text(out, METADATA_CREATOR, json_get_text(labels, "creator"));
	put_list(out, METADATA_OWNER, json_get(labels, "owners", json_type_array));
	put_list(out, METADATA_TAG, json_get(labels, "tags", json_type_array));
	protobuf_text(out, METADATA_DESCRIPTION, json_get_text(labels, "description"));
	time = protobuf_begin(out, METADATA_TIME);
	protobuf_number(out, TIME_SECONDS, created / NS_PER_SEC);
	protobuf_number(out, TIME_NANOSECONDS, created % NS_PER_SEC);
	protobuf_end(out, time);
	for (size_t i = 0; i < N_DESCRIPTORS; i++)
		protobuf_text(out, METADATA_EVENT, descriptors[i].name);
	protobuf_text(out, METADATA_MACHINE, json_get_text(header, "host"));
	protobuf_end(out, metadata);
}

/* SchedViz leaves clipped events out of its analyses. */
static void put_entry(struct collection *collection, const struct event *event,
		      enum descriptor descriptor, const int64_t *properties)
{
	struct protobuf *part = &collection->part;
	size_t entry = protobuf_begin(part, SET_EVENT), list;

	/* It does not keep the order of events that have the same time. */
	collection->time = MAX(event->time, collection->time + 1);
	protobuf_number(part, ENTRY_DESCRIPTOR, descriptor);
	protobuf_number(part, ENTRY_CPU, event->cpu);
	protobuf_number(part, ENTRY_TIME, collection->time);
	if (event->synthetic || collection->n_gaps > 0)
		protobuf_number(part, ENTRY_CLIPPED, true);
	list = protobuf_begin(part, ENTRY_PROPERTIES);
	for (size_t i = 0; descriptors[descriptor].properties[i]; i++)
		protobuf_varint(part, properties[i]);
	protobuf_end(part, list);
	protobuf_end(part, entry);
}

static void put_scheduling(struct collection *collection, const struct event *event,
			   const struct sched_state *state)
{
	int64_t name = intern(collection, export_thread_name(state, event->tids[0], event->cpu));

	if (event->kind == EVENT_SWITCH)
		put_entry(collection, event, SWITCH,
			  (int64_t[MAX_PROPERTIES]){
				  name, event->change.prev, event->change.prev_priority,
				  kernel_state_number(event->change.prev_state),
				  intern(collection,
					 export_thread_name(state, event->change.next, event->cpu)),
				  event->change.next, event->change.next_priority});
	else if (event->kind == EVENT_WAKEUP)
		put_entry(collection, event, event->wakeup.new_thread ? WAKEUP_NEW : WAKEUP,
			  (int64_t[MAX_PROPERTIES]){name, event->wakeup.tid, event->wakeup.priority,
						    event->cpu});
	else
		put_entry(collection, event, MIGRATION,
			  (int64_t[MAX_PROPERTIES]){name, event->migration.tid,
						    event->migration.priority,
						    event->migration.from, event->cpu});
}

static int flush(struct collection *collection)
{
	protobuf_bytes(&collection->out, COLLECTION_EVENTS, collection->part.bytes,
		       collection->part.size);
	collection->out.failed |= collection->part.failed;
	collection->part.size = 0;
	return protobuf_flush(&collection->out, collection->target->write,
			      collection->target->userdata);
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	const struct sched_state *state = context->state;
	struct collection *collection = self;

	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
		put_scheduling(collection, event, state);
		break;
	case EVENT_FILE_BEGIN:
		put_metadata(collection, event->header);
		break;
	case EVENT_TOPOLOGY:
		return topology_accumulate(&collection->topology, event->topology);
	case EVENT_GAP:
	case EVENT_GAP_END:
		collection->n_gaps += event->kind == EVENT_GAP ? 1 : -1;
		break;
	case EVENT_INTERRUPT:
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_APP:
	case EVENT_THREAD_GONE:
	case EVENT_LOSS:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_FILE_END:
	case EVENT_THREAD:
		return EVENT_LEFT_OUT;
	}
	return collection->part.size >= PART_SIZE ? flush(collection) : 0;
}

static void put_topology(struct protobuf *out, const struct topology *topology)
{
	size_t system = protobuf_begin(out, COLLECTION_TOPOLOGY);

	protobuf_number(out, TOPOLOGY_FAMILY, topology->family);
	protobuf_number(out, TOPOLOGY_MODEL, topology->model);
	protobuf_number(out, TOPOLOGY_STEPPING, topology->stepping);
	for (const struct cpu_place *at = topology->cpus; at < topology->cpus + topology->n_cpus;
	     at++) {
		const int32_t fields[] = {at->cpu, at->socket, at->numa_node,
					  at->die, at->core,   at->thread};
		size_t core = protobuf_begin(out, TOPOLOGY_CORE);

		for (size_t i = 0; i < ELEMENTS(fields); i++)
			protobuf_number(out, CORE_CPU + i, fields[i]);
		protobuf_end(out, core);
	}
	protobuf_end(out, system);
}

static int finish(void *self)
{
	struct collection *collection = self;

	if (collection->topology)
		put_topology(&collection->out, collection->topology);
	return flush(collection);
}

static int init(void *self, const struct file_target *target)
{
	((struct collection *)self)->target = target;
	put_descriptors(self);
	return 0;
}

static void done(void *self)
{
	struct collection *collection = self;

	tdestroy(collection->strings, free);
	topology_unref(collection->topology);
	protobuf_done(&collection->part);
	protobuf_done(&collection->out);
}

const struct file_format schedviz_collection_format = {
	.name = "schedviz-proto",
	.extensions = {".binproto"},
	.needs_switches = true,
	.size = sizeof(struct collection),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
