/* SPDX-License-Identifier: MIT */

#include <event-parse.h>

#include "import/kernel/helper.h"
#include "import/perf/perf.h"
#include "model/cpu-mask.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"
/* A list of CPUs such as 0,2,4 takes up to five bytes for each. */
#define MAX_LIST_SIZE (5 * MAX_CPUS)

struct tracing_data {
	struct bytes formats;
	int long_size;
};

static void skip_terminated(struct cursor *cursor)
{
	while (cursor_byte(cursor) != '\0')
		;
}

static void take_formats(struct cursor *data, struct bytes *formats)
{
	for (uint32_t count = cursor_u32(data); count > 0 && !data->failed; count--) {
		struct cursor text = cursor_part(data, cursor_u64(data), 1);

		if (cursor_left(&text) > 0)
			formats_add(formats, (const char *)text.at, cursor_left(&text));
	}
}

static int send_layouts(struct helper *helper, void *userdata)
{
	const struct tracing_data *tracing = userdata;
	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return ERROR_CORRUPT;
	helper_parse_formats(tep, &tracing->formats, tracing->long_size);
	helper_send_layouts(helper, tep);
	return 0;
}

/* It is laid out as the start of an early trace.dat. */
static int take_tracing_data(struct perf *perf, struct cursor data)
{
	struct cursor magic = cursor_part(&data, strlen(TRACING_MAGIC), 1);
	struct tracing_data tracing = {};
	int r;

	if (data.failed || memcmp(magic.at, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return ERROR_CORRUPT;
	skip_terminated(&data); /* its version */
	cursor_byte(&data);     /* its byte order */
	tracing.long_size = cursor_byte(&data);
	cursor_u32(&data); /* the size of a page */
	for (int header = 0; header < 2; header++) {
		skip_terminated(&data);
		cursor_part(&data, cursor_u64(&data), 1);
	}
	take_formats(&data, &tracing.formats);
	for (uint32_t systems = cursor_u32(&data); systems > 0 && !data.failed; systems--) {
		skip_terminated(&data);
		take_formats(&data, &tracing.formats);
	}
	r = data.failed              ? ERROR_CORRUPT
	    : tracing.formats.failed ? -ENOMEM
				     : helper_run(&(struct helper_job){send_layouts, &tracing},
						  perf->recording, &perf->layouts);
	perf->has_layouts = r >= 0;
	bytes_done(&tracing.formats);
	return r;
}

static void take_string(struct cursor *data, char *ret, size_t size)
{
	struct cursor text = cursor_part(data, cursor_u32(data), 1);

	snprintf(ret, size, "%.*s", (int)MIN(cursor_left(&text), size),
		 text.at ? (const char *)text.at : "");
}

/* A list that is malformed has no CPU. */
static void take_cpus(struct cursor *data, struct cpu_mask *ret)
{
	char list[MAX_LIST_SIZE];

	take_string(data, list, sizeof(list));
	if (cpu_mask_parse(list, ret) < 0)
		*ret = (struct cpu_mask){};
}

/* A CPU has a few caches of its own, and no machine has more of anything else than CPUs. */
static uint32_t take_list_length(struct cursor *data)
{
	uint32_t length = cursor_u32(data);

	return length <= 4 * MAX_CPUS ? length : cursor_fail(data);
}

#define FOREACH_PLACE(place, perf, mask) \
	for (unsigned cpu_ = 0; cpu_ < (perf)->n_cpus; cpu_++) \
		if (cpu_mask_has(mask, cpu_) && \
		    ((place) = recording_place((perf)->recording, cpu_)))

static void take_cpu_topology(struct perf *perf, struct cursor data)
{
	struct cpu_mask mask, online = {};
	struct cpu_place *place;

	for (uint32_t sockets = take_list_length(&data); sockets > 0 && !data.failed; sockets--)
		take_cpus(&data, &mask);
	for (uint32_t cores = take_list_length(&data); cores > 0 && !data.failed; cores--) {
		int32_t thread = 0;

		take_cpus(&data, &mask);
		FOREACH_PLACE(place, perf, &mask) {
			place->thread = thread++;
			cpu_mask_add(&online, place->cpu);
		}
	}
	/* Older versions of perf end before either of these two parts. */
	for (unsigned cpu = 0; cpu < perf->n_cpus; cpu++) {
		int32_t core = (int32_t)cursor_u32(&data), socket = (int32_t)cursor_u32(&data);

		if (!data.failed && cpu_mask_has(&online, cpu) &&
		    (place = recording_place(perf->recording, cpu))) {
			place->core = core;
			place->socket = socket;
		}
	}
	for (uint32_t dies = take_list_length(&data); dies > 0 && !data.failed; dies--)
		take_cpus(&data, &mask);
	for (unsigned cpu = 0; cpu < perf->n_cpus; cpu++) {
		int32_t die = (int32_t)cursor_u32(&data);

		if (!data.failed && cpu_mask_has(&online, cpu) &&
		    (place = recording_place(perf->recording, cpu)))
			place->die = die;
	}
}

static void take_numa_topology(struct perf *perf, struct cursor data)
{
	struct cpu_place *place;
	struct cpu_mask mask;

	for (uint32_t nodes = take_list_length(&data); nodes > 0 && !data.failed; nodes--) {
		int32_t node = (int32_t)cursor_u32(&data);

		cursor_part(&data, 2, sizeof(uint64_t)); /* its memory */
		take_cpus(&data, &mask);
		FOREACH_PLACE(place, perf, &mask)
			place->numa_node = node;
	}
}

/* They come by rising level, so each CPU is left with its last. */
static void take_caches(struct perf *perf, struct cursor data)
{
	struct cpu_place *place;
	struct cpu_mask mask;
	char ignored[1];

	cursor_u32(&data); /* the version */
	for (uint32_t caches = take_list_length(&data); caches > 0 && !data.failed; caches--) {
		int32_t lowest = MAX_CPUS;

		cursor_part(&data, 4, sizeof(uint32_t));
		take_string(&data, ignored, sizeof(ignored));
		take_string(&data, ignored, sizeof(ignored));
		take_cpus(&data, &mask);
		FOREACH_PLACE(place, perf, &mask)
			place->llc = lowest = MIN(lowest, place->cpu);
	}
}

/* perf record -k gives this. */
static void take_clock(struct perf *perf, struct cursor data)
{
	struct record clock = record_of(RECORD_CLOCK, 0, 0);

	cursor_part(&data, 2, sizeof(uint32_t)); /* the version, and which clock it is */
	clock.number = cursor_u64(&data);
	clock.time = cursor_u64(&data);
	if (!data.failed && clock.number > 0 && clock.number < INT64_MAX)
		recording_add(perf->recording, &clock);
}

bool perf_wants_feature(uint64_t feature)
{
	static const bool wanted[N_FEATURES_READ] = {
		[FEATURE_TRACING_DATA] = true,  [FEATURE_HOSTNAME] = true,
		[FEATURE_OSRELEASE] = true,     [FEATURE_NRCPUS] = true,
		[FEATURE_CPUDESC] = true,       [FEATURE_CPU_TOPOLOGY] = true,
		[FEATURE_NUMA_TOPOLOGY] = true, [FEATURE_CACHE] = true,
		[FEATURE_DIR_FORMAT] = true,    [FEATURE_CLOCK_DATA] = true};

	return feature < N_FEATURES_READ && wanted[feature];
}

int perf_take_feature(struct perf *perf, uint64_t feature, struct cursor data)
{
	if (!perf_wants_feature(feature) || perf->features_taken >> feature & 1)
		return 0;
	perf->features_taken |= 1U << feature;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return take_tracing_data(perf, data);
	case FEATURE_HOSTNAME:
		take_string(&data, perf->recording->host, ORIGIN_SIZE);
		break;
	case FEATURE_OSRELEASE:
		take_string(&data, perf->recording->kernel, ORIGIN_SIZE);
		break;
	case FEATURE_CPUDESC:
		take_string(&data, perf->model_name, sizeof(perf->model_name));
		break;
	case FEATURE_NRCPUS:
		perf->n_cpus = cursor_u32(&data);
		perf->n_cpus = MIN(perf->n_cpus, MAX_CPUS);
		perf->n_online_cpus = cursor_u32(&data);
		break;
	case FEATURE_CPU_TOPOLOGY:
		take_cpu_topology(perf, data);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		take_numa_topology(perf, data);
		break;
	case FEATURE_CACHE:
		take_caches(perf, data);
		break;
	case FEATURE_CLOCK_DATA:
		take_clock(perf, data);
		break;
	case FEATURE_DIR_FORMAT:
		return refuse(perf->recording->outcome,
			      "is only the index of a directory from 'perf record --threads'",
			      "Convert the directory with '" PERF_SCRIPT " -i DIRECTORY'.");
	default:
		break;
	}
	return 0;
}
