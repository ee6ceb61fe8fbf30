/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the source. Each of its files calls only those that are declared above it here. */

#include "channel/channel.h"
#include "daemon/apps/apps.h"
#include "daemon/apps/discard.h"
#include "stream/repair.h"

#define N_KNOWN_THREADS 64
#define RENAMED_PREFIX "app."

struct program_category {
	char name[sizeof(RENAMED_PREFIX) + CATEGORY_SIZE];
	bool wanted;
};

struct program {
	LIST_ENTRY(program) link;
	struct apps *apps;
	struct quota *quota;
	uint32_t serial;
	unsigned references; /* the connection's, and one for each entry in the queue */

	/* From the kernel. A process that started later has only inherited the pid. */
	pid_t pid; /* in the daemon's namespace */
	uint64_t accepted;
	uint32_t known_threads[N_KNOWN_THREADS]; /* tids, by those of its own namespace */

	int fd;
	sd_event_source *source;
	bool muted; /* until its user has an allowance again */

	/* From its hello. It can change its memory at any moment. */
	int memory_fd;
	struct channel *channel;
	uint32_t ring_size;
	int64_t clock_offset;

	unsigned n_categories, n_wanted;
	struct program_category categories[MAX_CATEGORIES];
	bool has_spans;
	uint64_t lost; /* and not yet reported */
};

/* What a connection costs its user. */
#define PROGRAM_COST (sizeof(struct program) + CHANNEL_SIZE)

enum __attribute__((packed)) entry_kind {
	ENTRY_EVENT,
	ENTRY_CUT_THREAD,   /* ends the thread's spans, */
	ENTRY_CUT_CATEGORY, /* or the program's of a category, */
	ENTRY_CUT_PROGRAM,  /* or all of them */
	ENTRY_LOSS,
};

/* Something that waits for its place among the scheduler's events. */
struct entry {
	uint64_t time, serial;
	struct program *program;
	struct app_data *data; /* NULL for an end without arguments, which gets its beginning's */
	uint32_t tid;          /* as the program knows it */
	enum entry_kind kind;
	enum app_kind event_kind;
	uint8_t category;
};

struct queue {
	struct entry *entries;
	size_t start, end, capacity;
	uint64_t n_added;
	bool sorted;
};

struct apps {
	sd_event *loop;
	struct feed *feed;
	struct side_source side;
	int listen_fd;
	sd_event_source *listener, *timer;
	struct interrupter interrupter;
	size_t n_connections;

	LIST_HEAD(, program) programs; /* those that are connected */
	uint32_t last_serial;
	uint64_t refused, next_complaint;
	struct quotas quotas;

	bool anything_wanted;
	uint64_t wanted_since; /* earlier events are from a time that nobody recorded */
	struct queue queue;
	uint64_t *words; /* a private copy of part of a ring */
};

/* program.c */
void program_unref(struct program *program);
/* Logs what the program has done wrong, unless there has been another such line lately. */
void program_log_fault(const struct program *program, const char *what);

/* queue.c */

/* Takes over the data. Returns whether it fitted. */
bool queue_add(struct program *program, struct entry entry);
void queue_cut(struct program *program, enum entry_kind kind, uint8_t category, uint64_t time);
/* Data that counts against the program's user, or NULL. It takes over what it is given. */
struct app_data *program_own(struct program *program, struct app_data *data);
/* UINT64_MAX if it is empty. */
uint64_t queue_next_time(struct queue *queue);
/* The caller ends it with entry_done(). */
struct entry queue_take(struct queue *queue);
void entry_done(struct entry *entry);
void queue_clear(struct queue *queue);

/* placing.c */

void place_entry(const struct entry *entry, struct repair *out);

/* categories.c */

/* Reads the categories that are new, and says whether they are wanted. */
void program_learn_categories(struct program *program);
/* After what is wanted has changed. */
void program_apply_requested_categories(struct program *program);

/* reading.c */

/* Queues all that it has written. Loss is reported as of that time. Fails with -EBADMSG. */
int program_collect(struct program *program, uint64_t loss_time);
/* Empties its rings without reading them. Returns how many events that drops. */
uint64_t program_skip(struct program *program);

/* connection.c */

void accept_programs(struct apps *apps, unsigned most);
void program_receive(struct program *program);
void program_disconnect(struct program *program);
/* Listens again to those that have had to wait. */
void unmute_programs(struct apps *apps);
