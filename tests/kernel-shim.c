/* SPDX-License-Identifier: MIT */

/*
 * Preloaded into the real programs, this makes the kernel seem to do what cannot be provoked here.
 * KERNEL_SHIM chooses what.
 */

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/macros.h"
#include "bpf/records.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool pretends(const char *what)
{
	return strcmp(getenv("KERNEL_SHIM") ?: "", what) == 0;
}

EXPORT __s32 btf__find_by_name_kind(const struct btf *btf, const char *type_name, __u32 kind)
{
	static bool lied; /* to the daemon, which asks first; libbpf needs the truth to attach */

	if (!lied &&
	    ((pretends("no-prev-state") && strcmp(type_name, "btf_trace_sched_switch") == 0))) {
		lied = true;
		return -ENOENT;
	}
	if (pretends("linux-6.1") && (strcmp(type_name, "btf_trace_csd_queue_cpu") == 0 ||
				      strcmp(type_name, "bpf_rdonly_cast") == 0))
		return -ENOENT;
	if (pretends("no-per-cpu") && strcmp(type_name, ".data..percpu") == 0)
		return -ENOENT;
	return REAL(btf__find_by_name_kind)(btf, type_name, kind);
}

/* The wall clock is five seconds ahead. */
EXPORT int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int r = REAL(clock_gettime)(clock_id, tp);

	if (r == 0 && clock_id == CLOCK_REALTIME && pretends("fast-clock"))
		tp->tv_sec += 5;
	return r;
}

/* Once a file named "skipped" exists, the switch hook has been skipped seven times. */
EXPORT int bpf_obj_get_info_by_fd(int bpf_fd, void *info, __u32 *info_len)
{
	bool is_program = *info_len == sizeof(struct bpf_prog_info);
	int r = REAL(bpf_obj_get_info_by_fd)(bpf_fd, info, info_len);
	struct bpf_prog_info *program = info;

	if (r == 0 && is_program && pretends("recursion") &&
	    strcmp(program->name, "on_switch") == 0 && access("skipped", F_OK) == 0)
		program->recursion_misses += 7;
	return r;
}

static ring_buffer_sample_fn take_note;
static void *note_userdata;

EXPORT struct ring_buffer *ring_buffer__new(int map_fd, ring_buffer_sample_fn sample_cb, void *ctx,
					    const struct ring_buffer_opts *opts)
{
	take_note = sample_cb;
	note_userdata = ctx;
	return REAL(ring_buffer__new)(map_fd, sample_cb, ctx, opts);
}

/* A hypervisor takes 4 ms out of every 10 from CPU 1. */
EXPORT int ring_buffer__consume(struct ring_buffer *rb)
{
	static uint64_t next;

	for (next = MAX(next, boot_time() - NS_PER_SEC); pretends("steal") && next < boot_time();
	     next += 10 * NS_PER_MS)
		take_note(note_userdata,
			  &(struct note){next, 4 * NS_PER_MS, sizeof(struct note), 1, NOTE_STEAL},
			  sizeof(struct note));
	return REAL(ring_buffer__consume)(rb);
}

static void await_file(const char *name, bool exists)
{
	while ((access(name, F_OK) == 0) != exists)
		usleep(1000);
}

static int switch_link, switch_program;

/* No switch is reported while a file named "blind" exists. One named "blinded" confirms it. */
static void *go_blind(void *unused)
{
	await_file("blind", true);
	dup2(STDIN_FILENO, switch_link);
	close(creat("blinded", 0600));
	await_file("blind", false);
	dup2(bpf_raw_tracepoint_open(NULL, switch_program), switch_link);
	return NULL;
}

EXPORT struct bpf_link *bpf_program__attach(const struct bpf_program *prog)
{
	struct bpf_link *link = REAL(bpf_program__attach)(prog);
	pthread_t thread;

	if (link && pretends("blind") && strcmp(bpf_program__name(prog), "on_switch") == 0) {
		switch_link = bpf_link__fd(link);
		switch_program = bpf_program__fd(prog);
		pthread_create(&thread, NULL, go_blind, NULL);
	}
	return link;
}
