/* SPDX-License-Identifier: MIT */

#include "tests/unit/simulation.h"

#include "base/clock.h"

const char *const simulated_cgroups[N_CGROUPS] = {"/a", "/a/b", "/ab", "/"};

static void say(struct simulation *simulation, struct event event)
{
	event.time = simulation->time;
	if (event_batch_add(&simulation->stream, &event) < 0)
		ck_abort();
}

static bool has_quota(const struct life *life)
{
	return life && life->cgroup < 2;
}

static enum cause cause_for(const struct life *life, const struct simulated_cpu *cpu)
{
	if (cpu->throttled && has_quota(life))
		return CAUSE_THROTTLED;
	if (cpu->soft || cpu->hard)
		return CAUSE_IRQ;
	if (!cpu->current)
		return CAUSE_IDLE;
	if (cpu->current->id.kernel)
		return CAUSE_KERNEL;
	return cpu->current->cgroup == life->cgroup ? CAUSE_OWN : CAUSE_NEIGHBOUR;
}

/* Returns how many CPUs have nothing to do. */
static uint64_t count_load(struct simulation *simulation, uint64_t ns)
{
	uint64_t idle = 0, overloaded = 0, waiters = 0;

	for (uint16_t cpu = 0; cpu < SIMULATED_CPUS; cpu++) {
		uint64_t here = 0;

		for (size_t tid = 1; tid < SIMULATED_TIDS; tid++) {
			const struct life *life = simulation->by_tid[tid];

			here += life && life->state == TIME_WAIT && life->cpu == cpu;
		}
		if (simulation->cpus[cpu].current) {
			simulation->load.busy_time += ns;
			overloaded += here > 0;
			waiters += here;
		} else {
			idle += here == 0;
		}
	}
	simulation->load.cpu_time += SIMULATED_CPUS * ns;
	simulation->load.wall += idle && overloaded ? ns : 0;
	simulation->load.per_cpu += MIN(idle, overloaded) * ns;
	simulation->load.per_thread += MIN(idle, waiters) * ns;
	return idle;
}

static void pass(struct simulation *simulation, uint64_t ns)
{
	uint64_t idle = count_load(simulation, ns);

	simulation->time += ns;
	for (size_t tid = 1; tid < SIMULATED_TIDS; tid++) {
		struct life *life = simulation->by_tid[tid], *current;
		enum cause cause;

		if (!life)
			continue;
		life->truth.time[life->state] += ns;
		simulation->cgroup_time[life->cgroup][life->state] += ns;
		if (life->state == TIME_SLEEP || life->state == TIME_UNINTERRUPTIBLE)
			life->truth.reasons[life->reason] += ns;
		if (life->state != TIME_WAIT)
			continue;
		current = simulation->cpus[life->cpu].current;
		cause = cause_for(life, &simulation->cpus[life->cpu]);
		life->truth.causes[cause] += ns;
		life->truth.idle_elsewhere += idle && cause != CAUSE_THROTTLED ? ns : 0;
		if (current && cause >= CAUSE_KERNEL)
			current->blame += ns;
		if (current && cause >= CAUSE_OWN)
			simulation->behind[life->cgroup][current->cgroup] += ns;
	}
}

/* As the hooks do: only when they meet a thread of the cgroup, and so after the fact. */
static void report_throttling(struct simulation *simulation, uint16_t number)
{
	struct simulated_cpu *cpu = &simulation->cpus[number];
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = cgroup_info_new(0, "/a", 2, NULL);
	uint64_t now = simulation->time;

	if (!cpu->throttled_since)
		return;
	say(simulation,
	    (struct event){.kind = EVENT_THROTTLE,
			   .cpu = number,
			   .throttle = {cgroup, (now - cpu->throttled_since) / NS_PER_US,
					cpu->throttled
						? STILL_THROTTLED
						: (now - cpu->throttled_until) / NS_PER_US}});
	if (!cpu->throttled)
		cpu->throttled_since = 0;
}

static void meet(struct simulation *simulation, const struct life *life, uint16_t cpu)
{
	if (has_quota(life))
		report_throttling(simulation, cpu);
}

static void describe(struct simulation *simulation, struct life *life)
{
	const char *path = simulated_cgroups[life->cgroup];
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup = cgroup_info_new(life->cgroup + 1, path, strlen(path), NULL);
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;

	life->id.cgroup = cgroup;
	info = thread_info_new(&life->id, "thread", "process");
	life->id.cgroup = NULL;
	say(simulation, (struct event){.kind = EVENT_THREAD, .thread = info});
}

static void queue(struct simulation *simulation, struct life *life, uint16_t cpu)
{
	life->state = TIME_WAIT;
	life->cpu = cpu;
	life->wait_start = simulation->time;
}

static void wake(struct simulation *simulation, struct life *life, uint16_t cpu, bool is_new)
{
	const struct life *waker = simulation->cpus[random_below(SIMULATED_CPUS)].current;

	meet(simulation, life, cpu);
	say(simulation,
	    (struct event){.kind = EVENT_WAKEUP,
			   .cpu = cpu,
			   .wakeup = {.tid = life->id.tid,
				      .waker = waker ? waker->id.tid : 0,
				      .waker_kind = waker ? WAKER_THREAD : WAKER_HARDIRQ,
				      .via = waker ? SLEEP_UNKNOWN : SLEEP_TIMER,
				      .priority = DEFAULT_PRIORITY,
				      .new_thread = is_new}});
	life->truth.wakeups++;
	queue(simulation, life, cpu);
}

static void be_born(struct simulation *simulation, uint32_t tid, uint16_t cpu)
{
	struct life *life = simulation->by_tid[tid] = &simulation->lives[simulation->n_lives++];

	life->born = simulation->time;
	life->id =
		(struct thread_identity){tid, 1 + tid % 3, life->born, 1, .kernel = tid % 5 == 0};
	life->cgroup = life->id.kernel ? N_CGROUPS - 1 : random_below(N_CGROUPS);
	describe(simulation, life);
	wake(simulation, life, cpu, true);
}

static void switch_to(struct simulation *simulation, uint16_t number, struct life *next)
{
	static const enum thread_state states[] = {
		THREAD_RUNNABLE, THREAD_PREEMPTED,       THREAD_SLEEPING, THREAD_SLEEPING,
		THREAD_IDLE,     THREAD_UNINTERRUPTIBLE, THREAD_DEAD};
	static const struct {
		struct sleep sleep;
		enum sleep_reason reason;
	} sleeps[] = {{{SLEEP_DISK}, REASON_DISK},      {{SLEEP_FUTEX, 1}, REASON_FUTEX},
		      {{SLEEP_MUTEX, 2}, REASON_FUTEX}, {{SLEEP_REPLY}, REASON_NETWORK},
		      {{SLEEP_TIMER}, REASON_TIMER},    {{SLEEP_CHILD}, REASON_CHILD}};
	size_t way = random_below(ELEMENTS(sleeps));
	struct simulated_cpu *cpu = &simulation->cpus[number];
	struct life *prev = cpu->current;
	enum thread_state state =
		prev ? states[random_below(ELEMENTS(states) - simulation->immortal)]
		     : THREAD_RUNNABLE;

	if (cpu->soft || cpu->hard || (cpu->throttled && has_quota(next)) || (!prev && !next))
		return;
	meet(simulation, prev, number);
	meet(simulation, next, number);
	say(simulation,
	    (struct event){.kind = EVENT_SWITCH,
			   .cpu = number,
			   .change = {prev ? prev->id.tid : 0, next ? next->id.tid : 0,
				      DEFAULT_PRIORITY, DEFAULT_PRIORITY, state,
				      thread_state_is_runnable(state) || state == THREAD_DEAD
					      ? (struct sleep){}
					      : sleeps[way].sleep}});
	cpu->current = next;
	if (next) {
		next->state = TIME_RUN;
		next->truth.waits.count++;
		next->truth.waits.max =
			MAX(next->truth.waits.max, simulation->time - next->wait_start);
	}
	if (!prev)
		return;
	prev->truth.switches++;
	prev->reason = sleeps[way].reason;
	prev->state = state == THREAD_UNINTERRUPTIBLE ? TIME_UNINTERRUPTIBLE : TIME_SLEEP;
	if (thread_state_is_runnable(state))
		queue(simulation, prev, number);
	if (state == THREAD_DEAD) {
		prev->died = simulation->time;
		simulation->by_tid[prev->id.tid] = NULL;
	}
}

static void migrate(struct simulation *simulation, struct life *life, uint16_t cpu)
{
	meet(simulation, life, life->cpu);
	meet(simulation, life, cpu);
	say(simulation, (struct event){.kind = EVENT_MIGRATION,
				       .cpu = cpu,
				       .migration = {life->id.tid, life->cpu, DEFAULT_PRIORITY}});
	life->truth.migrations[DISTANCE_UNKNOWN]++;
	life->cpu = cpu;
}

static void toggle_interrupt(struct simulation *simulation, uint16_t number)
{
	struct simulated_cpu *cpu = &simulation->cpus[number];
	bool soft = !cpu->hard && random_below(2), *serving = soft ? &cpu->soft : &cpu->hard;

	if (!cpu->soft && !cpu->hard && random_below(3) > 0)
		return;
	*serving = !*serving;
	say(simulation, (struct event){.kind = EVENT_INTERRUPT,
				       .cpu = number,
				       .interrupt = {interrupt_number("x", 1), soft, *serving}});
}

static void toggle_throttling(struct simulation *simulation, struct simulated_cpu *cpu)
{
	if (cpu->throttled) {
		cpu->throttled = false;
		cpu->throttled_until = simulation->time;
	} else if (!cpu->throttled_since && !has_quota(cpu->current)) {
		cpu->throttled = true;
		cpu->throttled_since = simulation->time;
	}
}

static void step(struct simulation *simulation)
{
	uint32_t tid = 1 + random_below(SIMULATED_TIDS - 1);
	struct life *life = simulation->by_tid[tid];
	uint16_t cpu = random_below(SIMULATED_CPUS);
	unsigned dice = random_below(20);

	pass(simulation, random_below(50) * NS_PER_US);
	if (dice < 3) {
		toggle_interrupt(simulation, cpu);
	} else if (dice == 3) {
		toggle_throttling(simulation, &simulation->cpus[cpu]);
	} else if (!life) {
		pass(simulation, NS_PER_US);
		if (simulation->n_lives < MAX_LIVES)
			be_born(simulation, tid, cpu);
	} else if (dice == 4 && !life->id.kernel) {
		report_throttling(simulation, life->cpu);
		life->cgroup = life->state == TIME_RUN ? 2 : random_below(N_CGROUPS);
		describe(simulation, life);
	} else if (life->state == TIME_WAIT && dice < 8 && cpu != life->cpu) {
		migrate(simulation, life, cpu);
	} else if (life->state == TIME_WAIT || life->state == TIME_RUN) {
		switch_to(simulation, life->cpu, life->state == TIME_WAIT ? life : NULL);
	} else if (dice % 2) {
		wake(simulation, life, cpu, false);
	}
}

struct simulation *simulate(int steps, bool immortal)
{
	struct simulation *simulation = calloc(1, sizeof(*simulation));
	CLEANUP(topology_unref) struct topology *topology = topology_new(SIMULATED_CPUS);

	if (!simulation || !topology)
		abort();
	simulation->immortal = immortal;
	for (int32_t cpu = 0; cpu < SIMULATED_CPUS; cpu++)
		topology->cpus[topology->n_cpus++] = (struct cpu_place){.cpu = cpu};
	say(simulation, (struct event){.kind = EVENT_TOPOLOGY, .topology = topology});
	pass(simulation, NS_PER_US);
	for (uint32_t tid = 1; tid < SIMULATED_TIDS; tid++)
		be_born(simulation, tid, tid % SIMULATED_CPUS);
	while (steps-- > 0)
		step(simulation);
	for (uint16_t cpu = 0; cpu < SIMULATED_CPUS; cpu++)
		report_throttling(simulation, cpu);
	say(simulation,
	    (struct event){.kind = EVENT_CLOCK, .wall_time = simulation->time + NS_PER_DAY});
	return simulation;
}

void simulation_free(struct simulation *simulation)
{
	event_batch_done(&simulation->stream);
	free(simulation);
}
