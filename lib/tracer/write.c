/* SPDX-License-Identifier: MIT */

/* A thread's way from an event to its ring, or to its lane. */

#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "tracer/lanes.h"
#include "tracer/process.h"

#define STRETCH 4096
#define CACHE_LINE_SIZE 64
#define PREFETCH_DISTANCE 512
#define ONE_EVENT (UINT64_C(1) << 32)

_Static_assert((int)TRACER_FLOW_END == (int)FXT_EVENT_FLOW_END &&
		       (int)TRACER_BOOL == (int)FXT_ARGUMENT_BOOL &&
		       TRACER_MAX_ARGUMENTS == MAX_RECORD_ARGUMENTS,
	       "tracer.h and the records disagree");

struct thread {
	/* While at is below the limit, a record goes there with no further check. */
	uint64_t *at, *limit;
	uint64_t head;
	struct timespec clock; /* on the stack, it would cost a canary */

	char *ring; /* NULL until it has written to the daemon */
	struct ring_control *control;
	struct slot *slot;
	uint32_t tid;
	uint8_t busy; /* drops events from within the library, as from a traced malloc() */
	bool holds_lock;
	bool dropping;
	uint8_t quarters; /* of its ring that were full at the last look */
	char name[NAME_SIZE];
};

/* The general model would cost a call for each event. */
static __thread struct thread self __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;

static void release_slot(void *slot)
{
	self.limit = NULL;
	self.ring = NULL;
	self.slot = NULL;
	atomic_store(&((struct slot *)slot)->taken, false);
}

int threads_init(void)
{
	return -pthread_key_create(&exit_key, release_slot);
}

void thread_note_lock(bool held)
{
	self.holds_lock = held;
	self.busy += held ? 1 : -1;
}

bool thread_holds_lock(void)
{
	return self.holds_lock;
}

void threads_forget_parent(void)
{
	for (size_t i = 0; i < MAX_RINGS; i++)
		if (process.slots[i].taken)
			process.slots[i].taken = process.slots[i].in_trace = false;
	if (self.slot)
		pthread_setspecific(exit_key, NULL);
	self.limit = NULL;
	self.ring = NULL;
	self.slot = NULL;
}

static bool claim_slot(void)
{
	for (struct slot *slot = process.slots; !self.slot && slot < process.slots + MAX_RINGS;
	     slot++) {
		if (atomic_load_explicit(&slot->taken, memory_order_relaxed) ||
		    atomic_exchange(&slot->taken, true))
			continue;
		if (pthread_setspecific(exit_key, slot) != 0) {
			slot->taken = false;
			break;
		}
		self.slot = slot;
		self.tid = gettid();
	}
	return self.slot;
}

static void open_ring(void)
{
	process_lock();
	connection_resume_in_child();
	if (process.expects_daemon && process.channel) {
		self.ring = memory_open_ring(self.slot - process.slots);
		self.control = &process.channel->rings[self.slot - process.slots];
		self.dropping = false;
	}
	process_unlock();
}

static void ring_doorbell(void)
{
	int saved = errno;

	if (process_try_lock()) {
		connection_ring_doorbell();
		process_unlock();
	}
	errno = saved;
}

static void count_drop(void)
{
	if (process.channel)
		__atomic_fetch_add(&process.channel->dropped, 1, __ATOMIC_RELAXED);
}

/* A record that runs past the end of the ring has gone into the margin, and is copied round. */
static void publish(uint64_t head, uint32_t size, uint64_t events)
{
	uint32_t end = (head & (process.ring_size - 1)) + size;

	if (RARELY(end > process.ring_size))
		memcpy(self.ring, self.ring + process.ring_size, end - process.ring_size);
	__atomic_store_n(&self.control->head,
			 ((head & -ONE_EVENT) + events) | (uint32_t)(head + size),
			 __ATOMIC_RELEASE);
}

/* Finds how far the thread can go on without looking at the tail or at the end of the ring. */
static void plan_stretch(uint32_t used)
{
	uint32_t offset, last = process.ring_size - 2 * MAX_RECORD_SIZE;

	self.head = __atomic_load_n(&self.control->head, __ATOMIC_RELAXED);
	offset = self.head & (process.ring_size - 1);
	self.at = (uint64_t *)(self.ring + offset);
	self.limit = used + STRETCH < last && offset + STRETCH < last
			     ? self.at + STRETCH / WORD_SIZE
			     : NULL;
}

static uint32_t *early_bytes(uint8_t category)
{
	if (self.slot->hello != process.n_hellos) {
		self.slot->hello = process.n_hellos;
		memset(self.slot->early_bytes, 0, sizeof(self.slot->early_bytes));
	}
	return &self.slot->early_bytes[category];
}

static void write_to_ring(const struct draft *draft, bool unanswered)
{
	const uint32_t ring_size = process.ring_size;
	uint64_t head = __atomic_load_n(&self.control->head, __ATOMIC_RELAXED);
	uint32_t used = head - __atomic_load_n(&self.control->tail, __ATOMIC_ACQUIRE), size;
	uint64_t *words = (uint64_t *)(self.ring + (head & (ring_size - 1)));
	uint32_t *early = unanswered ? early_bytes(draft_category(draft)) : NULL;
	uint8_t quarters = used / (ring_size / 4);

	if (quarters > self.quarters && quarters >= 2)
		ring_doorbell();
	self.quarters = quarters;
	self.limit = NULL;
	if (early && *early > ring_size / 2) {
		if (*early != UINT32_MAX && used < ring_size - MAX_RECORD_SIZE)
			publish(head, put_drop(words, KIND_EARLY_DROP, draft) * WORD_SIZE, 0);
		*early = UINT32_MAX;
		__atomic_fetch_add(&process.channel->dropped_early[draft_category(draft)], 1,
				   __ATOMIC_RELAXED);
		return;
	}
	if (used > ring_size - 2 * MAX_RECORD_SIZE) {
		if (!self.dropping && used < ring_size - 2 * WORD_SIZE)
			publish(head, put_drop(words, KIND_DROP, draft) * WORD_SIZE, 0);
		self.dropping = true;
		count_drop();
		return;
	}
	size = put_record(words, draft) * WORD_SIZE;
	publish(head, size, ONE_EVENT);
	if (early)
		*early += size;
	self.dropping = false;
	plan_stretch(used + size);
}

static void name_lane(struct lanes *lanes, size_t index, uint64_t time)
{
	struct draft draft = {draft_header(KIND_THREAD_NAME, 0, self.tid), time};
	char kernel_name[KERNEL_NAME_LENGTH + 1] = "";

	if (!*self.name)
		prctl(PR_GET_NAME, kernel_name);
	draft.name.text = *self.name ? self.name : kernel_name;
	draft.name.size = strlen(draft.name.text);
	if (lanes_append(lanes, index, draft))
		lanes->list[index].named_tid = self.tid;
}

/* Whoever destroys the trace takes it away first, and then waits for the flags to fall. */
static struct lanes *enter_trace(void)
{
	self.slot->in_trace = true;
	return process.lanes;
}

static void leave_trace(void)
{
	atomic_store_explicit(&self.slot->in_trace, false, memory_order_release);
}

static ALWAYS_INLINE void write_to_trace(const struct draft *draft)
{
	size_t index = self.slot - process.slots;
	struct lanes *lanes = enter_trace();

	if (lanes && RARELY(lanes->list[index].named_tid != self.tid))
		name_lane(lanes, index, draft->time);
	if (lanes && RARELY(!lanes_append(lanes, index, *draft)))
		lanes->dropped++;
	leave_trace();
}

static void drop_without_slot(uint8_t destinations)
{
	if (destinations & TO_DAEMON)
		count_drop();
	if (destinations & TO_TRACE)
		process.dropped_from_trace++;
}

static ALWAYS_INLINE uint64_t now(void)
{
	clock_gettime(CLOCK_BOOTTIME, &self.clock);
	return self.clock.tv_sec * UINT64_C(1000000000) + self.clock.tv_nsec;
}

/* For a thread's first event. Returns those of the destinations that it can write to. */
static uint8_t prepare(uint8_t destinations)
{
	int saved = errno;
	uint8_t reached = process.channel && claim_slot() ? destinations : 0;

	if ((reached & TO_DAEMON) && !self.ring)
		open_ring();
	if (!self.ring)
		reached &= ~TO_DAEMON;
	drop_without_slot(destinations & ~reached);
	errno = saved;
	return reached;
}

static ALWAYS_INLINE void set_busy(bool busy)
{
	atomic_signal_fence(memory_order_seq_cst);
	self.busy = busy;
	atomic_signal_fence(memory_order_seq_cst);
}

static __attribute__((noinline)) void write_with_care(const uint8_t *category,
						      enum tracer_kind kind, uint64_t id,
						      const char *name, size_t name_size,
						      const struct tracer_argument *arguments)
{
	uint8_t destinations = __atomic_load_n(category, __ATOMIC_RELAXED);

	if (RARELY(self.busy || destinations == 0)) {
		drop_without_slot(destinations);
		return;
	}
	set_busy(true);
	if (RARELY(!self.ring) && (!self.slot || (destinations & TO_DAEMON)))
		destinations = prepare(destinations);
	if (destinations) {
		const struct draft draft = {
			draft_header(kind, category - process.channel->states, self.tid),
			now(),
			id,
			{name, name_size},
			arguments};

		if (destinations & TO_DAEMON)
			write_to_ring(&draft, destinations & UNANSWERED);
		if (destinations & TO_TRACE)
			write_to_trace(&draft);
	}
	set_busy(false);
}

static ALWAYS_INLINE void write_event(const uint8_t *category, enum tracer_kind kind, uint64_t id,
				      const char *name, size_t name_size,
				      const struct tracer_argument *arguments)
{
	size_t length;

	if (RARELY(__atomic_load_n(category, __ATOMIC_RELAXED) != TO_DAEMON || self.busy ||
		   (uintptr_t)self.at >= (uintptr_t)self.limit)) {
		write_with_care(category, kind, id, name, name_size, arguments);
		return;
	}
	set_busy(true);
	/* The ring has left the cache by the time it comes round. An event may fill two lines. */
	__builtin_prefetch((char *)self.at + PREFETCH_DISTANCE, 1);
	__builtin_prefetch((char *)self.at + PREFETCH_DISTANCE + CACHE_LINE_SIZE, 1);
	/* The states start a page, so the address gives the index. */
	length = put_record(
		self.at, &(struct draft){draft_header(kind, (uint8_t)(uintptr_t)category, self.tid),
					 now(),
					 id,
					 {name, name_size},
					 arguments});
	self.at += length;
	self.head += ONE_EVENT + length * WORD_SIZE;
	__atomic_store_n(&self.control->head, self.head, __ATOMIC_RELEASE);
	set_busy(false);
}

void tracer_write(const uint8_t *category, enum tracer_kind kind, uint64_t id, const char *name,
		  size_t name_size, const struct tracer_argument *arguments)
{
	write_event(category, kind, id, name, name_size, arguments);
}

void tracer_end(const uint8_t *category)
{
	write_event(category, TRACER_END, 0, NULL, 0, NULL);
}

void tracer_name_thread(const char *name)
{
	char kernel_name[KERNEL_NAME_LENGTH + 1] = "";
	struct lanes *lanes;
	int saved = errno;

	copy_name(self.name, name);
	memcpy(kernel_name, self.name, kernel_name_length(self.name));
	prctl(PR_SET_NAME, kernel_name);
	if (self.slot && !self.busy) {
		set_busy(true);
		lanes = enter_trace();
		if (lanes)
			name_lane(lanes, self.slot - process.slots, now());
		leave_trace();
		set_busy(false);
	}
	errno = saved;
}
