/* SPDX-License-Identifier: MIT */
#pragma once

/* Where one process has its code, from one exec to the next. It outlasts the process. */

#include <elfutils/libdwfl.h>

#include "bpf/stack-copy.h"
#include "symbols/binary.h"
#include "symbols/perf-map.h"

struct mapping {
	uint64_t start, end, offset, inode;
	char *path;
	const char *module;     /* the end of the path */
	bool is_jit;            /* no ELF file is behind it */
	struct binary *binary;  /* NULL then, and if its file could not be opened */
	uint64_t bias;          /* an address here, less the binary's own */
	uint64_t trusted_since; /* before then, other code may have been there */
};

struct space_key {
	uint64_t pid, start_time, start_code, start_stack;
};

/* Starts out as zeros, but for the key and a negative perf_map_fd. */
struct address_space {
	struct space_key key;
	uint64_t code_pages, read_at, used_at;
	struct mapping *mappings; /* by address */
	size_t n_mappings;
	/* For unwind.c. The first is ended when the mappings change. */
	Dwfl *session;
	const struct stack_copy *copy;
	Dwarf_Word registers[N_REGISTERS];
	struct perf_map perf_map;
	int perf_map_fd;
	TAILQ_ENTRY(address_space) link;
};

/* Reads the mappings again if they may be too old for that copy. If it cannot, they stay. */
void address_space_update(struct address_space *space, struct binaries *binaries,
			  const struct stack_copy *copy);
void address_space_done(struct address_space *space, struct binaries *binaries);

/* NULL unless it is known what code was there at that time. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
					 uint64_t time);
