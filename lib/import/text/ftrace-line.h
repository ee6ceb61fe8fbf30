/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes apart one line of ftrace, trace-cmd report or perf script. Text points into the line. */

#include "import/rebuilder.h"

struct ftrace_line {
	struct task task; /* that was running */
	uint16_t cpu;
	enum waker_kind context; /* WAKER_THREAD unless the flags tell of an interrupt */
	uint64_t time;
	struct fxt_string event; /* without its group */
	const char *payload;
};

/* Each returns whether the text has the right shape. Too high a CPU is given as MAX_CPUS. */
bool parse_ftrace_line(const char *text, size_t size, struct ftrace_line *ret);
bool parse_switch(const char *payload, struct task *ret_prev, enum thread_state *ret_state,
		  struct task *ret_next);
/* Leaves *cpu as it is if the kernel was too old to say. */
bool parse_wakeup(const char *payload, struct task *ret, uint16_t *cpu);
bool parse_migration(const char *payload, struct task *ret, uint16_t *ret_from, uint16_t *ret_to);
/* The count is 0 if the line gives none. */
bool parse_lost_events(const char *text, uint16_t *ret_cpu, uint64_t *ret_count);
