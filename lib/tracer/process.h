/* SPDX-License-Identifier: MIT */
#pragma once

/* The library's state, for the files that make it up. */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "channel/channel.h"
#include "tracer/tracer.h"

#define NAME_SIZE 64
#define KERNEL_NAME_LENGTH 15

/* A descriptor of ours, which the program may have closed behind our back, and even reused. */
struct descriptor {
	int fd;
	dev_t device;
	ino_t inode;
};

/* A thread holds one from its first event to its end. Its ring and its lane have the same index. */
struct slot {
	_Alignas(64) atomic_bool taken;
	atomic_bool in_trace; /* while it writes to the program's own trace */
	char *ring;           /* once it has been mapped */
	/* What each category has taken of the ring while unanswered, since that hello. */
	unsigned hello;
	uint32_t early_bytes[MAX_CATEGORIES];
};

struct process {
	/* These are set once, before any category is recorded. A child starts with no rings. */
	struct channel *channel; /* never moves; NULL without memory */
	uint32_t ring_size, max_rings;

	atomic_uint n_hellos;
	_Atomic(struct lanes *) lanes;       /* of its own trace */
	_Atomic uint64_t dropped_from_trace; /* by threads that could not enter it */

	/* The lock guards the rest. Nothing that holds it waits for anything. */
	pthread_mutex_t lock;
	int cancel_state;
	bool expects_daemon;  /* it has said hello, or is a child that has yet to */
	bool must_connect;    /* the second of those */
	const char *patterns; /* of its own trace; NULL if there is none */
	struct descriptor socket, memory;
	unsigned n_categories;
	char categories[MAX_CATEGORIES][CATEGORY_SIZE]; /* each never changes once it is there */
	char name[NAME_SIZE];

	struct slot slots[MAX_RINGS];
};

extern struct process process;

/* process.c. The first call sets the library up. */
void process_lock(void);
bool process_try_lock(void);
void process_unlock(void);
/* With the lock, after expects_daemon or patterns have changed: TO_DAEMON or TO_TRACE. */
void follow_destination(uint8_t destination);
/* These need no lock. The first leaves UTF-8 that fits. */
void copy_name(char out[static NAME_SIZE], const char *name);
size_t kernel_name_length(const char *name);
int start_quiet_thread(pthread_t *ret, void *(*run)(void *), void *userdata);

/* memory.c, with the lock. */
int descriptor_adopt(struct descriptor *descriptor, int fd);
bool descriptor_is_ours(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);
/* Gives the channel memory that no other process shares, with the categories but no states. */
int memory_make_private(void);
/* Moves it into a memfd, unless it is there already. */
int memory_share(void);
/* What an earlier daemon has left unread is too old for the next. */
void memory_empty_rings(void);
/* NULL if it cannot be had. */
char *memory_open_ring(size_t index);

/* connection.c, with the lock. */
void connection_ring_doorbell(void);
void connection_resume_in_child(void);
void connection_forget_parent(void);

/* write.c */
int threads_init(void);
/* Whatever the library calls may trace too, as malloc() and fork handlers can. That is dropped. */
void thread_note_lock(bool held);
bool thread_holds_lock(void);
void threads_forget_parent(void);
