/* SPDX-License-Identifier: MIT */
#pragma once

/* What a sleeping thread waits for. A wakeup says what it came through in the same terms.
 * Packed files and summaries store these numbers.
 */
enum __attribute__((packed)) sleep_kind {
	SLEEP_UNKNOWN,
	SLEEP_MEMORY,
	SLEEP_DISK,
	SLEEP_FUTEX,  /* a condition, a semaphore or a lock of any make */
	SLEEP_MUTEX,  /* a futex that is plainly a held mutex */
	SLEEP_LOCK,   /* a file lock, a System V semaphore or a kernel lock */
	SLEEP_SOCKET, /* for a connection or a request, or for data from a peer of no known role */
	SLEEP_REPLY,  /* for the server's end of a connection */
	SLEEP_SOCKET_FULL, /* for room to send */
	SLEEP_PIPE,        /* also an eventfd or a terminal */
	SLEEP_PIPE_FULL,
	SLEEP_POLL, /* for any of several things; its wakeup tells which */
	SLEEP_TIMER,
	SLEEP_CHILD,
	SLEEP_STOPPED,
	SLEEP_OTHER,
	N_SLEEP_KINDS,
};

/* A futex is known by a hash of its address, from 1 to this. The address stays in the kernel. */
#define MAX_FUTEX_HASH 127
