/* SPDX-License-Identifier: MIT */

#include "bench/large-host.h"

#include <err.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/capture/drain.h"

#define N_CPUS 128
#define N_THREADS 20000
#define N_BUSY_THREADS (N_THREADS / 10)
#define THREADS_PER_PROCESS 20
#define FORKS_PER_SECOND 300
#define FIRST_TID 1000
#define FIRST_CHILD (FIRST_TID + N_THREADS)
#define SLOTS (2 * MIB / sizeof(struct ring_record))
#define QUEUE_SIZE 256
#define DRAIN_NS (5 * NS_PER_MS)
#define START_TIME NS_PER_HOUR

struct cpu {
	struct cpu_control control;
	struct ring_record *records;
	uint32_t current, queue[QUEUE_SIZE];
	uint32_t first, count;
};

static struct {
	uint16_t cpu;
	bool runnable;
} threads[N_THREADS];

static struct large_host_options options;
static struct cpu cpus[N_CPUS];
static struct drain drain;
static __u64 described[(MAX_TID + 1) / 64];
static uint64_t now = START_TIME, next_fork = START_TIME;
static uint32_t n_runnable, next_child = FIRST_CHILD;

void must(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, error_text(result));
}

static uint32_t random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 32) * limit >> 32;
}

static void put(unsigned number, enum record_kind kind, uint64_t body)
{
	struct cpu *cpu = &cpus[number];

	now += 1 + random_below(2 * NS_PER_SEC / options.events_per_second);
	cpu->records[cpu->control.head++ % SLOTS] = (struct ring_record){
		now << STAMP_TIME_SHIFT | record_tag(kind, pack_priority(DEFAULT_PRIORITY)), body};
}

/* Threads of each kind of server: an event loop, a pool, a blocking reader and a timer. */
static enum sleep_kind usual_sleep(uint32_t tid)
{
	static const enum sleep_kind kinds[] = {SLEEP_POLL, SLEEP_FUTEX, SLEEP_SOCKET, SLEEP_POLL,
						SLEEP_TIMER};

	return kinds[tid / 10 % ELEMENTS(kinds)];
}

static void describe(uint32_t tid, uint32_t pid, unsigned cgroup, uint64_t start)
{
	struct thread_note thread = {
		.note = {.time = start, .value = cgroup + 1, .kind = NOTE_THREAD},
		.start_time = start,
		.process_start_time = start,
		.tid = tid,
		.pid = pid,
		.parent_pid = 1,
		.sleep_kind = tid < FIRST_CHILD ? usual_sleep(tid) : SLEEP_UNKNOWN,
	};
	int size = snprintf(thread.cgroup, sizeof(thread.cgroup), "app-%u.service%csystem.slice",
			    cgroup, '\0');

	thread.note.size = THREAD_NOTE_FIXED_SIZE + size + 1;
	snprintf(thread.name, COMM_SIZE, tid < FIRST_CHILD ? "worker-%u" : "job", tid - pid);
	snprintf(thread.process_name, COMM_SIZE, tid < FIRST_CHILD ? "worker-0" : "job");
	described[tid / 64] |= 1ULL << tid % 64;
	tracker_take_note(drain.tracker, &thread.note);
}

static void enqueue(unsigned number, uint32_t tid)
{
	struct cpu *cpu = &cpus[number];

	cpu->queue[(cpu->first + cpu->count++) % QUEUE_SIZE] = tid;
}

/* Of two CPUs, the one with less to do, as a scheduler would choose. */
static unsigned choose_cpu(void)
{
	unsigned a = random_below(N_CPUS), b = random_below(N_CPUS);

	return cpus[a].count + !!cpus[a].current <= cpus[b].count + !!cpus[b].current ? a : b;
}

static void wake(uint32_t tid, unsigned target, unsigned flags)
{
	unsigned from = random_below(N_CPUS);
	enum sleep_kind kind = usual_sleep(tid);
	uint32_t waker = kind == SLEEP_TIMER ? 0 : cpus[from].current;
	enum sleep_kind via = kind == SLEEP_TIMER   ? kind
			      : kind == SLEEP_FUTEX ? SLEEP_UNKNOWN
						    : SLEEP_SOCKET;

	put(from, RECORD_WAKEUP,
	    record_body((waker ? RECORD_WAKER_THREAD : RECORD_WAKER_SOFTIRQ) | flags |
				via << RECORD_VIA_SHIFT,
			tid, waker, target));
	enqueue(target, tid);
	n_runnable++;
}

static void wake_any(void)
{
	uint32_t index =
		random_below(10) ? 10 * random_below(N_BUSY_THREADS) : random_below(N_THREADS);
	unsigned last = threads[index].cpu, target = random_below(5) ? last : choose_cpu();

	if (threads[index].runnable || cpus[target].count >= QUEUE_SIZE / 2)
		return;
	if (target != last)
		put(target, RECORD_MIGRATION, record_body(0, FIRST_TID + index, last, target));
	threads[index].cpu = target;
	threads[index].runnable = true;
	wake(FIRST_TID + index, target, 0);
}

static void switch_on(unsigned number)
{
	struct cpu *cpu = &cpus[number];
	uint32_t prev = cpu->current, next = 0;
	unsigned state = RECORD_STATE_RUNNABLE, kind = SLEEP_UNKNOWN;
	bool preempts = prev && cpu->count > 0 && random_below(5) == 0;

	if (cpu->count > 0) {
		next = cpu->queue[cpu->first++ % QUEUE_SIZE];
		cpu->count--;
	}
	if (preempts) {
		enqueue(number, prev);
	} else if (prev >= FIRST_CHILD) {
		state = RECORD_STATE_DEAD;
		described[prev / 64] &= ~(1ULL << prev % 64);
	} else if (prev) {
		kind = usual_sleep(prev);
		state = kind == SLEEP_FUTEX ? 1 + prev % MAX_FUTEX_HASH : RECORD_STATE_SLEEPING;
		threads[prev - FIRST_TID].runnable = false;
	}
	n_runnable -= prev && !preempts;
	cpu->current = next;
	if (prev || next)
		put(number, RECORD_SWITCH,
		    record_body(state, prev, next,
				pack_priority(DEFAULT_PRIORITY) | kind << RECORD_SLEEP_SHIFT));
}

static void fill_rings(uint64_t until)
{
	uint32_t usual = options.waiters ? N_CPUS * (options.waiters + 1) : N_CPUS;

	for (; next_fork < until; next_fork += NS_PER_SEC / FORKS_PER_SECOND) {
		describe(next_child, next_child, random_below(options.cgroups),
			 tracker_output(drain.tracker)->time);
		wake(next_child, choose_cpu(), RECORD_NEW_THREAD);
		next_child = next_child < MAX_TID ? next_child + 1 : FIRST_CHILD;
	}
	while (now < until)
		if (n_runnable < usual - N_CPUS / 4 + random_below(N_CPUS / 2))
			wake_any();
		else
			switch_on(random_below(N_CPUS));
}

uint64_t large_host_time(void)
{
	return tracker_output(drain.tracker)->time;
}

uint64_t large_host_run(uint64_t length)
{
	uint64_t end = large_host_time() + length, cpu_time = 0;

	while (large_host_time() < end) {
		uint64_t until = MIN(large_host_time() + DRAIN_NS, end), start;

		fill_rings(until);
		start = clock_now(CLOCK_THREAD_CPUTIME_ID);
		drain_until(&drain, until, false);
		tracker_sweep(drain.tracker, described);
		must(tracker_flush(drain.tracker), "drain");
		cpu_time += clock_now(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return cpu_time;
}

static void add_topology(struct repair *out)
{
	CLEANUP(topology_unref) struct topology *topology = topology_new(N_CPUS);

	must(topology ? 0 : -ENOMEM, "topology");
	for (int32_t cpu = 0; cpu < N_CPUS; cpu++)
		topology->cpus[topology->n_cpus++] = (struct cpu_place){
			cpu, cpu / 64, cpu / 64, 0, cpu / 2, cpu % 2, cpu / 16 * 16};
	repair_add(out, (struct event){.kind = EVENT_TOPOLOGY, .topology = topology});
}

void large_host_begin(const struct large_host_options *wanted, uint64_t wall_time,
		      event_sink_fn sink, void *userdata)
{
	options = *wanted;
	must(tracker_new(sink, userdata, &drain.tracker), "tracker");
	repair_advance(tracker_output(drain.tracker), now);
	add_topology(tracker_output(drain.tracker));
	repair_add(tracker_output(drain.tracker),
		   (struct event){.kind = EVENT_CLOCK, .wall_time = wall_time});
	for (uint16_t i = 0; i < N_CPUS; i++) {
		cpus[i].records = calloc(SLOTS, sizeof(struct ring_record));
		must(cpus[i].records ? merge_add_ring(&drain.merge, i, cpus[i].records, SLOTS,
						      &cpus[i].control)
				     : -ENOMEM,
		     "ring");
	}
	for (uint32_t i = 0; i < N_THREADS; i++) {
		unsigned size = MIN(THREADS_PER_PROCESS, N_THREADS / options.cgroups ?: 1);

		threads[i].cpu = random_below(N_CPUS);
		describe(FIRST_TID + i, FIRST_TID + i / size * size, i / size % options.cgroups,
			 NS_PER_SEC + (uint64_t)(i / size) * 1234567);
	}
	must(tracker_flush(drain.tracker), "drain");
}
