/* SPDX-License-Identifier: MIT */

/* Perfetto's own format: a list of packets, some of which hold more of them, compressed. */

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/limits.h"
#include "import/protobuf/perfetto-ftrace.h"
#include "protobuf/perfetto.h"

#define MAX_SNAPSHOTS 1024

// clang-format off
enum { STATS_BUFFER = 1, BUFFER_CHUNKS_OVERWRITTEN = 3, BUFFER_CHUNKS_DISCARDED = 18 };
// clang-format on

struct snapshot {
	uint64_t boot_time, wall_time;
};

struct trace {
	struct recording *recording;
	struct bundles bundles;
	bool has_machine;
	uint64_t machine;
	uint64_t packed, unpacked; /* of all compressed packets */
	size_t n_snapshots;
	struct snapshot snapshots[MAX_SNAPSHOTS];
};

/* Compressed packets, as a stream. */
struct inflater {
	struct trace *trace;
	struct cursor input;
	z_stream zlib;
	ZSTD_DCtx *zstd; /* NULL for zlib */
	bool has_ended;
};

/* Android names a process in its first argument. The rest of a command line is never kept. */
static struct fxt_string process_name(struct cursor process)
{
	PROTOBUF_FOREACH(field, &process) {
		struct fxt_string name = text_in(&field);
		const char *end = memchr(name.text, ' ', name.size) ?: name.text + name.size,
			   *slash;

		if (field.id != PROCESS_COMMAND)
			continue;
		slash = name.size > 0 && *name.text == '/'
				? memrchr(name.text, '/', end - name.text)
				: NULL;
		name.text = slash ? slash + 1 : name.text;
		return (struct fxt_string){name.text, end - name.text};
	}
	return (struct fxt_string){};
}

static void take_process_tree(struct trace *trace, struct cursor tree, uint64_t time)
{
	PROTOBUF_FOREACH(entry, &tree) {
		struct record record =
			record_of(RECORD_NAME, time - MIN(time, trace->bundles.offset), 0);
		struct protobuf_field name = protobuf_find(entry.body, THREAD_NAME);
		bool is_thread = entry.id == TREE_THREAD;
		uint64_t tid =
			protobuf_find(entry.body, is_thread ? THREAD_TID : PROCESS_PID).value;
		uint64_t pid = is_thread ? protobuf_find(entry.body, THREAD_PID).value : tid;

		if ((!is_thread && entry.id != TREE_PROCESS) || MAX(tid, pid) > MAX_TID)
			continue;
		record.task =
			(struct task){tid, pid, .name_is_hint = true, .priority = DEFAULT_PRIORITY};
		if (is_thread)
			record.task.name = text_in(&name);
		else
			record.text = process_name(entry.body);
		recording_add(trace->recording, &record);
	}
}

static void take_snapshot(struct trace *trace, struct cursor clocks)
{
	struct snapshot snapshot = {};

	PROTOBUF_FOREACH(clock, &clocks) {
		uint64_t id = clock.id == SNAPSHOT_CLOCK
				      ? protobuf_find(clock.body, CLOCK_FIELD_ID).value
				      : 0;

		if (id == PERFETTO_REALTIME || id == PERFETTO_BOOTTIME)
			*(id == PERFETTO_REALTIME ? &snapshot.wall_time : &snapshot.boot_time) =
				protobuf_find(clock.body, CLOCK_FIELD_TIME).value;
	}
	if (snapshot.boot_time && snapshot.wall_time && snapshot.wall_time < INT64_MAX &&
	    trace->n_snapshots < MAX_SNAPSHOTS)
		trace->snapshots[trace->n_snapshots++] = snapshot;
}

/* Only after the last bundle is it known which clock the events are on. */
static void add_clocks(const struct trace *trace)
{
	for (size_t i = 0; i < trace->n_snapshots &&
			   trace->bundles.is_on_other_clock == trace->bundles.has_offset;
	     i++) {
		struct record clock = record_of(
			RECORD_CLOCK, trace->snapshots[i].boot_time - trace->bundles.offset, 0);

		clock.number = trace->snapshots[i].wall_time;
		recording_add(trace->recording, &clock);
	}
}

/* A full buffer loses whole bundles, which leaves each CPU with another stretch of time. */
static void take_statistics(struct recording *recording, struct cursor statistics)
{
	PROTOBUF_FOREACH(buffer, &statistics) {
		if (buffer.id != STATS_BUFFER)
			continue;
		recording->starts_ragged |=
			protobuf_find(buffer.body, BUFFER_CHUNKS_OVERWRITTEN).value > 0;
		recording->ends_ragged |=
			protobuf_find(buffer.body, BUFFER_CHUNKS_DISCARDED).value > 0;
	}
}

static void take_system(struct recording *recording, struct cursor system)
{
	copy_origin(recording->kernel,
		    protobuf_find(protobuf_find(system, SYSTEM_UTSNAME).body, UTSNAME_RELEASE));
	copy_origin(recording->host, protobuf_find(system, SYSTEM_MACHINE_NAME));
	recording->n_cpus = protobuf_find(system, SYSTEM_CPUS).value;
}

static int take_machine(struct trace *trace, uint64_t machine)
{
	if (trace->has_machine && machine != trace->machine)
		return refuse(trace->recording->outcome, "holds the schedules of several machines",
			      "Give one machine's trace at a time, or a fleet's directory.");
	trace->has_machine = true;
	trace->machine = machine;
	return 0;
}

/* Leaves any compressed packets that it holds in *ret_compressed. */
static int take_packet(struct trace *trace, struct cursor packet,
		       struct protobuf_field *ret_compressed)
{
	struct protobuf_field data = {};
	struct cursor interned = {};
	uint64_t time = 0, sequence = 0, machine = 0, follows_loss = 0;

	PROTOBUF_FOREACH(field, &packet) {
		if (field.id == PACKET_TIMESTAMP)
			time = field.value;
		else if (field.id == PACKET_SEQUENCE)
			sequence = field.value;
		else if (field.id == PACKET_MACHINE)
			machine = field.value;
		else if (field.id == PACKET_FOLLOWS_LOSS)
			follows_loss = field.value;
		else if (field.id == PACKET_INTERNED_DATA)
			interned = field.body;
		else if (field.is_bytes && field.id != PACKET_DEFAULTS)
			data = field;
	}
	if (packet.failed)
		return ERROR_CORRUPT;
	if (follows_loss)
		bundles_take_loss(&trace->bundles, sequence);

	if (data.id == PACKET_FTRACE_EVENTS)
		return take_machine(trace, machine) ?: bundles_take_interned_data(&trace->bundles, interned)
			       ?: bundles_take(&trace->bundles, data.body, sequence);
	if (data.id == PACKET_DEFLATED || data.id == PACKET_ZSTD)
		*ret_compressed = data;
	else if (data.id == PACKET_PROCESS_TREE)
		take_process_tree(trace, data.body, time);
	else if (data.id == PACKET_CLOCK_SNAPSHOT)
		take_snapshot(trace, data.body);
	else if (data.id == PACKET_TRACE_STATS)
		take_statistics(trace->recording, data.body);
	else if (data.id == PACKET_SYSTEM_INFO)
		take_system(trace->recording, data.body);
	else
		trace->recording->outcome->other_events += data.id == PACKET_TRACK_EVENT;
	return 0;
}

static ssize_t inflate_some(struct inflater *inflater, void *buffer, size_t size)
{
	ZSTD_inBuffer in = {inflater->input.at, inflater->input.end - inflater->input.at};
	ZSTD_outBuffer out = {buffer, size};
	z_stream *zlib = &inflater->zlib;
	bool failed;

	if (inflater->zstd) {
		size_t hint = ZSTD_decompressStream(inflater->zstd, &out, &in);

		inflater->has_ended = hint == 0 && in.pos == in.size;
		failed = ZSTD_isError(hint) || (in.pos == 0 && out.pos == 0);
		inflater->input.at += in.pos;
	} else {
		int status;

		zlib->next_out = buffer;
		zlib->avail_out = size;
		status = inflate(zlib, Z_NO_FLUSH);
		inflater->has_ended = status == Z_STREAM_END;
		failed = status != Z_OK && status != Z_STREAM_END;
		out.pos = size - zlib->avail_out;
	}
	return failed ? ERROR_CORRUPT : (ssize_t)out.pos;
}

static ssize_t read_inflated(void *userdata, void *buffer, size_t size)
{
	struct inflater *inflater = userdata;
	ssize_t n = 0;

	while (n == 0 && !inflater->has_ended)
		n = inflate_some(inflater, buffer, size);
	inflater->trace->unpacked += MAX(n, 0);
	return expands_too_much(inflater->trace->unpacked, inflater->trace->packed)
		       ? ERROR_EXPANSION
		       : n;
}

/* Returns 1 for a packet, or 0 for a field that is none, or is too large to be one of ours. */
static int read_packet(struct protobuf_stream *stream, const struct protobuf_field *head,
		       struct cursor *ret)
{
	if (!head->is_bytes)
		return ERROR_CORRUPT;
	if (head->id != TRACE_PACKET || head->value > MAX_PROTOBUF_MESSAGE)
		return protobuf_stream_skip(stream, head->value);
	return protobuf_stream_take(stream, head->value, ret) ?: 1;
}

static int take_inflated(struct trace *trace, struct inflater *inflater)
{
	CLEANUP(protobuf_stream_done) struct protobuf_stream stream = {read_inflated, inflater};
	struct protobuf_field head, nested = {};
	struct cursor packet;
	int r = 0;

	while (r >= 0 && trace->recording->error == 0 &&
	       (r = protobuf_stream_next(&stream, &head)) > 0)
		if ((r = read_packet(&stream, &head, &packet)) > 0)
			r = take_packet(trace, packet, &nested) ?: nested.id ? ERROR_CORRUPT : 0;
	return r == ERROR_CUT_OFF ? ERROR_CORRUPT : MIN(r, 0);
}

static int take_outer_packet(struct trace *trace, struct cursor packet)
{
	struct protobuf_field compressed = {};
	int r = take_packet(trace, packet, &compressed);
	struct inflater inflater = {
		trace,
		compressed.body,
		{.next_in = compressed.body.at, .avail_in = protobuf_size(&compressed)}};

	if (r < 0 || !compressed.id)
		return r;
	trace->packed += protobuf_size(&compressed);
	/* zlib is to tell its own header from gzip's. */
	if (compressed.id == PACKET_ZSTD ? !(inflater.zstd = ZSTD_createDCtx())
					 : inflateInit2(&inflater.zlib, MAX_WBITS + 32) != Z_OK)
		return -ENOMEM;
	r = take_inflated(trace, &inflater);
	if (inflater.zstd)
		ZSTD_freeDCtx(inflater.zstd);
	else
		inflateEnd(&inflater.zlib);
	return r;
}

int read_perfetto(struct recording *recording, struct cursor first_packet,
		  struct protobuf_stream *stream, const struct protobuf_field *next)
{
	CLEANUP(free) struct trace *trace = calloc(1, sizeof(*trace));
	struct protobuf_field head = next ? *next : (struct protobuf_field){};
	struct cursor packet;
	int r;

	if (!trace)
		return -ENOMEM;
	trace->recording = recording;
	bundles_init(&trace->bundles, recording);
	r = take_outer_packet(trace, first_packet) ?: next != NULL;
	while (r > 0 && recording->error == 0) {
		r = read_packet(stream, &head, &packet);
		r = r > 0 ? take_outer_packet(trace, packet) : r;
		r = r ?: protobuf_stream_next(stream, &head);
	}
	add_clocks(trace);
	bundles_done(&trace->bundles);
	if (r == 0 && trace->bundles.n_cpus == 0)
		return refuse(recording->outcome, "is a protobuf with no kernel events in it",
			      "To record them with Perfetto, run 'perfetto -o FILE -t 10s sched'.");
	return MIN(r, 0);
}
