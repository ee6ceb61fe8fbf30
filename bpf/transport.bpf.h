/* SPDX-License-Identifier: MIT */
#pragma once

/* Getting records to the daemon: a ring for each CPU, and the shared buffer of notes. */

#include "task.bpf.h"

/* The records that end a gap, the one that follows them, and the start of another gap. */
#define ROOM_TO_RESUME (N_LOST_COUNTERS + 3)
#define WAKEUP_SPACING_NS 2000000

const volatile __u32 ring_slots = 1; /* a power of two */
const volatile __u32 notes_size = 1;

__u64 lost_ringless = 0;
__u64 lost_throttles = 0;
__u64 last_wakeup = 0; /* by a record that went as a note */

/* The daemon sizes these maps, and adds an array of ring records when a CPU comes online. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__type(value, __u32);
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_control);
} controls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} notes SEC(".maps");

/* Waking the daemon is itself an event, so only a filling buffer does it. */
static __always_inline bool are_notes_piling_up(void)
{
	return bpf_ringbuf_query(&notes, BPF_RB_AVAIL_DATA) > notes_size / 4;
}

static __always_inline bool put_note(struct note *note, __u64 size, bool wake)
{
	return bpf_ringbuf_output(&notes, note, size,
				  wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

static __always_inline bool send_note(struct note *note, __u64 size, bool urgent)
{
	return put_note(note, size, urgent || are_notes_piling_up());
}

static __noinline void ring_doorbell(void)
{
	struct note note = {.kind = NOTE_BELL, .size = sizeof(note)};

	send_note(&note, sizeof(note), true);
}

/* For a CPU whose ring is missing or in use, and for hooks that can be preempted. */
static __noinline void send_record_as_note(__u16 tag, __u64 body, bool urgent)
{
	struct note note = {
		.time = bpf_ktime_get_boot_ns(),
		.value = body,
		.size = sizeof(note),
		.cpu = bpf_get_smp_processor_id(),
		.kind = NOTE_RECORD,
		.priority = tag,
		.flags = tag_kind(tag),
	};
	/* Under PREEMPT_RT a thread does the waking, and its own switches would wake it again. */
	bool wake =
		(urgent || are_notes_piling_up()) && note.time - last_wakeup > WAKEUP_SPACING_NS;

	if (wake)
		last_wakeup = note.time;
	if (!put_note(&note, sizeof(note), wake))
		__sync_fetch_and_add(&lost_ringless, 1);
}

/* Appends a record. The caller has checked that there is room. */
static __always_inline void ring_put(void *ring, struct cpu_control *control, __u64 time, __u16 tag,
				     __u64 body)
{
	__u64 head = control->head;
	__u32 slot = head & (ring_slots - 1);
	volatile struct ring_record *record = bpf_map_lookup_elem(ring, &slot);

	if (!record)
		return;
	record->stamp = time << STAMP_TIME_SHIFT | tag;
	record->body = body;
#ifdef __TARGET_ARCH_x86
	*(volatile __u64 *)&control->head = head + 1;
#else
	/* The exchange orders the record before the head. */
	(void)__sync_lock_test_and_set(&control->head, head + 1);
#endif
}

/* Opens, extends or ends a gap. Returns whether the record may be written. */
static __noinline bool handle_full_ring(void *ring, struct cpu_control *control, __u64 time,
					__u16 tag, __u64 room)
{
	if (control->dropping && room >= ROOM_TO_RESUME) {
		for (int i = 0; i < N_LOST_COUNTERS; i++)
			ring_put(ring, control, time, record_tag(RECORD_LOST, 0),
				 lost_body(i, control->lost[i]));
		ring_put(ring, control, time, record_tag(RECORD_RESUME, control->current_priority),
			 record_body(0, control->current, 0, 0));
		control->dropping = false;
		return true;
	}

	control->last_loss_time = time;
	control->lost[LOST_EVENTS]++;
	if (tag_kind(tag) == RECORD_SWITCH)
		control->lost[LOST_SWITCHES]++;
	if (!control->dropping) {
		control->dropping = true;
		ring_put(ring, control, time, record_tag(RECORD_GAP, 0), 0);
		ring_doorbell();
	}
	return false;
}

/*
 * Most hooks run with interrupts off. One that does interrupt a writer keeps out of its way.
 * Returns the record's time.
 */
static __always_inline __u64 send_record(__u32 cpu, struct cpu_control *control, __u16 tag,
					 __u64 body)
{
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	const __u32 quarter = ring_slots / 4;
	__u64 time, used;

	if (unlikely(!ring || control->writing)) {
		send_record_as_note(tag, body, !ring);
		return bpf_ktime_get_boot_ns();
	}

	control->writing = true;
	barrier();
	time = bpf_ktime_get_boot_ns();
	used = control->head - *(volatile __u64 *)&control->tail;
	/* The last slot is kept for the record that opens a gap. */
	if (likely(!control->dropping && used < ring_slots - 1) ||
	    handle_full_ring(ring, control, time, tag, ring_slots - used)) {
		ring_put(ring, control, time, tag, body);
		if (unlikely(used >= quarter) && (control->head & (quarter - 1)) == 0)
			ring_doorbell();
	}
	barrier();
	control->writing = false;
	return time;
}
