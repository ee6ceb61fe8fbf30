/* SPDX-License-Identifier: MIT */

#include "daemon/capture/capture.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/capture/frequency.h"
#include "daemon/capture/machine.h"
#include "daemon/capture/rings.h"

/* Gives a record that is stamped but not yet visible the time to keep its own stamp. */
#define DRAIN_LAG NS_PER_MS
#define CHECK_INTERVAL NS_PER_SEC
#define TOPOLOGY_READS 4
#define MIN_CLOCK_STEP NS_PER_MS

DEFINE_CLEANUP(struct capture *, capture_free)

struct capture {
	struct probes *probes;
	struct rings *rings;
	struct drain drain;
	unsigned possible_cpus;
	struct cpu_mask online;
	unsigned topology_rereads;
	bool saw_ringless;
	struct probe_losses losses;
	uint64_t last_check, last_drain, last_frequencies;
};

static int count_cpus(const char *which, unsigned *ret_count, unsigned *ret_limit)
{
	struct cpu_mask mask;
	int r;

	r = machine_read_cpus("", which, &mask);
	if (r < 0)
		return r;
	*ret_count = *ret_limit = 0;
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
		if (cpu_mask_has(&mask, cpu)) {
			++*ret_count;
			*ret_limit = cpu + 1;
		}
	return 0;
}

int capture_new(uint64_t ring_size, struct pod_names *pods, struct callers *callers,
		event_sink_fn sink, void *userdata, struct capture **ret)
{
	CLEANUP(capture_free) struct capture *capture = calloc(1, sizeof(*capture));
	uint32_t slots = ring_size / sizeof(struct ring_record);
	unsigned online = 0, unused;
	int r;

	if (!capture)
		return -ENOMEM;
	r = count_cpus("online", &online, &unused)
		    ?: count_cpus("possible", &unused, &capture->possible_cpus);
	if (r >= 0)
		r = probes_new(slots, capture->possible_cpus, online, &capture->probes);
	if (r >= 0)
		r = rings_new(capture->probes, &capture->drain.merge, slots, &capture->rings);
	if (r >= 0)
		r = tracker_new(sink, userdata, &capture->drain.tracker);
	if (r < 0)
		return r;
	tracker_name_pods(capture->drain.tracker, pods);
	tracker_name_stacks(capture->drain.tracker, probes_stack_hooks(capture->probes), callers);
	malloc_trim(0); /* loading parsed the kernel's BTF */
	*ret = TAKE(capture);
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	rings_free(capture->rings);
	drain_done(&capture->drain);
	tracker_free(capture->drain.tracker);
	probes_free(capture->probes);
	free(capture);
}

static int take_note(void *userdata, const struct note *note)
{
	struct capture *capture = userdata;

	if (note->kind == NOTE_RECORD && !cpu_mask_has(&capture->online, note->cpu))
		capture->saw_ringless = true;
	return note->kind == NOTE_BELL ? 0 : note_queue_add(&capture->drain.notes, note);
}

static ssize_t drain_to(struct capture *capture, uint64_t time, bool settle)
{
	const struct side_source *side = capture->drain.side;
	int r;

	if (side)
		side->collect(side->userdata, time);
	r = probes_read_notes(capture->probes, take_note, capture);

	return r < 0 ? r : (ssize_t)drain_until(&capture->drain, time, settle);
}

/*
 * The kernel runs no hooks on a CPU that is offline, so its last switch is never reported. Only one
 * that was offline both before and after the last drain cannot have run during it.
 */
static void end_offline_slices(struct capture *capture, const struct cpu_mask *online)
{
	for (unsigned cpu = 0; cpu < capture->possible_cpus; cpu++)
		if (!cpu_mask_has(&capture->online, cpu) && !cpu_mask_has(online, cpu))
			repair_put_on_cpu(tracker_output(capture->drain.tracker), cpu, 0,
					  DEFAULT_PRIORITY, THREAD_STATE_UNKNOWN);
}

/* Returns whether the CPUs have changed. */
static int follow_cpus(struct capture *capture)
{
	CLEANUP(topology_unref) struct topology *topology = NULL;
	const struct topology *known = capture_state(capture)->topology;
	struct cpu_mask online;
	int r;

	capture->saw_ringless = false;
	r = machine_read_cpus("", "online", &online);
	if (r < 0)
		return known ? 0 : r;
	end_offline_slices(capture, &online);

	/* A CPU is online a moment before sysfs describes it, so each change is read again. */
	if (!known || memcmp(&online, &capture->online, sizeof(online)) != 0)
		capture->topology_rereads = TOPOLOGY_READS;
	if (capture->topology_rereads == 0)
		return 0;
	capture->topology_rereads--;
	capture->online = online;
	r = machine_read_topology("", &online, &topology);
	if (r < 0 || topology_same_cpus(known, topology))
		return r;
	repair_add(tracker_output(capture->drain.tracker),
		   (struct event){.kind = EVENT_TOPOLOGY, .topology = topology});
	return rings_follow(capture->rings, topology) ?: 1;
}

static int follow_cpus_until_stable(struct capture *capture, bool settle)
{
	int r;

	while ((r = follow_cpus(capture)) > 0) {
		ssize_t count = drain_to(capture, boot_time(), settle);

		if (count < 0)
			return (int)count;
		rings_release_retired(capture->rings);
	}
	return r;
}

static void follow_wall_clock(struct capture *capture)
{
	uint64_t before = boot_time(), wall = wall_time(), after = boot_time();
	uint64_t offset = wall - (before + (after - before) / 2);
	uint64_t known = capture_state(capture)->wall_offset;

	/* Being preempted between the readings is not a step. */
	if (known && (uint64_t)llabs((int64_t)(offset - known)) < MIN_CLOCK_STEP + after - before)
		return;
	repair_add(
		tracker_output(capture->drain.tracker),
		(struct event){.kind = EVENT_CLOCK, .wall_time = capture_time(capture) + offset});
}

static void follow_frequencies(struct capture *capture, uint64_t now)
{
	if (now - capture->last_frequencies < CHECK_INTERVAL ||
	    !probes_may_read_frequency(capture->probes))
		return;
	capture->last_frequencies = now;
	report_frequencies("", tracker_output(capture->drain.tracker));
}

static void report_loss(struct capture *capture, enum loss_reason reason, uint64_t lost,
			uint64_t since)
{
	if (lost > 0)
		repair_add(tracker_output(capture->drain.tracker),
			   (struct event){.kind = EVENT_LOSS,
					  .cpu = ALL_CPUS,
					  .reason = reason,
					  .loss = {lost, since}});
}

static void follow_losses(struct capture *capture, bool thorough)
{
	struct probe_losses now = probes_losses(capture->probes, thorough),
			    *then = &capture->losses;

	report_loss(capture, LOSS_IDENTITY, now.descriptions - then->descriptions,
		    capture->last_drain);
	report_loss(capture, LOSS_RINGLESS, now.ringless - then->ringless, capture->last_drain);
	report_loss(capture, LOSS_THROTTLE, now.throttles - then->throttles, capture->last_drain);
	report_loss(capture, LOSS_RECURSION, now.recursions - then->recursions,
		    capture->last_check);
	/* Other lost descriptions mend themselves, but this one was about unnamed threads too. */
	if (now.process_moves != then->process_moves)
		probes_describe_all_again(capture->probes);
	*then = now;
}

ssize_t capture_drain(struct capture *capture, bool exact)
{
	uint64_t now = boot_time();
	bool thorough = exact || now - capture->last_check >= CHECK_INTERVAL;
	ssize_t count;
	int r = 0;

	tracker_follow_names(capture->drain.tracker);
	count = drain_to(capture, exact ? now : now - DRAIN_LAG, exact);
	if (count >= 0 && (thorough || capture->saw_ringless))
		r = follow_cpus_until_stable(capture, exact);
	if (count < 0 || r < 0)
		return r ?: count;

	follow_wall_clock(capture);
	follow_frequencies(capture, now);
	follow_losses(capture, thorough);
	tracker_sweep(capture->drain.tracker, probes_described(capture->probes));
	capture->last_drain = capture_time(capture);
	if (thorough)
		capture->last_check = capture->last_drain;
	return tracker_flush(capture->drain.tracker) ?: count;
}

/* Records from the moment of attaching are played over the survey, so the later one wins. */
static int take_surveyed(void *userdata, const struct note *note)
{
	struct thread_note copy;

	memcpy(&copy, note, note->size);
	copy.note.time = 0;
	tracker_take_note(userdata, &copy.note);
	return 0;
}

static int attach_and_survey(struct capture *capture)
{
	int r;

	r = probes_read_notes(capture->probes, NULL, NULL);
	if (r < 0)
		return r;
	drain_discard(&capture->drain);
	probes_describe_all_again(capture->probes);
	repair_advance(tracker_output(capture->drain.tracker), boot_time());

	r = follow_cpus(capture);
	if (r < 0)
		return r;
	rings_release_retired(capture->rings);

	r = probes_attach(capture->probes);
	if (r >= 0)
		r = probes_survey_tasks(capture->probes, take_surveyed, capture->drain.tracker);
	for (unsigned cpu = 0; cpu < MAX_CPUS && r >= 0; cpu++)
		if (cpu_mask_has(&capture->online, cpu))
			r = probes_survey_cpu(capture->probes, cpu);
	return r < 0 ? r : (int)MIN(capture_drain(capture, true), 0);
}

void capture_join(struct capture *capture, const struct side_source *side)
{
	capture->drain.side = side;
}

int capture_start(struct capture *capture)
{
	int r = attach_and_survey(capture);

	if (r < 0)
		capture_stop(capture);
	return r;
}

void capture_stop(struct capture *capture)
{
	probes_detach(capture->probes);
	if (capture->drain.side)
		capture->drain.side->forget(capture->drain.side->userdata);
	tracker_reset(capture->drain.tracker);
}

int capture_watch_interrupts(struct capture *capture, bool wanted)
{
	return probes_watch_interrupts(capture->probes, wanted);
}

struct stack_hooks *capture_stack_hooks(const struct capture *capture)
{
	return probes_stack_hooks(capture->probes);
}

bool capture_sees_throttling(const struct capture *capture)
{
	return probes_see_throttling(capture->probes);
}

int capture_doorbell_fd(const struct capture *capture)
{
	return probes_doorbell_fd(capture->probes);
}

const struct sched_state *capture_state(const struct capture *capture)
{
	return &tracker_output(capture->drain.tracker)->state;
}

uint64_t capture_time(const struct capture *capture)
{
	return tracker_output(capture->drain.tracker)->time;
}

uint64_t capture_unreported_switches(const struct capture *capture)
{
	return tracker_output(capture->drain.tracker)->unreported_switches;
}

size_t capture_ring_count(const struct capture *capture)
{
	return capture->drain.merge.n_rings;
}
