/* SPDX-License-Identifier: MIT */
#pragma once

/* Finding the separate file that has a stripped program's symbols. */

#include <libelf.h>
#include <stdbool.h>

#include "symbols/files.h"

bool elf_has_symbol_table(Elf *elf);

/*
 * For the file that the process has at that path. It looks where gdb would, in the process's own
 * root and then in the host's, and takes only a file of the same build. Returns a descriptor, or an
 * error.
 */
int debug_file_open(const struct file_source *source, Elf *elf, uint32_t pid, const char *path);
