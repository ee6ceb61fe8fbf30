/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The programs and libraries that processes have mapped. A file is held open only while a process
 * is known to use it, since that keeps its file system busy. Its symbols stay for longer.
 */

#include <gelf.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "symbols/files.h"

struct binary {
	struct file_identity identity;
	unsigned n_users;
	Elf *elf;           /* while it has users */
	uint64_t low, high; /* the addresses that its segments span */
	bool has_unwind_table;
	GElf_Phdr index; /* the segment of .eh_frame_hdr, or zeros */

	struct symbol_table *symbols;
	uint64_t used_at;
	uint64_t next_search; /* for a debug file */
	TAILQ_ENTRY(binary) link;
};

/* Starts out as zeros, with a source that it borrows, and then binaries_init(). */
struct binaries {
	const struct file_source *source;
	void *tree;
	TAILQ_HEAD(, binary) by_use; /* the least recent first */
	struct binary *vdso;         /* this process's, which is every 64-bit one's; or NULL */
};

void binaries_init(struct binaries *binaries);
/* Once they have no users. */
void binaries_done(struct binaries *binaries);
/* Forgets the least recently used symbols, if that was before then. Returns whether it has. */
bool binaries_shed(struct binaries *binaries, uint64_t before);

/* Adds a user, which ends with binary_release(). -ENOEXEC unless it is this machine's kind of ELF.
 */
int binary_open(struct binaries *binaries, int fd, struct binary **ret);
struct binary *binary_use(struct binary *binary);
/* Accepts NULL. */
void binary_release(struct binaries *binaries, struct binary *binary);

/* Where the binary has the code at that offset in its file. False if it has none there. */
bool binary_code_address(const struct binary *binary, uint64_t offset, uint64_t *ret);
/* The function at an address of its own, or NULL. pid and path lead to its debug file. */
const char *binary_function(struct binaries *binaries, struct binary *binary, uint64_t address,
			    uint32_t pid, const char *path);
/* Where that function begins, by the unwind table; or else the address itself. */
uint64_t binary_function_start(const struct binary *binary, uint64_t address);

static inline void binaries_blame(const struct binaries *binaries, const struct binary *binary)
{
	*binaries->source->parsing = binary ? binary->identity : (struct file_identity){};
}
