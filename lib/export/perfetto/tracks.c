/* SPDX-License-Identifier: MIT */

/* Whatever Perfetto has no ftrace event for goes on tracks. */

#include "export/perfetto/perfetto.h"

/* Describing a track again does no harm, so the table is simply emptied when it has this many. */
#define MAX_REMEMBERED 65536
#define FNV_PRIME UINT64_C(0x100000001b3)

// clang-format off
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
       TRACK_COUNTER = 8 };
enum { DESCRIPTOR_PID = 1, DESCRIPTOR_TID = 2 };
enum { EVENT_FIELD_ARGUMENT = 4, EVENT_FIELD_TYPE = 9, EVENT_FIELD_TRACK = 11,
       EVENT_FIELD_CATEGORY = 22, EVENT_FIELD_NAME = 23, EVENT_FIELD_VALUE = 30,
       EVENT_FIELD_REAL = 44, EVENT_FIELD_LEGACY = 6 };
enum { LEGACY_PHASE = 2, LEGACY_ID = 6, LEGACY_BIND_TO_ENCLOSING = 12 };
enum slice_type { SLICE_BEGIN = 1, SLICE_END = 2, SLICE_INSTANT = 3, COUNTER_VALUE = 4 };
enum { ARGUMENT_BOOL = 2, ARGUMENT_UNSIGNED = 3, ARGUMENT_SIGNED = 4, ARGUMENT_REAL = 5,
       ARGUMENT_STRING = 6, ARGUMENT_POINTER = 7, ARGUMENT_NAME = 10 };
// clang-format on

struct track {
	const char *name;
	uint32_t pid, tid; /* for a process's or a thread's own */
	uint64_t parent, salt;
	bool is_counter;
};

struct remembered {
	uint32_t short_uuid;
	uint64_t uuid;
};

struct slice {
	uint64_t time, track;
	enum slice_type type;
	const char *category, *name;
	const struct fxt_argument *arguments;
	size_t n_arguments;
	int flow_phase; /* as in Chrome's JSON; 0 for none */
	uint64_t flow;
};

static uint64_t uuid_of(const struct track *track, uint32_t machine)
{
	const uint64_t parts[] = {track->pid,  track->tid,        track->parent,
				  track->salt, track->is_counter, machine};
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (const char *at = track->name ?: ""; *at; at++)
		hash = (hash ^ (uint8_t)*at) * FNV_PRIME;
	for (size_t i = 0; i < ELEMENTS(parts); i++)
		for (unsigned shift = 0; shift < 64; shift += 8)
			hash = (hash ^ (uint8_t)(parts[i] >> shift)) * FNV_PRIME;
	return hash ?: 1;
}

/* Returns its uuid, after describing it if that is needed. */
static uint64_t use_track(struct perfetto *perfetto, uint64_t time, struct track track)
{
	uint64_t uuid = uuid_of(&track, perfetto->machine);
	struct protobuf *out = &perfetto->out;
	struct remembered *known;
	size_t packet, descriptor, inner;

	if (perfetto->tracks.count == MAX_REMEMBERED)
		id_table_clear(&perfetto->tracks);
	known = id_table_ensure(&perfetto->tracks, uuid >> 32 ?: 1);
	if (known && known->uuid == uuid)
		return uuid;
	if (known)
		known->uuid = uuid;

	packet = begin_timed_packet(perfetto, time);
	descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
	protobuf_number(out, TRACK_UUID, uuid);
	protobuf_text(out, TRACK_NAME, track.name);
	if (track.parent)
		protobuf_number(out, TRACK_PARENT, track.parent);
	if (track.is_counter)
		protobuf_bytes(out, TRACK_COUNTER, NULL, 0);
	if (track.pid) {
		inner = protobuf_begin(out, track.tid ? TRACK_THREAD : TRACK_PROCESS);
		protobuf_number(out, DESCRIPTOR_PID, track.pid);
		if (track.tid)
			protobuf_number(out, DESCRIPTOR_TID, track.tid);
		protobuf_end(out, inner);
	}
	protobuf_end(out, descriptor);
	protobuf_end(out, packet);
	return uuid;
}

static void put_argument(struct protobuf *out, const struct fxt_argument *argument)
{
	size_t begun = protobuf_begin(out, EVENT_FIELD_ARGUMENT);
	enum fxt_argument_type type = argument->type;

	protobuf_bytes(out, ARGUMENT_NAME, argument->name.text, argument->name.size);
	if (type == FXT_ARGUMENT_STRING)
		protobuf_bytes(out, ARGUMENT_STRING, argument->string.text, argument->string.size);
	else if (type == FXT_ARGUMENT_NULL)
		protobuf_text(out, ARGUMENT_STRING, "");
	else if (type == FXT_ARGUMENT_DOUBLE)
		protobuf_fixed(out, ARGUMENT_REAL, argument->number);
	else
		protobuf_number(out,
				type == FXT_ARGUMENT_BOOL      ? ARGUMENT_BOOL
				: type == FXT_ARGUMENT_POINTER ? ARGUMENT_POINTER
				: type == FXT_ARGUMENT_INT32 || type == FXT_ARGUMENT_INT64
					? ARGUMENT_SIGNED
					: ARGUMENT_UNSIGNED,
				argument->number);
	protobuf_end(out, begun);
}

/* Only the legacy form can join a span that has already been written. */
static void put_flow(struct protobuf *out, const struct slice *slice)
{
	size_t legacy = protobuf_begin(out, EVENT_FIELD_LEGACY);

	protobuf_number(out, LEGACY_PHASE, slice->flow_phase);
	protobuf_number(out, LEGACY_ID, slice->flow);
	protobuf_number(out, LEGACY_BIND_TO_ENCLOSING, true);
	protobuf_end(out, legacy);
}

/* A counter's one argument is its value. */
static void put_slice(struct perfetto *perfetto, struct slice slice)
{
	struct protobuf *out = &perfetto->out;
	size_t packet = begin_timed_packet(perfetto, slice.time),
	       event = protobuf_begin(out, PACKET_TRACK_EVENT);

	if (slice.flow_phase)
		put_flow(out, &slice);
	else
		protobuf_number(out, EVENT_FIELD_TYPE, slice.type);
	protobuf_number(out, EVENT_FIELD_TRACK, slice.track);
	if (slice.type != SLICE_END) {
		protobuf_text(out, EVENT_FIELD_CATEGORY, slice.category);
		protobuf_text(out, EVENT_FIELD_NAME, slice.name);
	}
	for (const struct fxt_argument *at = slice.arguments; slice.n_arguments-- > 0; at++)
		if (slice.type != COUNTER_VALUE)
			put_argument(out, at);
		else if (at->type == FXT_ARGUMENT_DOUBLE)
			protobuf_fixed(out, EVENT_FIELD_REAL, at->number);
		else
			protobuf_number(out, EVENT_FIELD_VALUE, at->number);
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

static void put_counter(struct perfetto *perfetto, const struct event *event, uint64_t process)
{
	const struct app_data *data = event->app.data;
	char name[COUNTER_NAME_SIZE];

	for (size_t i = 0; i < data->n_arguments; i++)
		if (app_counter_series(data, i, name))
			put_slice(perfetto,
				  (struct slice){event->time,
						 use_track(perfetto, event->time,
							   (struct track){name, .parent = process,
									  .is_counter = true}),
						 COUNTER_VALUE, .arguments = &data->arguments[i],
						 .n_arguments = 1});
}

void perfetto_put_app(struct perfetto *perfetto, const struct event *event,
		      const struct thread_identity *id)
{
	const struct app_data *data = event->app.data;
	const struct fxt_argument lost = {FXT_ARGUMENT_UINT64, fxt_text("lost"),
					  .number = data->id};
	enum app_kind kind = event->app.kind;
	struct track track = {.pid = id->pid, .salt = id->process_start_time};
	uint64_t process = use_track(perfetto, event->time, track);
	struct slice slice = {event->time,
			      0,
			      SLICE_INSTANT,
			      data->category.text,
			      data->name.text,
			      data->arguments,
			      app_argument_count(event),
			      .flow = data->id};

	if (kind == APP_COUNTER) {
		put_counter(perfetto, event, process);
		return;
	}
	if (app_kind_is_async(kind))
		track = (struct track){data->name.text, .parent = process, .salt = data->id};
	else
		track = (struct track){.pid = id->pid, .tid = id->tid, .salt = id->start_time};
	slice.track = use_track(perfetto, event->time, track);
	if (kind == APP_BEGIN || kind == APP_ASYNC_BEGIN)
		slice.type = SLICE_BEGIN;
	else if (kind == APP_END || kind == APP_ASYNC_END)
		slice.type = SLICE_END;
	else if (kind == APP_LOSS)
		slice = (struct slice){
			event->time, slice.track, SLICE_INSTANT, "tracerd", "app_loss", &lost, 1};
	else if (app_kind_is_flow(kind))
		slice.flow_phase = kind == APP_FLOW_BEGIN ? 's' : kind == APP_FLOW_END ? 'f' : 't';
	put_slice(perfetto, slice);
}

static uint64_t use_cpu_track(struct perfetto *perfetto, const struct event *event,
			      const char *what)
{
	char name[64];

	if (event->cpu == ALL_CPUS)
		snprintf(name, sizeof(name), "%s", what);
	else
		snprintf(name, sizeof(name), "%s on CPU %u", what, event->cpu);
	return use_track(perfetto, event->time, (struct track){name});
}

void perfetto_put_loss(struct perfetto *perfetto, const struct event *event)
{
	const struct fxt_argument lost = {FXT_ARGUMENT_UINT64, fxt_text("lost"),
					  .number = event_lost(event)};

	put_slice(perfetto,
		  (struct slice){event->time, use_cpu_track(perfetto, event, "Gaps in the trace"),
				 event->kind == EVENT_GAP    ? SLICE_BEGIN
				 : event->kind == EVENT_LOSS ? SLICE_INSTANT
							     : SLICE_END,
				 "tracerd", loss_reason_names[event->reason], &lost,
				 event->kind != EVENT_GAP});
}

void perfetto_put_interrupt(struct perfetto *perfetto, const struct event *event)
{
	put_slice(perfetto,
		  (struct slice){event->time, use_cpu_track(perfetto, event, "Interrupts"),
				 event->interrupt.begins ? SLICE_BEGIN : SLICE_END,
				 event->interrupt.soft ? "softirq" : "hardirq",
				 interrupt_name(event->interrupt.name)});
}

void perfetto_put_throttle(struct perfetto *perfetto, const struct event *event)
{
	put_slice(perfetto,
		  (struct slice){event->time, use_cpu_track(perfetto, event, "Throttling"),
				 SLICE_INSTANT, "sched",
				 event->kind == EVENT_BUDGET ? "out of budget"
							     : event->throttle.cgroup->path});
}

void perfetto_put_steal(struct perfetto *perfetto, const struct event *event)
{
	const struct fxt_argument stolen = {FXT_ARGUMENT_UINT64, fxt_text("ns"),
					    .number = event->stolen};

	put_slice(perfetto,
		  (struct slice){event->time, use_cpu_track(perfetto, event, "Steal time"),
				 SLICE_INSTANT, "sched", "stolen", &stolen, 1});
}
