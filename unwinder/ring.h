/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Reading the BPF ring buffer of stack copies in place. libbpf's reader cannot look ahead, and
 * needs the bpf() call, which the sandbox lacks.
 */

#include <stdbool.h>
#include <stdint.h>

#include "bpf/stack-copy.h"

struct ring {
	unsigned long *consumed;
	const unsigned long *produced;
	const uint8_t *data;
	uint32_t size;
};

/* It stays mapped until the process ends. */
int ring_map(int fd, uint32_t size, struct ring *ret);
/* The copy at that position, which it moves past. NULL if there is none yet. */
const struct stack_copy *ring_read(const struct ring *ring, unsigned long *position);
/* Gives the kernel back the room before that position. */
void ring_release(const struct ring *ring, unsigned long position);
