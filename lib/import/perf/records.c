/* SPDX-License-Identifier: MIT */

#include "import/perf/perf.h"

#define MAX_SOURCES 65536
#define MAX_IDS (4 * MIB)
#define RECORD_THREAD_MAP 73
#define FORMAT_LOST (1U << 4)
/* Of a PERF_RECORD_LOST_SAMPLES: a filter has dropped them on purpose. */
#define MISC_FILTERED (1U << 15)
#define TRAILER_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* What a sample begins with, and any other record may end with. */
struct sample {
	const struct perf_source *source;
	uint32_t pid, tid, cpu;
	uint64_t time;
};

int perf_add_source(struct perf *perf, struct cursor attributes, struct cursor ids)
{
	struct perf_event_attr attr = {};
	struct perf_source *sources;

	if (cursor_left(&attributes) < PERF_ATTR_SIZE_VER0 || perf->n_sources == MAX_SOURCES ||
	    (perf->n_ids += cursor_left(&ids) / sizeof(uint64_t)) > MAX_IDS)
		return ERROR_CORRUPT;
	memcpy(&attr, attributes.at, MIN(cursor_left(&attributes), sizeof(attr)));
	sources = reallocarray(perf->sources, perf->n_sources + 1, sizeof(*sources));
	if (!sources)
		return -ENOMEM;
	perf->sources = sources;
	sources[perf->n_sources] =
		(struct perf_source){attr.sample_type,    attr.read_format,
				     attr.config,         attr.type == PERF_TYPE_TRACEPOINT,
				     attr.sample_id_all,  attr.enable_on_exec,
				     attr.context_switch, cursor_left(&ids) / sizeof(uint64_t)};
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		struct known_id *known =
			id_table_ensure(&perf->ids, (uint32_t)cursor_u64(&ids) ?: UINT32_MAX);

		if (!known)
			return -ENOMEM;
		known->source = perf->n_sources;
	}
	perf->n_sources++;
	/*
	 * perf record --overwrite keeps the latest of each CPU's events, and writes them newest
	 * first.
	 */
	perf->is_backward |= attr.write_backward;
	return 0;
}

static size_t count_fields(uint64_t sample_type, uint64_t among)
{
	return __builtin_popcountll(sample_type & among);
}

/* perf sees to it that all sources have the id in one place. What it has made up has the id 0. */
static const struct perf_source *find_source(const struct perf *perf, struct cursor body,
					     bool is_sample)
{
	uint64_t type = perf->sources[0].sample_type, words = cursor_left(&body) / sizeof(uint64_t),
		 id;
	const struct known_id *known;

	if (perf->n_sources == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    (!is_sample && !perf->sources[0].has_trailer))
		return &perf->sources[0];
	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_part(&body, is_sample ? 0 : words - 1, sizeof(uint64_t));
	else if (is_sample)
		cursor_part(&body,
			    count_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_ADDR),
			    sizeof(uint64_t));
	else
		cursor_part(&body,
			    words - 1 - count_fields(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU),
			    sizeof(uint64_t));
	id = cursor_u64(&body);
	known = id_table_find(&perf->ids, id);
	return known                     ? &perf->sources[known->source]
	       : id == 0 && !body.failed ? &perf->sources[0]
					 : NULL;
}

/* type is the source's, less the fields that are not in this record. */
static void take_sample_fields(struct cursor *body, uint64_t type, struct sample *sample)
{
	sample->pid = sample->tid = UNKNOWN_TID;
	if (type & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(body);
		sample->tid = cursor_u32(body);
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(body);
	cursor_part(body,
		    count_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID),
		    sizeof(uint64_t));
	if (type & PERF_SAMPLE_CPU)
		sample->cpu = (uint32_t)cursor_u64(body);
}

/* Takes it off the end of the body. */
static bool take_trailer(const struct perf *perf, struct cursor *body, struct sample *ret)
{
	const struct perf_source *source = find_source(perf, *body, false);
	uint64_t type = source && source->has_trailer ? source->sample_type & TRAILER_FIELDS : 0;
	size_t size = count_fields(type, TRAILER_FIELDS) * sizeof(uint64_t);

	*ret = (struct sample){source};
	if (!source || size > cursor_left(body))
		return false;
	body->end -= size;
	take_sample_fields(&(struct cursor){body->end, body->end + size}, type, ret);
	return true;
}

static void skip_counter_values(struct cursor *body, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

	cursor_part(body,
		    count_fields(format,
				 PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
		    sizeof(uint64_t));
	cursor_part(body, count,
		    (1 + count_fields(format, PERF_FORMAT_ID | FORMAT_LOST)) * sizeof(uint64_t));
}

static bool has_time_and_cpu(const struct sample *sample, bool is_sample)
{
	const uint64_t both = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

	return (sample->source->sample_type & both) == both &&
	       (is_sample || sample->source->has_trailer);
}

static int refuse_without_cpu(const struct perf *perf)
{
	return refuse(perf->recording->outcome,
		      "has scheduler events that lack their CPU or their time",
		      "Record with 'perf sched record', or 'perf record -a --switch-events'.");
}

static int take_other_sample(struct perf *perf, const struct sample *sample)
{
	struct record record = record_of(RECORD_OTHER, sample->time, MIN(sample->cpu, MAX_CPUS));

	if (sample->tid <= MAX_TID && !perf->recording->has_foreign_names)
		record.current.tid = sample->tid;
	if (has_time_and_cpu(sample, true))
		recording_add(perf->recording, &record);
	else
		perf->recording->outcome->other_events++;
	return 0;
}

static int take_sample(struct perf *perf, struct cursor body)
{
	struct sample sample = {find_source(perf, body, true)};
	uint64_t type = sample.source ? sample.source->sample_type : 0;
	struct cursor raw = {};
	struct record record;
	struct fields fields;

	if (!sample.source)
		return ERROR_CORRUPT;
	cursor_part(&body, count_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP),
		    sizeof(uint64_t));
	take_sample_fields(&body, type, &sample);
	if (!sample.source->is_tracepoint || !(type & PERF_SAMPLE_RAW))
		return body.failed ? ERROR_CORRUPT : take_other_sample(perf, &sample);
	if (!perf->has_layouts)
		return refuse(perf->recording->outcome,
			      "lacks the formats of its events, which perf writes last",
			      "It is cut off, or perf was killed. End perf with Ctrl-C, and copy "
			      "the whole file.");
	cursor_part(&body, count_fields(type, PERF_SAMPLE_PERIOD), sizeof(uint64_t));
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&body, sample.source->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		cursor_part(&body, cursor_u64(&body), sizeof(uint64_t));
	raw = cursor_part(&body, cursor_u32(&body), 1);
	if (body.failed)
		return ERROR_CORRUPT;

	record = record_of(layouts_read_event(&perf->layouts, raw.at, cursor_left(&raw), &fields),
			   sample.time, MIN(sample.cpu, MAX_CPUS));
	if (!has_time_and_cpu(&sample, true))
		return record.type == RECORD_OTHER ? take_other_sample(perf, &sample)
						   : refuse_without_cpu(perf);
	/*
	 * The event has the host's id for the thread, and the sample has that in perf's PID
	 * namespace.
	 */
	if (fields_have(&fields, FIELD_COMMON_PID) && sample.tid <= MAX_TID) {
		bool is_own = sample.tid == fields.numbers[FIELD_COMMON_PID];

		record.current.pid = is_own && sample.pid <= MAX_TID ? sample.pid : 0;
		perf->recording->has_foreign_names |=
			!is_own && sample.tid != 0 && record.type == RECORD_SWITCH;
	}
	record.source = sample.source - perf->sources;
	record.state = layouts_state(&perf->layouts, &fields);
	recording_add_fields(perf->recording, &record, &fields);
	return 0;
}

static bool is_switch_tracepoint(const struct perf *perf, const struct perf_source *source)
{
	for (size_t i = 0; source->is_tracepoint && i < MIN(perf->layouts.count, MAX_LAYOUTS); i++)
		if (perf->layouts.of[i].id == source->config)
			return perf->layouts.of[i].type == RECORD_SWITCH;
	return false;
}

/* The tracepoint says more than perf's own records of switches. NULL if there is neither. */
static const struct perf_source *find_switch_source(struct perf *perf)
{
	for (; perf->n_searched < perf->n_sources; perf->n_searched++) {
		const struct perf_source *source = &perf->sources[perf->n_searched];
		bool is_tracepoint = is_switch_tracepoint(perf, source);

		if (is_tracepoint || (source->has_switch_records && !perf->has_switch_tracepoint))
			perf->switch_source = perf->n_searched + 1;
		perf->has_switch_tracepoint |= is_tracepoint;
	}
	return perf->switch_source ? &perf->sources[perf->switch_source - 1] : NULL;
}

static int take_switch(struct perf *perf, const struct perf_event_header *header,
		       struct cursor body, const struct sample *sample)
{
	struct side_band_switch change = {header->misc & PERF_RECORD_MISC_SWITCH_OUT,
					  header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
					  header->type == PERF_RECORD_SWITCH_CPU_WIDE};
	struct record record = record_of(RECORD_SWITCH, sample->time, MIN(sample->cpu, MAX_CPUS));

	if (find_switch_source(perf) && perf->has_switch_tracepoint)
		return 0;
	if (!has_time_and_cpu(sample, false))
		return refuse_without_cpu(perf);
	if (change.has_peer) {
		cursor_u32(&body);
		change.peer_tid = cursor_u32(&body);
	}
	if (body.failed)
		return ERROR_CORRUPT;
	if (sample->tid <= MAX_TID)
		record.current =
			(struct task){sample->tid, sample->pid <= MAX_TID ? sample->pid : 0};
	recording_add_side_band_switch(perf->recording, &record, &change);
	return 0;
}

static void take_name(struct perf *perf, bool is_fork, struct cursor body,
		      const struct sample *sample)
{
	struct record record = record_of(RECORD_NAME, sample->time, 0);

	record.task.pid = cursor_u32(&body);
	if (is_fork)
		cursor_u32(&body);
	record.task.tid = cursor_u32(&body);
	if (is_fork)
		record.other.tid = cursor_u32(&body);
	else
		record.task.name = (struct fxt_string){
			(const char *)body.at, strnlen((const char *)body.at, cursor_left(&body))};
	if (!body.failed && (record.task.pid | record.task.tid | record.other.tid) <= MAX_TID)
		recording_add(perf->recording, &record);
}

static void take_loss(struct perf *perf, struct cursor body, const struct sample *sample)
{
	uint64_t count;

	cursor_u64(&body); /* an id */
	count = cursor_u64(&body);
	perf->lost += count;
	if (!has_time_and_cpu(sample, false)) {
		perf->recording->outcome->has_unplaced_loss = true;
		return;
	}
	recording_add_loss(perf->recording, sample->cpu, count);
	if (sample->cpu >= MAX_CPUS)
		return;
	if (perf->is_backward)
		recording_end_loss(perf->recording, sample->cpu, sample->time);
	else
		perf->loss = (__typeof__(perf->loss)){sample->time, sample->cpu};
}

static int take_record(struct perf *perf, const struct perf_event_header *header,
		       struct cursor body)
{
	const uint32_t type = header->type;
	struct sample sample;

	/* It lists the threads that were chosen, or else the id -1. */
	if (type == RECORD_THREAD_MAP && cursor_u64(&body) > 0)
		perf->has_chosen_threads = (int32_t)cursor_u64(&body) > 0;
	if (type == PERF_RECORD_LOST_SAMPLES && !(header->misc & MISC_FILTERED))
		perf->lost_samples += cursor_u64(&body);
	if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_COMM && type != PERF_RECORD_FORK &&
	    type != PERF_RECORD_LOST && type != PERF_RECORD_SWITCH &&
	    type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	if (perf->n_sources == 0)
		return ERROR_CORRUPT;
	if (type == PERF_RECORD_SAMPLE)
		return take_sample(perf, body);
	if (!take_trailer(perf, &body, &sample))
		return ERROR_CORRUPT;
	if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
		return take_switch(perf, header, body, &sample);
	if (type == PERF_RECORD_LOST)
		take_loss(perf, body, &sample);
	else
		take_name(perf, type == PERF_RECORD_FORK, body, &sample);
	return 0;
}

int perf_take_record(struct perf *perf, const struct perf_event_header *header, struct cursor body)
{
	const __typeof__(perf->loss) loss = perf->loss;
	int r;

	perf->loss.time = 0;
	r = take_record(perf, header, body);
	/* A loss ends at the next record that fits, even if that record is no event. */
	if (unlikely(loss.time) && perf->recording->cpus[loss.cpu].is_losing)
		recording_end_loss(perf->recording, loss.cpu, loss.time);
	return r;
}

void perf_finish(struct perf *perf)
{
	const struct perf_source *source = find_switch_source(perf);
	struct recording *recording = perf->recording;

	if (source && (source->is_per_task || perf->has_chosen_threads))
		recording->part = PART_SOME_THREADS;
	else if (source && source->n_ids > 0 && source->n_ids < perf->n_online_cpus)
		recording->part = PART_SOME_CPUS;
	recording->starts_ragged = perf->is_backward;
	recording->sources_share_buffers = true;
	/*
	 * The kernel tells of a loss only with the next record, so the last one may have gone
	 * untold.
	 */
	recording->lost_at_end = perf->lost_samples - MIN(perf->lost_samples, perf->lost);
	if (recording->topology)
		memcpy(recording->topology->model_name, perf->model_name, sizeof(perf->model_name));
}
