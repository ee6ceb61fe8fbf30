/* SPDX-License-Identifier: MIT */

#include "daemon/capture/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/units.h"
#include "bpf/casts.skel.h"
#include "bpf/old.skel.h"
#include "bpf/sched.skel.h"
#include "daemon/capture/features.h"
#include "daemon/capture/interrupt-hooks.h"
#include "daemon/capture/system-calls.h"

#define NOTES_PER_CPU (256 * KIB)
#define MIN_NOTES_SIZE (2 * MIB)
#define MAX_NOTES_SIZE (32 * MIB)
#define MAX_HOOKS 16
#define QUOTAS_PER_CPU 256
#define MIN_QUOTAS 2048

DEFINE_CLEANUP(struct btf *, btf__free)
DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)
DEFINE_CLEANUP(struct probes *, probes_free)

struct probes {
	struct sched_bpf *skeleton;
	struct cpu_control *controls;
	size_t controls_size;
	struct bpf_program *hooks[MAX_HOOKS];
	struct bpf_link *links[MAX_HOOKS];
	size_t n_hooks;
	struct hook_links recording, tracking;
	struct stack_hooks stacks;
	uint64_t recursions;

	struct ring_buffer *notes;
	note_fn take_note;
	void *note_userdata;
	size_t note_bytes_left;
};

/* Negative even if a failing call left errno alone. */
static int last_error(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

static bool note_is_whole(const struct note *note, size_t size)
{
	return size >= sizeof(*note) && note->size == size &&
	       (note->kind != NOTE_THREAD || size >= THREAD_NOTE_FIXED_SIZE) &&
	       (note->kind != NOTE_THROTTLE || size >= THROTTLE_NOTE_FIXED_SIZE) &&
	       (note->kind != NOTE_BUDGET || size == sizeof(struct budget_note)) &&
	       (note->kind != NOTE_STACK || size == sizeof(struct stack_note)) &&
	       (note->kind != NOTE_DEVICE || size == sizeof(struct device_note));
}

static int on_note(void *userdata, void *data, size_t size)
{
	struct probes *probes = userdata;
	int r = 0;

	if (probes->take_note && note_is_whole(data, size))
		r = probes->take_note(probes->note_userdata, data);
	/* libbpf reads for as long as there is something, which a storm could make for ever. */
	probes->note_bytes_left -= MIN(size, probes->note_bytes_left);
	return r < 0 ? r : probes->note_bytes_left > 0 ? 0 : -EAGAIN;
}

int probes_create_ring(uint32_t slots, int numa_node)
{
	/* A ring's flags must match the template's, so each names a node, if only "any". */
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_NUMA_NODE,
		    .numa_node = numa_node);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "tracerd_ring", sizeof(uint32_t),
			      sizeof(struct ring_record), slots, &options);
}

static int configure(struct sched_bpf *skeleton, const struct btf *btf, uint32_t ring_slots,
		     unsigned possible_cpus, unsigned online_cpus)
{
	uint32_t notes_size = MIN_NOTES_SIZE;
	uint32_t n_quotas = MAX(online_cpus * QUOTAS_PER_CPU, MIN_QUOTAS);
	int r;

	while (notes_size < online_cpus * NOTES_PER_CPU && notes_size < MAX_NOTES_SIZE)
		notes_size *= 2;
	skeleton->rodata->features = kernel_features_probe(btf);
	memcpy(skeleton->rodata->call_classes, call_classes, sizeof(call_classes));
	skeleton->rodata->ring_slots = ring_slots;
	skeleton->rodata->notes_size = notes_size;

	r = bpf_map__set_max_entries(skeleton->maps.notes, notes_size);
	r = r ?: bpf_map__set_max_entries(skeleton->maps.quotas, n_quotas);
	r = r ?: bpf_map__set_max_entries(skeleton->maps.controls, possible_cpus);
	return r ?: bpf_map__set_max_entries(skeleton->maps.rings, possible_cpus);
}

/* In the order of attaching: whoever describes a thread or a waker comes before its user. */
static void choose_hooks(struct probes *probes, const struct btf *btf)
{
	const __typeof__(probes->skeleton->progs) *programs = &probes->skeleton->progs;
	bool traces_queueing = probes->skeleton->rodata->features.traces_queueing;
	const struct {
		struct bpf_program *program;
		bool is_used;
	} hooks[] = {
		{programs->on_rename, true},
		{programs->on_cgroup_move, true},
		{programs->on_exec, true},
		{programs->on_local_packet, btf__find_by_name(btf, "btf_trace_netif_rx") >= 0},
		{programs->on_waking, !traces_queueing},
		{programs->on_wakeup_new, true},
		{programs->on_switch, true},
		{programs->on_wakeup, true},
		/* A waker that this left before on_wakeup could take it would go stale. */
		{programs->on_queueing, traces_queueing},
		{programs->on_migration, true},
		{programs->on_timer_for_steal, probes->skeleton->rodata->features.has_steal},
		{programs->on_power_step, btf__find_by_name(btf, "btf_trace_suspend_resume") >= 0},
	};

	for (size_t i = 0; i < ELEMENTS(hooks); i++) {
		if (hooks[i].is_used)
			probes->hooks[probes->n_hooks++] = hooks[i].program;
		else
			bpf_program__set_autoload(hooks[i].program, false);
	}
}

/* Clang orders variables by their first use, unless each has an initializer. */
#define BUILDS_AGREE(section, field) \
	_Static_assert(offsetof(struct casts_bpf__##section, field) == \
				       offsetof(struct sched_bpf__##section, field) && \
			       offsetof(struct old_bpf__##section, field) == \
				       offsetof(struct sched_bpf__##section, field), \
		       "the builds agree on " #field)

BUILDS_AGREE(rodata, features);
BUILDS_AGREE(rodata, call_classes);
BUILDS_AGREE(rodata, ring_slots);
BUILDS_AGREE(rodata, notes_size);
BUILDS_AGREE(bss, described);
BUILDS_AGREE(bss, device_names);
BUILDS_AGREE(bss, power_step_time);
BUILDS_AGREE(bss, steal_epoch);
BUILDS_AGREE(bss, lost_descriptions);
BUILDS_AGREE(bss, lost_process_moves);
BUILDS_AGREE(bss, lost_ringless);
BUILDS_AGREE(bss, lost_throttles);
BUILDS_AGREE(bss, stack_request);
BUILDS_AGREE(bss, stack_subjects);
BUILDS_AGREE(bss, known_images);

/* The builds have the same maps, programs and variables, so one skeleton serves for all. */
static int open_skeleton(struct probes *probes, const struct btf *btf, enum build *ret_build)
{
	bool has_atomics = kernel_has_atomics();
	enum build build = kernel_build(btf, has_atomics);
	struct bpf_object_skeleton *skeleton;
	int r;

#ifndef __x86_64__
	/* Nothing else would order a record before the ring's head. */
	if (!has_atomics)
		return ERROR_NO_ATOMICS;
#endif
	probes->skeleton = calloc(1, sizeof(*probes->skeleton));
	r = probes->skeleton ? sched_bpf__create_skeleton(probes->skeleton) : -ENOMEM;
	if (r < 0)
		return r;
	skeleton = probes->skeleton->skeleton;
	if (build == BUILD_WITH_CASTS)
		skeleton->data = casts_bpf__elf_bytes(&skeleton->data_sz);
	else if (build == BUILD_FOR_OLD_KERNELS)
		skeleton->data = old_bpf__elf_bytes(&skeleton->data_sz);
	*ret_build = build;
	return bpf_object__open_skeleton(skeleton, NULL);
}

static int load(struct probes *probes, uint32_t ring_slots, unsigned possible_cpus,
		unsigned online_cpus)
{
	CLEANUP(btf__free) struct btf *btf = btf__load_vmlinux_btf();
	CLEANUP(close) int ring_template = -1, copies_template = -1;
	enum build build;
	int r;

	if (!btf)
		return last_error();
	ring_template = kernel_check_safety(btf) ?: probes_create_ring(ring_slots, ANY_NUMA_NODE);
	if (ring_template < 0)
		return ring_template;
	copies_template = stack_hooks_create_ring(getpagesize());
	r = MIN(copies_template, 0) ?: open_skeleton(probes, btf, &build) ?: configure(probes->skeleton, btf, ring_slots, possible_cpus, online_cpus)
		    ?: bpf_map__set_inner_map_fd(probes->skeleton->maps.rings, ring_template) ?: bpf_map__set_inner_map_fd(probes->skeleton->maps.stack_copies, copies_template);
	if (r < 0)
		return r;
	choose_hooks(probes, btf);
	interrupt_hooks_choose(probes->skeleton);
	probes->stacks.skeleton = probes->skeleton;
	stack_hooks_choose(&probes->stacks, build != BUILD_FOR_OLD_KERNELS);
	btf__free(TAKE(btf)); /* libbpf is about to load its own copy */
	return sched_bpf__load(probes->skeleton)
		       ?: bpf_prog_test_run_opts(
				  bpf_program__fd(probes->skeleton->progs.locate_daemon),
				  &(struct bpf_test_run_opts){
					  .sz = sizeof(struct bpf_test_run_opts)});
}

static int explain_failure(int error)
{
	CLEANUP(btf__free) struct btf *btf = btf__load_vmlinux_btf();

	return btf && error_is_errno(error) ? kernel_find_missing(btf) ?: error : error;
}

int probes_new(uint32_t ring_slots, unsigned possible_cpus, unsigned online_cpus,
	       struct probes **ret)
{
	CLEANUP(probes_free) struct probes *probes = calloc(1, sizeof(*probes));
	void *controls;
	int r;

	if (!probes)
		return -ENOMEM;
	r = load(probes, ring_slots, possible_cpus, online_cpus);
	if (r < 0)
		return explain_failure(r);

	probes->controls_size = possible_cpus * sizeof(struct cpu_control);
	controls = mmap(NULL, probes->controls_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			bpf_map__fd(probes->skeleton->maps.controls), 0);
	if (controls == MAP_FAILED)
		return -errno;
	probes->controls = controls;
	probes->notes = ring_buffer__new(probes_doorbell_fd(probes), on_note, probes, NULL);
	if (!probes->notes)
		return -errno;
	*ret = TAKE(probes);
	return 0;
}

void probes_free(struct probes *probes)
{
	if (!probes)
		return;
	probes_detach(probes);
	ring_buffer__free(probes->notes);
	if (probes->controls)
		munmap(probes->controls, probes->controls_size);
	sched_bpf__destroy(probes->skeleton);
	free(probes);
}

int probes_attach(struct probes *probes)
{
	int r;

	probes->skeleton->bss->power_step_time = 0; /* the machine may have slept unseen */
	probes->skeleton->bss->steal_epoch++;
	for (size_t cpu = 0; cpu < probes->controls_size / sizeof(*probes->controls); cpu++)
		probes->controls[cpu].context = (struct tracked_context){};
	r = interrupt_hooks_track(probes->skeleton, &probes->tracking);
	for (size_t i = 0; i < probes->n_hooks && r >= 0; i++)
		r = (probes->links[i] = bpf_program__attach(probes->hooks[i])) ? 0 : last_error();
	if (r < 0)
		probes_detach(probes);
	return r;
}

int probes_watch_interrupts(struct probes *probes, bool wanted)
{
	int r = wanted && probes->recording.count == 0
			? interrupt_hooks_record(probes->skeleton, &probes->recording)
			: 0;

	if (r < 0 || !wanted)
		hooks_detach(&probes->recording);
	return r;
}

struct stack_hooks *probes_stack_hooks(struct probes *probes)
{
	return &probes->stacks;
}

bool probes_may_read_frequency(const struct probes *probes)
{
	return probes->skeleton->rodata->features.keeps_frequency;
}

bool probes_see_throttling(const struct probes *probes)
{
	const struct kernel_features *features = &probes->skeleton->rodata->features;

	return features->reads_quotas || !features->has_quotas;
}

void probes_detach(struct probes *probes)
{
	probes_watch_interrupts(probes, false);
	for (size_t i = probes->n_hooks; i-- > 0;)
		bpf_link__destroy(TAKE(probes->links[i]));
	hooks_detach(&probes->tracking);
}

int probes_survey_tasks(struct probes *probes, note_fn take, void *userdata)
{
	CLEANUP(bpf_link__destroy) struct bpf_link *link = NULL;
	CLEANUP(fclose) FILE *stream = NULL;
	struct thread_note thread;
	struct note *note = &thread.note;
	int fd, r = 0;

	link = bpf_program__attach_iter(probes->skeleton->progs.survey_tasks, NULL);
	if (!link)
		return -errno;
	fd = bpf_iter_create(bpf_link__fd(link));
	if (fd < 0)
		return fd;
	stream = fdopen(fd, "r");
	if (!stream) {
		close(fd);
		return -ENOMEM;
	}

	while (r >= 0 && fread(note, sizeof(*note), 1, stream) == 1) {
		if (note->size < THREAD_NOTE_FIXED_SIZE || note->size > sizeof(thread) ||
		    fread((char *)&thread + sizeof(*note), note->size - sizeof(*note), 1, stream) !=
			    1)
			return -EIO;
		r = take(userdata, note);
	}
	return ferror(stream) ? -EIO : r;
}

int probes_survey_cpu(struct probes *probes, unsigned cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
	int r = bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.survey_cpu),
				       &options);

	return r == -ENXIO ? 0 : r; /* it has just gone offline */
}

int probes_doorbell_fd(const struct probes *probes)
{
	return bpf_map__fd(probes->skeleton->maps.notes);
}

int probes_read_notes(struct probes *probes, note_fn take, void *userdata)
{
	int r;

	probes->take_note = take;
	probes->note_userdata = userdata;
	probes->note_bytes_left = probes->skeleton->rodata->notes_size;
	r = ring_buffer__consume(probes->notes);
	return r == -EAGAIN ? 0 : MIN(r, 0);
}

int probes_rings_fd(const struct probes *probes)
{
	return bpf_map__fd(probes->skeleton->maps.rings);
}

struct cpu_control *probes_control(const struct probes *probes, unsigned cpu)
{
	return &probes->controls[cpu];
}

const __u64 *probes_described(const struct probes *probes)
{
	return probes->skeleton->bss->described;
}

void probes_describe_all_again(struct probes *probes)
{
	struct sched_bpf__bss *globals = probes->skeleton->bss;

	memset(globals->described, 0, sizeof(globals->described));
	globals->described[0] = 1; /* the idle tasks */
}

static uint64_t count_recursions(const struct probes *probes)
{
	uint64_t total = 0;

	for (size_t i = 0; i < probes->n_hooks; i++) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		/* These send nothing of the schedule. */
		if (probes->hooks[i] == probes->skeleton->progs.on_local_packet ||
		    probes->hooks[i] == probes->skeleton->progs.on_queueing ||
		    probes->hooks[i] == probes->skeleton->progs.on_timer_for_steal)
			continue;
		if (bpf_obj_get_info_by_fd(bpf_program__fd(probes->hooks[i]), &info, &size) == 0)
			total += info.recursion_misses;
	}
	return total;
}

struct probe_losses probes_losses(struct probes *probes, bool refresh_recursions)
{
	const struct sched_bpf__bss *globals = probes->skeleton->bss;

	if (refresh_recursions) {
		uint64_t recursions = count_recursions(probes);

		probes->recursions = MAX(probes->recursions, recursions);
	}
	return (struct probe_losses){
		.descriptions = __atomic_load_n(&globals->lost_descriptions, __ATOMIC_RELAXED),
		.process_moves = __atomic_load_n(&globals->lost_process_moves, __ATOMIC_RELAXED),
		.ringless = __atomic_load_n(&globals->lost_ringless, __ATOMIC_RELAXED),
		.throttles = __atomic_load_n(&globals->lost_throttles, __ATOMIC_RELAXED),
		.recursions = probes->recursions,
	};
}
