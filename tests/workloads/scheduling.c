/* SPDX-License-Identifier: MIT */

/* Workloads about running, waiting and waking. */

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

struct partner {
	pid_t pid;
	int to, from;
};

static struct partner start_partner(long cpu)
{
	int there[2], back[2];
	char byte;
	pid_t pid;

	MUST(pipe(there));
	MUST(pipe(back));
	pid = start_child("pong", cpu);
	if (pid == 0) {
		while (MUST(read(there[0], &byte, 1)))
			MUST(write(back[1], &byte, 1));
		_exit(0);
	}
	return (struct partner){pid, there[1], back[0]};
}

static void round_trips(const struct partner *partner, long count)
{
	char byte = 0;

	while (count-- > 0) {
		MUST(write(partner->to, &byte, 1));
		MUST(read(partner->from, &byte, 1));
	}
}

static uint64_t own_switches(int unused)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static uint64_t counter_value(int fd)
{
	uint64_t value;

	MUST(read(fd, &value, sizeof(value)));
	return value;
}

/* A rename shows in the trace. Returns what the counter read at exactly that point. */
static uint64_t mark(const char *label, uint64_t (*count)(int), int fd)
{
	for (unsigned attempt = 0;; attempt++) {
		uint64_t before = count(fd);
		char name[32];

		snprintf(name, sizeof(name), "%s-%u", label, attempt);
		set_name(name);
		if (count(fd) == before) {
			printf("\"%s\":\"%s\",", label, name);
			return before;
		}
	}
}

static void ping_pong(const long *arguments)
{
	struct partner partner = start_partner(arguments[2]);
	uint64_t first, last;

	pin(0, arguments[1]);
	printf("{");
	first = mark("first", own_switches, -1);
	round_trips(&partner, arguments[0]);
	last = mark("last", own_switches, -1);
	printf("\"tid\":%d,\"partner\":%d,\"switches\":%" PRIu64 "}\n", getpid(), partner.pid,
	       last - first);
	end_child(partner.pid);
}

/* Counts every switch on the CPU while a process, the daemon, is stopped and then runs again. */
static void overflow(const long *arguments)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
					     .size = sizeof(attributes),
					     .config = PERF_COUNT_SW_CONTEXT_SWITCHES};
	int fd = (int)MUST(syscall(SYS_perf_event_open, &attributes, -1, arguments[1], -1, 0));
	struct partner partner = start_partner(arguments[1]);
	uint64_t first, last, own, end, trips = arguments[0];

	pin(0, arguments[1]);
	nap(700000); /* time for the daemon to empty the ring, so that no gap spans a mark */
	printf("{");
	first = mark("first", counter_value, fd);
	own = own_switches(-1);
	MUST(kill((pid_t)arguments[2], SIGSTOP));
	nap(100000);
	end = boot_time() + arguments[3] * NS_PER_MS;
	do {
		round_trips(&partner, arguments[0]);
		trips += arguments[0];
	} while (boot_time() < end);
	MUST(kill((pid_t)arguments[2], SIGCONT));
	round_trips(&partner, arguments[0]);
	nap(700000);
	/* The partner leaves the CPU once for each trip. */
	own = own_switches(-1) - own + trips;
	last = mark("last", counter_value, fd);
	printf("\"own\":%" PRIu64 ",\"switches\":%" PRIu64 "}\n", own, last - first);
	end_child(partner.pid);
}

/* About so many events a second: a round trip is two switches, and one or two wakeups. */
static void paced(const long *arguments)
{
	const long trips_per_burst = 50;
	const uint64_t interval = NS_PER_SEC * 3 * trips_per_burst / arguments[0];
	struct partner partner = start_partner(arguments[2]);
	uint64_t next = boot_time(), end = next + arguments[1] * NS_PER_MS;

	pin(0, arguments[2]);
	for (uint64_t now; (now = boot_time()) < end; next += interval) {
		if (now < next)
			nap((long)((next - now) / NS_PER_US));
		round_trips(&partner, trips_per_burst);
	}
	end_child(partner.pid);
}

/* For each line of input, prints the nanoseconds that a round trip took. */
static void timed_batches(const long *arguments)
{
	struct partner partner = start_partner(arguments[1]);
	char line[16];

	pin(0, arguments[1]);
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t start;

		round_trips(&partner, arguments[0] / 5); /* switching a tracer leaves caches cold */
		start = boot_time();
		round_trips(&partner, arguments[0]);
		printf("%" PRIu64 "\n", (boot_time() - start) / arguments[0]);
	}
	end_child(partner.pid);
}

static void spin(const long *arguments)
{
	CLEANUP(fclose) FILE *schedstat = fopen("/proc/thread-self/schedstat", "re");
	char text[128];

	pin(0, arguments[1]);
	set_name("spinner");
	spin_for(arguments[0]);
	nap(1000); /* the kernel brings the run time up to date at a switch */
	if (!schedstat || !fgets(text, sizeof(text), schedstat))
		err(EXIT_FAILURE, "schedstat");
	printf("{\"tid\":%d,\"run_ns\":%lld}\n", getpid(), strtoll(text, NULL, 10));
}

static pid_t start_hog(const char *name, long cpu)
{
	pid_t pid = start_child(name, cpu);

	if (pid == 0)
		for (;;)
			spin_for(1000);
	return pid;
}

/* The timer interrupts a hog, which must not be taken for the waker. */
static void timer_sleeps(const long *arguments)
{
	pid_t hog = start_hog("hog", arguments[1]);

	pin(0, arguments[1]);
	set_name("sleeper");
	for (long i = 0; i < arguments[0]; i++)
		nap(500);
	printf("{\"tid\":%d,\"hog\":%d}\n", getpid(), hog);
	end_child(hog);
}

/* A soft interrupt delivers on the loopback device, and another ends a socket's timeout. */
static void datagrams(const long *arguments)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	socklen_t size = sizeof(address);
	char byte = 0;
	pid_t receiver;

	MUST(bind(fd, (struct sockaddr *)&address, size));
	MUST(getsockname(fd, (struct sockaddr *)&address, &size));
	MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 20000},
			sizeof(struct timeval)));
	receiver = start_child("receiver", 0);
	if (receiver == 0)
		for (;;)
			recv(fd, &byte, 1, 0);
	for (long i = 0; i < arguments[0]; i++) {
		nap(1000);
		MUST(sendto(fd, &byte, 1, 0, (struct sockaddr *)&address, size));
	}
	spin_for(400);
	printf("{\"tid\":%d,\"sender\":%d}\n", receiver, getpid());
	end_child(receiver);
}

static int nap_and_exit(void *unused)
{
	nap(20000);
	return 0;
}

static void *name_and_exit(void *unused)
{
	set_name("st-thread");
	return NULL;
}

static void be_stopped(const char *name, long cpu, bool traced)
{
	pid_t pid = start_child(name, cpu);

	if (pid == 0) {
		if (traced)
			MUST(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		raise(SIGSTOP);
		_exit(0);
	}
	MUST(waitpid(pid, NULL, WUNTRACED));
	nap(20000);
	kill(pid, SIGKILL);
	nap(20000); /* so that it is a zombie at its last switch */
	MUST(waitpid(pid, NULL, 0));
}

/* Threads whose names start with st- leave the CPU in every state that a user can cause. */
static void states(const long *arguments)
{
	static char buffer[32 * 1024 * 1024], stack[64 * 1024];
	int zero = MUST(open("/dev/zero", O_RDONLY | O_CLOEXEC));
	pid_t hog = start_hog("st-hog", arguments[0]), child;

	pin(0, arguments[0]);
	set_name("st-main");
	MUST(setpriority(PRIO_PROCESS, 0, 3));
	spin_for(50);
	for (uint64_t end = boot_time() + 200 * NS_PER_MS; boot_time() < end;)
		MUST(read(zero, buffer, sizeof(buffer))); /* preempted inside the kernel */
	end_child(hog);

	/* Waiting for a vfork child cannot be interrupted. */
	child = MUST(clone(nap_and_exit, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL));
	MUST(waitpid(child, NULL, 0));
	be_stopped("st-stopped", arguments[0], false);
	be_stopped("st-traced", arguments[0], true);
	pthread_join(start_thread(name_and_exit, NULL), NULL);
	nap(20000);
	set_name("done");
}

/* We hold the first CPU, so the hog is waiting for it when we move it. */
static void move_waiter(const long *arguments)
{
	pid_t waiter = start_hog("waiter", arguments[0]);

	pin(0, arguments[0]);
	nap(100000);
	pin(waiter, arguments[1]);
	nap(100000);
	printf("{\"tid\":%d}\n", waiter);
	end_child(waiter);
}

/* The most switches that a CPU can make. */
static void yield_storm(const long *arguments)
{
	pid_t other = start_child("yielder", arguments[1]);

	pin(0, arguments[1]);
	for (uint64_t end = boot_time() + arguments[0] * NS_PER_MS; boot_time() < end;)
		for (int i = 0; i < 1000; i++)
			sched_yield();
	if (other == 0)
		_exit(0);
	end_child(other);
}

const struct workload scheduling_workloads[] = {
	{"ping-pong", "TRIPS CPU PARTNER-CPU", 3, ping_pong},
	{"overflow", "TRIPS CPU DAEMON-PID MILLISECONDS", 4, overflow},
	{"paced", "EVENTS-PER-SECOND MILLISECONDS CPU", 3, paced},
	{"timed-batches", "TRIPS CPU", 2, timed_batches},
	{"spin", "MILLISECONDS CPU", 2, spin},
	{"timer-sleeps", "COUNT CPU", 2, timer_sleeps},
	{"datagrams", "COUNT", 1, datagrams},
	{"states", "CPU", 1, states},
	{"move-waiter", "FROM-CPU TO-CPU", 2, move_waiter},
	{"yield-storm", "MILLISECONDS CPU", 2, yield_storm},
	{},
};
