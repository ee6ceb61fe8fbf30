/* SPDX-License-Identifier: MIT */

#include "model/sleep.h"

const char *const sleep_kind_names[N_SLEEP_KINDS] = {
	[SLEEP_UNKNOWN] = "unknown",
	[SLEEP_MEMORY] = "memory",
	[SLEEP_DISK] = "disk",
	[SLEEP_FUTEX] = "futex",
	[SLEEP_MUTEX] = "mutex",
	[SLEEP_LOCK] = "lock",
	[SLEEP_SOCKET] = "socket",
	[SLEEP_REPLY] = "reply",
	[SLEEP_SOCKET_FULL] = "socket_full",
	[SLEEP_PIPE] = "pipe",
	[SLEEP_PIPE_FULL] = "pipe_full",
	[SLEEP_POLL] = "poll",
	[SLEEP_TIMER] = "timer",
	[SLEEP_CHILD] = "child",
	[SLEEP_STOPPED] = "stopped",
	[SLEEP_OTHER] = "other",
};

const char *const reason_names[N_REASONS] = {
	[REASON_MEMORY] = "memory", [REASON_DISK] = "disk",       [REASON_FUTEX] = "futex",
	[REASON_LOCK] = "lock",     [REASON_NETWORK] = "network", [REASON_PIPE] = "pipe",
	[REASON_TIMER] = "timer",   [REASON_CHILD] = "child",     [REASON_STOPPED] = "stopped",
	[REASON_OTHER] = "other",   [REASON_UNKNOWN] = "unknown",
};

const enum sleep_reason reason_for_kind[N_SLEEP_KINDS] = {
	[SLEEP_UNKNOWN] = REASON_UNKNOWN,     [SLEEP_MEMORY] = REASON_MEMORY,
	[SLEEP_DISK] = REASON_DISK,           [SLEEP_FUTEX] = REASON_FUTEX,
	[SLEEP_MUTEX] = REASON_FUTEX,         [SLEEP_LOCK] = REASON_LOCK,
	[SLEEP_SOCKET] = REASON_NETWORK,      [SLEEP_REPLY] = REASON_NETWORK,
	[SLEEP_SOCKET_FULL] = REASON_NETWORK, [SLEEP_PIPE] = REASON_PIPE,
	[SLEEP_PIPE_FULL] = REASON_PIPE,      [SLEEP_POLL] = REASON_OTHER,
	[SLEEP_TIMER] = REASON_TIMER,         [SLEEP_CHILD] = REASON_CHILD,
	[SLEEP_STOPPED] = REASON_STOPPED,     [SLEEP_OTHER] = REASON_OTHER,
};
