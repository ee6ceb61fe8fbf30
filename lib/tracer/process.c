/* SPDX-License-Identifier: MIT */

/* Setting up, categories, and fork(). */

#include "tracer/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "channel/patterns.h"
#include "fxt/utf8.h"

#define OVERFLOW_CATEGORY "other"

/* All zeros, so that it takes no room in the file. */
struct process process;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static _Atomic uint64_t last_id;

static void note_lock(void)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &process.cancel_state);
}

void process_unlock(void)
{
	int state = process.cancel_state;

	pthread_mutex_unlock(&process.lock);
	pthread_setcancelstate(state, NULL);
	thread_note_lock(false);
}

static void seed_ids(void)
{
	uint64_t seed = (uint64_t)getpid() << 32;

	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) < 0)
		seed ^= (uintptr_t)&seed;
	last_id = seed >> 1;
}

static void after_fork_in_child(void)
{
	int saved = errno;

	process.lanes = NULL;
	process.patterns = NULL;
	threads_forget_parent();
	connection_forget_parent();
	/* Otherwise it would write to its parent's. */
	if (process.channel && memory_make_private() < 0)
		process.channel = NULL;
	follow_destination(TO_DAEMON);
	seed_ids();
	process_unlock();
	errno = saved;
}

static void set_up(void)
{
	pthread_mutex_init(&process.lock, NULL);
	process.socket.fd = process.memory.fd = -1;
	seed_ids();
	if (threads_init() == 0 &&
	    pthread_atfork(process_lock, process_unlock, after_fork_in_child) == 0)
		memory_make_private();
}

void process_lock(void)
{
	thread_note_lock(true);
	pthread_once(&once, set_up);
	pthread_mutex_lock(&process.lock);
	note_lock();
}

bool process_try_lock(void)
{
	if (pthread_mutex_trylock(&process.lock) != 0)
		return false;
	thread_note_lock(true);
	note_lock();
	return true;
}

static void set_state(unsigned index, uint8_t destination)
{
	uint8_t *state = &process.channel->states[index];
	uint8_t bits = destination == TO_DAEMON ? TO_DAEMON | UNANSWERED : destination;

	if (destination == TO_DAEMON
		    ? process.expects_daemon
		    : process.patterns &&
			      patterns_match(process.patterns, process.categories[index]))
		__atomic_fetch_or(state, bits, __ATOMIC_RELAXED);
	else
		__atomic_fetch_and(state, ~bits, __ATOMIC_RELAXED);
}

void follow_destination(uint8_t destination)
{
	for (unsigned i = 0; process.channel && i < process.n_categories; i++)
		set_state(i, destination);
}

static unsigned find_or_add_category(const char *name)
{
	unsigned index = 0;

	while (index < process.n_categories && strcmp(process.categories[index], name) != 0)
		index++;
	if (index < process.n_categories)
		return index;
	if (index == MAX_CATEGORIES)
		return index - 1;
	snprintf(process.categories[index], CATEGORY_SIZE, "%s",
		 index < MAX_CATEGORIES - 1 ? name : OVERFLOW_CATEGORY);
	memcpy(process.channel->names[index], process.categories[index], CATEGORY_SIZE);
	set_state(index, TO_DAEMON);
	set_state(index, TO_TRACE);
	__atomic_store_n(&process.channel->n_categories, ++process.n_categories, __ATOMIC_RELEASE);
	connection_ring_doorbell();
	return index;
}

size_t kernel_name_length(const char *name)
{
	return utf8_trim(name, strnlen(name, KERNEL_NAME_LENGTH));
}

void copy_name(char out[static NAME_SIZE], const char *name)
{
	char mended[UTF8_REPAIRED_SIZE(NAME_SIZE + 3)];
	size_t size = utf8_repair(mended, name ?: "", strnlen(name ?: "", NAME_SIZE + 3));

	*(char *)mempcpy(out, mended, size < NAME_SIZE ? size : utf8_trim(mended, NAME_SIZE - 1)) =
		'\0';
}

const uint8_t *tracer_category(const char *name)
{
	static const uint8_t never_recorded;
	const uint8_t *state = &never_recorded;
	char copy[CATEGORY_SIZE];
	int saved = errno;

	_Static_assert(CATEGORY_SIZE == NAME_SIZE, "copy_name() would not fit");
	if (thread_holds_lock())
		return NULL;
	copy_name(copy, name);
	process_lock();
	if (process.channel)
		state = &process.channel->states[find_or_add_category(copy)];
	process_unlock();
	errno = saved;
	return state;
}

void tracer_name_process(const char *name)
{
	int saved = errno, fd;

	process_lock();
	copy_name(process.name, name);
	/* Unlike prctl(), this works from any thread. */
	fd = open("/proc/self/comm", O_WRONLY | O_CLOEXEC);
	if (fd >= 0) {
		(void)!write(fd, process.name, kernel_name_length(process.name));
		close(fd);
	}
	process_unlock();
	errno = saved;
}

uint64_t tracer_new_id(void)
{
	if (last_id == 0 && !thread_holds_lock()) {
		process_lock();
		process_unlock();
	}
	return ++last_id;
}

int start_quiet_thread(pthread_t *ret, void *(*run)(void *), void *userdata)
{
	sigset_t all, before;
	int r;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	r = pthread_create(ret, NULL, run, userdata);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -r;
}
