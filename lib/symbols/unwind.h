/* SPDX-License-Identifier: MIT */
#pragma once

/* From a copy of a stack to the addresses of its frames, with libdw. */

#include "model/stack.h"
#include "symbols/address-space.h"

struct unwound {
	/* Each is within an instruction of its function, in one of the space's mappings. */
	uint64_t addresses[MAX_STACK_FRAMES - 1];
	size_t count;
	bool is_whole; /* the last has said that it has no caller */
};

void unwind(struct address_space *space, const struct binaries *binaries,
	    const struct stack_copy *copy, struct unwound *ret);
