/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * libfxt writes and reads the Fuchsia Trace Format.
 *
 * Functions return 0 or a count on success and a negative errno on failure. No object may be
 * used by two threads at once.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define FXT_MAX_ARGUMENTS 15
#define FXT_MAX_STRING_SIZE 32000

/* UTF-8 text, not NUL-terminated. With an index it is in the string table, otherwise inline. */
struct fxt_string {
	const char *text;
	uint32_t size;
	uint16_t index;
};

enum fxt_argument_type {
	FXT_ARGUMENT_NULL = 0,
	FXT_ARGUMENT_INT32 = 1,
	FXT_ARGUMENT_UINT32 = 2,
	FXT_ARGUMENT_INT64 = 3,
	FXT_ARGUMENT_UINT64 = 4,
	FXT_ARGUMENT_DOUBLE = 5,
	FXT_ARGUMENT_STRING = 6,
	FXT_ARGUMENT_POINTER = 7,
	FXT_ARGUMENT_KOID = 8,
	FXT_ARGUMENT_BOOL = 9,
};

struct fxt_argument {
	enum fxt_argument_type type;
	struct fxt_string name;
	union {
		int64_t integer; /* INT32, INT64 */
		uint64_t number; /* UINT32, UINT64, POINTER, KOID, BOOL */
		double real;
		struct fxt_string string;
	};
};

enum fxt_event_kind {
	FXT_EVENT_INSTANT = 0,
	FXT_EVENT_COUNTER = 1,
	FXT_EVENT_BEGIN = 2,
	FXT_EVENT_END = 3,
	FXT_EVENT_COMPLETE = 4,
	FXT_EVENT_ASYNC_BEGIN = 5,
	FXT_EVENT_ASYNC_INSTANT = 6,
	FXT_EVENT_ASYNC_END = 7,
	FXT_EVENT_FLOW_BEGIN = 8,
	FXT_EVENT_FLOW_STEP = 9,
	FXT_EVENT_FLOW_END = 10,
};

/* Times are in nanoseconds throughout. */
struct fxt_event {
	enum fxt_event_kind kind;
	uint64_t time;
	uint64_t process, thread;
	struct fxt_string category, name;
	uint64_t trailer; /* the end time of a complete event; the id of a counter, async or flow */
};

enum fxt_blob_kind {
	FXT_BLOB_DATA = 1,
	FXT_BLOB_PERFETTO = 3,
};

/* Blobs of one name append to each other. */
struct fxt_blob {
	enum fxt_blob_kind kind;
	struct fxt_string name;
	const void *data;
	size_t size;
};

enum fxt_object_kind {
	FXT_OBJECT_PROCESS = 1,
	FXT_OBJECT_THREAD = 2,
};

struct fxt_object {
	enum fxt_object_kind kind;
	uint64_t id;
	struct fxt_string name;
};

enum fxt_thread_state {
	FXT_THREAD_NEW = 0,
	FXT_THREAD_RUNNING = 1,
	FXT_THREAD_SUSPENDED = 2,
	FXT_THREAD_BLOCKED = 3,
	FXT_THREAD_DYING = 4,
	FXT_THREAD_DEAD = 5,
};

struct fxt_switch {
	uint64_t time;
	uint64_t outgoing, incoming;
	uint16_t cpu;
	enum fxt_thread_state outgoing_state;
};

struct fxt_wakeup {
	uint64_t time;
	uint64_t thread;
	uint16_t cpu;
};

/* Writing */

struct fxt_writer;

/* Takes all of the data, always whole records, and returns 0 or a negative errno. */
typedef int (*fxt_write_fn)(void *userdata, const void *data, size_t size);

/* Starts a trace with one provider. The caller frees *ret with fxt_writer_free(). */
int fxt_writer_new(const char *provider, fxt_write_fn write, void *userdata,
		   struct fxt_writer **ret);
/* Accepts NULL. Discards what has not been flushed. */
void fxt_writer_free(struct fxt_writer *writer);
int fxt_writer_flush(struct fxt_writer *writer);
/* The size of the trace so far, flushed or not. */
uint64_t fxt_writer_size(const struct fxt_writer *writer);

/*
 * The functions below fail with -EMSGSIZE or -EINVAL for input that the format cannot hold, and
 * then write nothing. They also pass on the callback's errors.
 */

/* Adds text to the string table for the writer's life; *ret borrows it. -ENOBUFS when full. */
int fxt_write_string(struct fxt_writer *writer, const char *text, struct fxt_string *ret);
int fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event,
		    const struct fxt_argument *arguments, size_t n_arguments);
/* Splits the data over as many records as it needs. */
int fxt_write_blob(struct fxt_writer *writer, const struct fxt_blob *blob);
int fxt_write_object(struct fxt_writer *writer, const struct fxt_object *object,
		     const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_switch(struct fxt_writer *writer, const struct fxt_switch *change,
		     const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_wakeup(struct fxt_writer *writer, const struct fxt_wakeup *wakeup,
		     const struct fxt_argument *arguments, size_t n_arguments);
/* Says that the provider dropped records here. */
int fxt_write_buffer_filled(struct fxt_writer *writer);

/* Reading */

struct fxt_reader;

/* Returns the number of bytes read, 0 at the end, or a negative errno. */
typedef ssize_t (*fxt_read_fn)(void *userdata, void *buffer, size_t size);

enum fxt_record_type {
	FXT_RECORD_OTHER, /* bookkeeping, or a type that the reader does not know */
	FXT_RECORD_STRING,
	FXT_RECORD_EVENT,
	FXT_RECORD_BLOB,
	FXT_RECORD_OBJECT,
	FXT_RECORD_SWITCH,
	FXT_RECORD_WAKEUP,
};

/* Text and data belong to the reader and last until its next call. */
struct fxt_record {
	enum fxt_record_type type;
	union {
		struct fxt_string string;
		struct fxt_event event;
		struct fxt_blob blob;
		struct fxt_object object;
		struct fxt_switch change;
		struct fxt_wakeup wakeup;
	};
	size_t n_arguments; /* those of unknown type are left out */
	struct fxt_argument arguments[FXT_MAX_ARGUMENTS];
};

/* The caller frees *ret with fxt_reader_free(), which accepts NULL. */
int fxt_reader_new(fxt_read_fn read, void *userdata, struct fxt_reader **ret);
void fxt_reader_free(struct fxt_reader *reader);

/*
 * Returns 1 for a record and 0 at the end. Fails with -EMEDIUMTYPE if the input is not FXT,
 * -ENODATA if it ends inside a record, -EBADMSG for a malformed record, or the callback's error.
 */
int fxt_reader_next(struct fxt_reader *reader, struct fxt_record *ret);
/* Whether the next record can be had without calling back for input. */
bool fxt_reader_ready(const struct fxt_reader *reader);
/* The offset of the record last returned or refused. */
uint64_t fxt_reader_offset(const struct fxt_reader *reader);
