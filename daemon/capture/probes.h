/* SPDX-License-Identifier: MIT */
#pragma once

/* The BPF programs and the memory that they share with the daemon, the per-CPU rings aside. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/records.h"
#include "daemon/capture/stack-hooks.h"

struct probes;

/* Borrows a whole note, which has been checked to be as long as it says. */
typedef int (*note_fn)(void *userdata, const struct note *note);

struct probe_losses {
	uint64_t descriptions, process_moves, ringless, throttles, recursions;
};

/* Loads without attaching. The caller frees *ret with probes_free(), which accepts NULL. */
int probes_new(uint32_t ring_slots, unsigned possible_cpus, unsigned online_cpus,
	       struct probes **ret);
void probes_free(struct probes *probes);

int probes_attach(struct probes *probes);
/* These two do nothing if it is done already. The irq hooks come and go apart from the rest. */
void probes_detach(struct probes *probes);
int probes_watch_interrupts(struct probes *probes, bool wanted);
/* Whoever attaches these also detaches them. */
struct stack_hooks *probes_stack_hooks(struct probes *probes);
bool probes_may_read_frequency(const struct probes *probes);
/* Whether no throttling can happen that the hooks would not see. */
bool probes_see_throttling(const struct probes *probes);

/* Describes every task that this PID namespace can see. */
int probes_survey_tasks(struct probes *probes, note_fn take, void *userdata);
/* Has the CPU send a note about what it is running. */
int probes_survey_cpu(struct probes *probes, unsigned cpu);

/* Becomes readable, once each time, when the programs want the daemon to hurry. */
int probes_doorbell_fd(const struct probes *probes);
/* With a NULL callback, throws the notes away. */
int probes_read_notes(struct probes *probes, note_fn take, void *userdata);

#define ANY_NUMA_NODE (-1)

/* Returns the descriptor of a new ring, which fits in the table behind probes_rings_fd(). */
int probes_create_ring(uint32_t slots, int numa_node);
int probes_rings_fd(const struct probes *probes);
struct cpu_control *probes_control(const struct probes *probes, unsigned cpu);

/* A bit for each tid that the programs will not describe again. */
const __u64 *probes_described(const struct probes *probes);
void probes_describe_all_again(struct probes *probes);

/* Totals since loading. Recursions cost system calls, so they are refreshed only when asked. */
struct probe_losses probes_losses(struct probes *probes, bool refresh_recursions);
