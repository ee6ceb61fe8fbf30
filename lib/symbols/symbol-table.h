/* SPDX-License-Identifier: MIT */
#pragma once

/* The functions of one ELF file, by address. It keeps its own copy of their names. */

#include <libelf.h>
#include <stdint.h>

struct symbol_table;

/*
 * From the symbol table, the debug file's, MiniDebugInfo, or else the dynamic symbols. It takes
 * over debug_fd, which may be negative. base is the address of the first segment. NULL without
 * memory.
 */
struct symbol_table *symbol_table_new(Elf *elf, uint64_t base, int debug_fd);
/* Accepts NULL. */
void symbol_table_free(struct symbol_table *table);

/* Demangled, and the table's. NULL unless the address is within a function of known size. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address);
