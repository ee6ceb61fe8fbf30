/* SPDX-License-Identifier: MIT */
#pragma once

/* Why a thread sleeps: its kind as the hooks saw it, and the reason that users are given. */

#include <stdbool.h>
#include <stdint.h>

#include "bpf/sleep-kind.h"

struct sleep {
	enum sleep_kind kind;
	uint8_t futex; /* its hash, or 0 */
};

enum __attribute__((packed)) sleep_reason {
	REASON_MEMORY,
	REASON_DISK,
	REASON_FUTEX,
	REASON_LOCK,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_TIMER,
	REASON_CHILD,
	REASON_STOPPED,
	REASON_OTHER,
	REASON_UNKNOWN,
	N_REASONS,
};

/* The first are a part of the file format. */
extern const char *const sleep_kind_names[N_SLEEP_KINDS];
extern const char *const reason_names[N_REASONS];
extern const enum sleep_reason reason_for_kind[N_SLEEP_KINDS];

static inline bool sleep_is_on_futex(enum sleep_kind kind)
{
	return kind == SLEEP_FUTEX || kind == SLEEP_MUTEX;
}

/* A poll was for whatever woke it, and a descriptor that a timer makes readable is a timerfd. */
static inline enum sleep_kind sleep_kind_after(enum sleep_kind kind, enum sleep_kind via)
{
	if (kind == SLEEP_POLL)
		return via == SLEEP_UNKNOWN ? SLEEP_POLL : via;
	return kind == SLEEP_PIPE && via == SLEEP_TIMER ? SLEEP_TIMER : kind;
}

/* Whether no thread ever waits for work in this way. A parent waits for vfork() in D. */
static inline bool sleep_holds_up_work(enum sleep_kind kind, bool uninterruptible)
{
	return kind == SLEEP_MEMORY || kind == SLEEP_DISK || kind == SLEEP_STOPPED ||
	       (uninterruptible && kind != SLEEP_CHILD);
}
