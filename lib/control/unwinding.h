/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Between the daemon and tracerd-symbols, over a SOCK_SEQPACKET socket. The daemon sends one
 * message, with the descriptor of a BPF ring buffer of struct stack_copy. Each message that comes
 * back is a row of answers: a ticket, and a stack's text with its size, as in base/bytes.h. An
 * answer for ticket 0 only shows that the unwinder is alive.
 */

#include <stdint.h>

#include "base/units.h"

#define UNWINDER_PROGRAM "tracerd-symbols"
/* It is in the directory of the control socket. */
#define UNWINDER_SOCKET_NAME "symbols"
/* The two are packaged together, so each accepts only its own. */
#define UNWINDING_VERSION 1
#define MAX_ANSWERS_SIZE (64 * KIB)

struct unwinding_request {
	uint32_t version;
	uint32_t ring_size;
};
