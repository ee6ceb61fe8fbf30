/* SPDX-License-Identifier: MIT */

/* A program's own trace. */

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tracer/exporter.h"
#include "tracer/lanes.h"
#include "tracer/process.h"

#define DEFAULT_BUFFER_SIZE ((size_t)64 << 20)
#define STREAM_INTERVAL_NS 100000000
#define NS_PER_SEC 1000000000

struct injection {
	struct injection *next;
	size_t size;
	char data[];
};

struct tracer_trace {
	pid_t pid;
	char *patterns;
	struct lanes *lanes;
	atomic_bool ending;

	pthread_mutex_t lock; /* for the reader of the lanes; threads that trace never take it */
	struct injection *injections, **last_injection;
	struct exporter *stream;
	pthread_t streamer;
	int error; /* the stream's first */
};

static int name_process(struct exporter *exporter)
{
	char name[NAME_SIZE];

	process_lock();
	copy_name(name, *process.name ? process.name : program_invocation_short_name);
	process_unlock();
	return exporter_name_process(exporter, name);
}

static void forget_injections(struct tracer_trace *trace)
{
	while (trace->injections) {
		struct injection *injection = trace->injections;

		trace->injections = injection->next;
		lanes_release(trace->lanes, injection->size);
		free(injection);
	}
	trace->last_injection = &trace->injections;
}

static int export_all(struct tracer_trace *trace, struct exporter *exporter)
{
	int r = name_process(exporter)
			?: lanes_read(trace->lanes, trace->stream, exporter_take_lane, exporter);

	for (const struct injection *at = trace->injections; at && r >= 0; at = at->next)
		r = exporter_take_fxt(exporter, at->data, at->size);
	if (trace->stream)
		forget_injections(trace);
	return r ?: exporter_count_drops(exporter, tracer_trace_dropped(trace));
}

int tracer_trace_flush(struct tracer_trace *trace)
{
	int r;

	if (trace->pid != getpid())
		return -ECHILD;
	pthread_mutex_lock(&trace->lock);
	if (trace->stream && trace->error == 0)
		trace->error = export_all(trace, trace->stream) ?: exporter_flush(trace->stream);
	r = trace->error;
	pthread_mutex_unlock(&trace->lock);
	return r;
}

static void *stream(void *userdata)
{
	struct tracer_trace *trace = userdata;

	pthread_setname_np(pthread_self(), "tracer-stream");
	while (!trace->ending) {
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_nsec += STREAM_INTERVAL_NS;
		deadline.tv_sec += deadline.tv_nsec / NS_PER_SEC;
		deadline.tv_nsec %= NS_PER_SEC;
		sem_clockwait(&trace->lanes->grown, CLOCK_MONOTONIC, &deadline);
		while (sem_trywait(&trace->lanes->grown) == 0)
			;
		tracer_trace_flush(trace);
	}
	return NULL;
}

static void trace_free(struct tracer_trace *trace)
{
	if (trace->lanes) {
		forget_injections(trace);
		lanes_free(trace->lanes);
	}
	exporter_free(trace->stream);
	pthread_mutex_destroy(&trace->lock);
	free(trace->patterns);
	free(trace);
}

static int switch_on(struct tracer_trace *trace)
{
	int r;

	process_lock();
	r = !process.channel ? -ENOMEM : process.patterns ? -EBUSY : 0;
	if (r == 0 && trace->stream)
		r = start_quiet_thread(&trace->streamer, stream, trace);
	if (r == 0) {
		process.patterns = trace->patterns;
		process.dropped_from_trace = 0;
		process.lanes = trace->lanes;
		follow_destination(TO_TRACE);
	}
	process_unlock();
	return r;
}

static void switch_off(void)
{
	process_lock();
	process.patterns = NULL;
	process.lanes = NULL;
	follow_destination(TO_TRACE);
	process_unlock();
	/* Not sched_yield(), which would starve a writer of lower priority. */
	for (size_t i = 0; i < MAX_RINGS; i++)
		while (process.slots[i].in_trace)
			usleep(100);
}

/* Takes over the exporter. */
static int create(const char *categories, size_t buffer_size, struct exporter *exporter,
		  struct tracer_trace **ret)
{
	struct tracer_trace *trace = calloc(1, sizeof(*trace));
	int r;

	if (!trace) {
		exporter_free(exporter);
		return -ENOMEM;
	}
	pthread_mutex_init(&trace->lock, NULL);
	trace->pid = getpid();
	trace->stream = exporter;
	trace->last_injection = &trace->injections;
	trace->patterns = strdup(categories ?: "all");
	buffer_size = buffer_size ?: DEFAULT_BUFFER_SIZE;
	trace->lanes = lanes_new(buffer_size > CHUNK_SIZE ? buffer_size : CHUNK_SIZE);
	r = trace->patterns && trace->lanes ? switch_on(trace) : -ENOMEM;
	if (r < 0)
		trace_free(trace);
	else
		*ret = trace;
	return r;
}

int tracer_trace_new(const char *categories, size_t buffer_size, struct tracer_trace **ret)
{
	return create(categories, buffer_size, NULL, ret);
}

int tracer_trace_new_streaming(const char *categories, size_t buffer_size,
			       enum tracer_format format, tracer_write_fn write, void *userdata,
			       struct tracer_trace **ret)
{
	struct exporter *exporter;

	return exporter_new(format, write, userdata, &exporter)
		       ?: create(categories, buffer_size, exporter, ret);
}

static int check_exportable(const struct tracer_trace *trace, enum tracer_format format)
{
	if (trace->pid != getpid())
		return -ECHILD;
	return trace->stream || format > TRACER_FORMAT_JSON ? -EINVAL : 0;
}

int tracer_trace_export(struct tracer_trace *trace, enum tracer_format format,
			tracer_write_fn write, void *userdata)
{
	struct exporter *exporter = NULL;
	int r = check_exportable(trace, format) ?: exporter_new(format, write, userdata, &exporter);

	if (r < 0)
		return r;
	pthread_mutex_lock(&trace->lock);
	r = export_all(trace, exporter) ?: exporter_finish(exporter);
	pthread_mutex_unlock(&trace->lock);
	exporter_free(exporter);
	return r;
}

static int write_to_file(void *userdata, const void *data, size_t size)
{
	return fwrite(data, 1, size, userdata) == size ? 0 : -errno;
}

int tracer_trace_save(struct tracer_trace *trace, enum tracer_format format, const char *path)
{
	int r = check_exportable(trace, format);
	FILE *file;

	if (r < 0)
		return r;
	file = fopen(path, "we");
	if (!file)
		return -errno;
	r = tracer_trace_export(trace, format, write_to_file, file);
	return fclose(file) != 0 && r == 0 ? -errno : r;
}

/* Records that may lack the magic, which can be there twice at no harm. */
struct raw_input {
	bool began;
	struct fxt_bytes rest;
};

static ssize_t read_raw(void *userdata, void *buffer, size_t size)
{
	struct raw_input *input = userdata;

	if (!input->began) {
		input->began = true;
		memcpy(buffer, &(uint64_t){htole64(MAGIC)}, WORD_SIZE);
		return WORD_SIZE;
	}
	size = size < input->rest.size ? size : input->rest.size;
	if (size > 0) {
		memcpy(buffer, input->rest.data, size);
		input->rest.data = (const char *)input->rest.data + size;
		input->rest.size -= size;
	}
	return (ssize_t)size;
}

/* Writing the records anew finds now whatever could fail an export. */
static int rewrite(const void *data, size_t size, struct fxt_writer *writer)
{
	struct raw_input input = {.rest = {data, size}};
	const struct fxt_record *record;
	struct fxt_reader *reader;
	int r = fxt_reader_new(read_raw, &input, &reader);

	if (r < 0)
		return r;
	while (r >= 0 && (r = fxt_reader_next(reader, &record)) > 0)
		if (record->type >= FXT_RECORD_EVENT)
			r = fxt_write_record(writer, record);
	fxt_reader_free(reader);
	return r < 0 && r != -ENOMEM && r != -ENODATA ? -EBADMSG : r;
}

static int keep(struct tracer_trace *trace, const struct fxt_bytes *bytes)
{
	struct injection *injection;

	if (!lanes_reserve(trace->lanes, bytes->size))
		return -ENOBUFS;
	injection = malloc(sizeof(*injection) + bytes->size);
	if (!injection) {
		lanes_release(trace->lanes, bytes->size);
		return -ENOMEM;
	}
	*injection = (struct injection){.size = bytes->size};
	memcpy(injection->data, bytes->data, bytes->size);
	pthread_mutex_lock(&trace->lock);
	*trace->last_injection = injection;
	trace->last_injection = &injection->next;
	pthread_mutex_unlock(&trace->lock);
	return 0;
}

int tracer_trace_inject(struct tracer_trace *trace, const void *data, size_t size)
{
	struct fxt_writer *writer = NULL;
	struct fxt_bytes bytes;
	int r = trace->pid == getpid() ? fxt_writer_new_memory("", &writer) : -ECHILD;

	r = r ?: rewrite(data, size, writer);
	r = r ?: fxt_writer_memory(writer, &bytes);
	r = r ?: keep(trace, &bytes);
	fxt_writer_free(writer);
	return r;
}

uint64_t tracer_trace_dropped(const struct tracer_trace *trace)
{
	return trace->lanes->dropped + process.dropped_from_trace;
}

int tracer_trace_destroy(struct tracer_trace *trace)
{
	int r = 0;

	/* A child's copy may have been forked in the middle of anything, and is best left alone. */
	if (!trace || trace->pid != getpid())
		return 0;
	switch_off();
	if (trace->stream) {
		trace->ending = true;
		sem_post(&trace->lanes->grown);
		pthread_join(trace->streamer, NULL);
		r = tracer_trace_flush(trace) ?: exporter_finish(trace->stream);
	}
	trace_free(trace);
	return r;
}
