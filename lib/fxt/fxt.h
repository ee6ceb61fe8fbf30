/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * libfxt writes and reads the Fuchsia Trace Format.
 *
 * Functions return 0 or a count on success, and a negative errno on failure. No writer or reader
 * may be used by two threads at once.
 *
 *     struct fxt_event event = {.kind = FXT_EVENT_INSTANT, .time = 1000, .process = 1, .thread = 2,
 *                               .category = fxt_text("net"), .name = fxt_text("connected")};
 *     struct fxt_writer *writer;
 *
 *     if (fxt_writer_new_file("demo", "demo.fxt", &writer) == 0) {
 *             fxt_write_event(writer, &event, NULL, 0);
 *             fxt_writer_close(writer);
 *     }
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define FXT_MAX_ARGUMENTS 15
#define FXT_MAX_STRING_SIZE 32000

/* UTF-8 text, which need not end in NUL. All zeros is the empty string. */
struct fxt_string {
	const char *text;
	uint32_t size;
	uint16_t index; /* from a reader: its place in the provider's table, or 0; never written */
	uint16_t pin;   /* 0, unless it comes from fxt_writer_pin() */
};

/* Borrows a C string. NULL is empty. */
static inline struct fxt_string fxt_text(const char *text)
{
	size_t size = text ? strlen(text) : 0;
	struct fxt_string string = {text, size < UINT32_MAX ? (uint32_t)size : UINT32_MAX, 0, 0};

	return string;
}

struct fxt_bytes {
	const void *data;
	size_t size;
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
	FXT_ARGUMENT_BLOB = 10,
};

struct fxt_argument {
	enum fxt_argument_type type;
	struct fxt_string name;
	union {
		int64_t integer; /* INT32, INT64 */
		uint64_t number; /* UINT32, UINT64, POINTER, KOID, BOOL */
		double real;
		struct fxt_string string;
		struct fxt_bytes bytes;
	};
};

enum fxt_event_kind {
	FXT_EVENT_INSTANT = 0,
	FXT_EVENT_COUNTER = 1, /* each argument is a series */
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

/* Times are nanoseconds, except for a writer after fxt_write_tick_rate(). */
struct fxt_event {
	enum fxt_event_kind kind;
	uint64_t time;
	uint64_t process, thread;
	struct fxt_string category, name;
	uint64_t trailer; /* the end time of a complete event; the id of a counter, async or flow */
};

enum fxt_blob_kind {
	FXT_BLOB_DATA = 1,
	FXT_BLOB_LAST_BRANCH = 2,
	FXT_BLOB_PERFETTO = 3,
};

/* Blobs of one name append to each other. */
struct fxt_blob {
	enum fxt_blob_kind kind;
	struct fxt_string name;
	const void *data;
	size_t size;
};

/* Up to 32 GiB in one record. Perfetto refuses a file that has any. */
struct fxt_large_blob {
	struct fxt_string category, name;
	const void *data;
	size_t size;
	bool has_metadata; /* the fields below, and arguments */
	uint64_t time;
	uint64_t process, thread;
};

enum fxt_object_kind {
	FXT_OBJECT_PROCESS = 1,
	FXT_OBJECT_THREAD = 2,
};

/* A kernel object. Fuchsia has more kinds, up to 255. */
struct fxt_object {
	enum fxt_object_kind kind;
	uint64_t id;
	struct fxt_string name;
};

/* Says what a pointer argument points to. */
struct fxt_userspace_object {
	uint64_t pointer;
	uint64_t process;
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

/* A reader gives a legacy switch's priorities as incoming_weight and outgoing_weight arguments. */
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

struct fxt_log {
	uint64_t time;
	uint64_t process, thread;
	struct fxt_string message;
};

enum fxt_provider_event {
	FXT_PROVIDER_BUFFER_FILLED = 0, /* it has dropped records here */
};

/* Each provider has its own strings, threads and tick rate. */
struct fxt_provider {
	uint32_t id;
	struct fxt_string name;        /* in its info */
	enum fxt_provider_event event; /* in an event */
};

struct fxt_thread {
	uint64_t process, thread;
	uint8_t index;
};

enum fxt_record_type {
	FXT_RECORD_UNKNOWN,
	FXT_RECORD_MAGIC,
	FXT_RECORD_PROVIDER_INFO, /* these three fill in provider */
	FXT_RECORD_PROVIDER_SECTION,
	FXT_RECORD_PROVIDER_EVENT,
	FXT_RECORD_TICK_RATE,
	FXT_RECORD_STRING,
	FXT_RECORD_THREAD,
	FXT_RECORD_EVENT,
	FXT_RECORD_BLOB,
	FXT_RECORD_LARGE_BLOB,
	FXT_RECORD_USERSPACE_OBJECT,
	FXT_RECORD_OBJECT,
	FXT_RECORD_SWITCH,
	FXT_RECORD_WAKEUP,
	FXT_RECORD_LOG,
};

/* Any record. Later versions may add types. */
struct fxt_record {
	enum fxt_record_type type;
	const struct fxt_argument *arguments; /* a reader leaves out those of unknown type */
	size_t n_arguments;
	union {
		struct fxt_provider provider;
		uint64_t ticks_per_second;
		struct fxt_string string;
		struct fxt_thread thread;
		struct fxt_event event;
		struct fxt_blob blob;
		struct fxt_large_blob large_blob;
		struct fxt_userspace_object userspace_object;
		struct fxt_object object;
		struct fxt_switch change;
		struct fxt_wakeup wakeup;
		struct fxt_log log;
	};
};

/* Writing */

struct fxt_writer;

/*
 * Takes all of the data, and returns 0 or a negative errno. The data is whole records, except that
 * a large blob comes in several calls.
 */
typedef int (*fxt_write_fn)(void *userdata, const void *data, size_t size);

/*
 * Each starts a trace, with a provider of that name whose id is 1. The caller ends *ret with
 * fxt_writer_close() or fxt_writer_free().
 */
int fxt_writer_new(const char *provider, fxt_write_fn write, void *userdata,
		   struct fxt_writer **ret);
/* Creates or empties the file. */
int fxt_writer_new_file(const char *provider, const char *path, struct fxt_writer **ret);
int fxt_writer_new_memory(const char *provider, struct fxt_writer **ret);

/* Once the output has failed, so does every later call, with the same error. */
int fxt_writer_flush(struct fxt_writer *writer);
/* Flushes, and frees the writer whatever the result. Accepts NULL. */
int fxt_writer_close(struct fxt_writer *writer);
/* Discards what has not been flushed. Accepts NULL. */
void fxt_writer_free(struct fxt_writer *writer);
/* The size of the trace so far, flushed or not. */
uint64_t fxt_writer_size(const struct fxt_writer *writer);
/* The trace so far, valid until the writer's next call. -EINVAL unless it writes to memory. */
int fxt_writer_memory(struct fxt_writer *writer, struct fxt_bytes *ret);

/*
 * The functions below write nothing of a record that the format cannot hold. They then fail with
 *
 *   -EMSGSIZE  if a string or the record, at most 32,760 bytes, is too long,
 *   -EILSEQ    if a string is not UTF-8,
 *   -ERANGE    if a value does not fit its 32-bit argument,
 *   -EINVAL    for an unknown kind or type, or too many arguments.
 *
 * Threads, categories and names are interned at first use, and string values once they recur. When
 * a table is full, its oldest entry is defined anew.
 */

int fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event,
		    const struct fxt_argument *arguments, size_t n_arguments);
/* Splits the data over as many records as it needs. */
int fxt_write_blob(struct fxt_writer *writer, const struct fxt_blob *blob);
int fxt_write_large_blob(struct fxt_writer *writer, const struct fxt_large_blob *blob,
			 const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_userspace_object(struct fxt_writer *writer, const struct fxt_userspace_object *object,
			       const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_object(struct fxt_writer *writer, const struct fxt_object *object,
		     const struct fxt_argument *arguments, size_t n_arguments);
/* These two write the kernel objects by which viewers name them. */
int fxt_write_process_name(struct fxt_writer *writer, uint64_t process, const char *name);
int fxt_write_thread_name(struct fxt_writer *writer, uint64_t process, uint64_t thread,
			  const char *name);
int fxt_write_switch(struct fxt_writer *writer, const struct fxt_switch *change,
		     const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_wakeup(struct fxt_writer *writer, const struct fxt_wakeup *wakeup,
		     const struct fxt_argument *arguments, size_t n_arguments);
int fxt_write_log(struct fxt_writer *writer, const struct fxt_log *log);

/* Introduces a provider, whose name has at most 255 bytes. What follows is that provider's. */
int fxt_write_provider_info(struct fxt_writer *writer, uint32_t id, const char *name);
/* Goes back to one that has been introduced. */
int fxt_write_provider_section(struct fxt_writer *writer, uint32_t id);
int fxt_write_provider_event(struct fxt_writer *writer, uint32_t id, enum fxt_provider_event event);
/* From here on, times are given in these ticks, whichever the provider. */
int fxt_write_tick_rate(struct fxt_writer *writer, uint64_t ticks_per_second);

/*
 * Any record, such as one from a reader. It passes over those that a writer keeps for itself, the
 * magic, strings, threads and the tick rate, and over unknown ones.
 */
int fxt_write_record(struct fxt_writer *writer, const struct fxt_record *record);

/*
 * Interns the text for good, which spares each use a lookup. *ret borrows the text, and is for this
 * writer only. Fails with -ENOBUFS after 16,384.
 */
int fxt_writer_pin(struct fxt_writer *writer, const char *text, struct fxt_string *ret);

/* Reading */

struct fxt_reader;

/* Returns the number of bytes read, 0 at the end, or a negative errno. */
typedef ssize_t (*fxt_read_fn)(void *userdata, void *buffer, size_t size);

/*
 * The caller frees *ret with fxt_reader_free(), which accepts NULL. The first two stream through a
 * buffer, and take a large blob of more than 64 MiB for an unknown record.
 */
int fxt_reader_new(fxt_read_fn read, void *userdata, struct fxt_reader **ret);
int fxt_reader_new_file(const char *path, struct fxt_reader **ret);
/* Borrows the data, which needs no alignment, and copies none of it. */
int fxt_reader_new_memory(const void *data, size_t size, struct fxt_reader **ret);
void fxt_reader_free(struct fxt_reader *reader);

/*
 * Returns 1 for a record and 0 at the end. The record, with its text and data, lasts until the next
 * call. Text is as the file has it, UTF-8 or not. It fails with the callback's error, or with
 *
 *   -EMEDIUMTYPE  if the input is not FXT,
 *   -ENODATA      if it ends inside a record,
 *   -EBADMSG      for a malformed record,
 *   -E2BIG        if its providers' tables would take more than 256 MiB.
 */
int fxt_reader_next(struct fxt_reader *reader, const struct fxt_record **ret);
/* Whether the next record can be had without calling back for input. */
bool fxt_reader_ready(const struct fxt_reader *reader);
/* The offset of the record last returned or refused. */
uint64_t fxt_reader_offset(const struct fxt_reader *reader);
/* The id of the provider that the last record belongs to; 0 before any has been named. */
uint32_t fxt_reader_provider(const struct fxt_reader *reader);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
