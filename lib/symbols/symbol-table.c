/* SPDX-License-Identifier: MIT */

#include "symbols/symbol-table.h"

#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "base/bytes.h"

#define MAX_SYMBOL_LENGTH 1024
#define MAX_NAMES_SIZE (UINT32_C(1) << 30)

struct symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name : 31; /* its place among the names */
	bool is_local : 1;
};

struct symbol_table {
	struct bytes symbols, names;
	size_t count;
	char **demangled; /* by symbol, once any has been */
};

struct files {
	Elf *elf;
	int debug_fd;
};

static int give_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **ret_path, Elf **ret_elf)
{
	*ret_elf = elf_begin(-1, ELF_C_READ_MMAP, ((struct files *)*userdata)->elf);
	return -1;
}

static int give_debug_file(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word checksum, char **ret_path)
{
	return TAKE_FD(((struct files *)*userdata)->debug_fd);
}

static void read_symbols(struct symbol_table *table, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count && table->names.size < MAX_NAMES_SIZE; i++) {
		GElf_Addr address;
		GElf_Sym entry;
		const char *name =
			dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
		struct symbol symbol;
		size_t length;

		if (!name || entry.st_size == 0 || entry.st_size > UINT32_MAX ||
		    entry.st_shndx == SHN_UNDEF ||
		    (GELF_ST_TYPE(entry.st_info) != STT_FUNC &&
		     GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC))
			continue;
		/* Without its version, as in memcpy@@GLIBC_2.14. */
		length = MIN(strcspn(name, "@"), MAX_SYMBOL_LENGTH);
		if (length == 0)
			continue;
		symbol = (struct symbol){address, entry.st_size, table->names.size,
					 GELF_ST_BIND(entry.st_info) == STB_LOCAL};
		bytes_put(&table->symbols, &symbol, sizeof(symbol));
		bytes_put(&table->names, name, length);
		bytes_put(&table->names, "", 1);
	}
}

/* Of several names for one function, the one that a programmer would write comes last. */
static int compare_symbols(const void *a, const void *b, void *names)
{
	const struct symbol *first = a, *second = b;
	const char *one = (char *)names + first->name, *other = (char *)names + second->name;

	return COMPARE(first->address, second->address) ?: COMPARE(first->is_local ? 0 : 1, second->is_local ? 0 : 1)
		       ?: COMPARE(strspn(other, "_"), strspn(one, "_"))
		       ?: COMPARE(strlen(other), strlen(one)) ?: strcmp(other, one);
}

struct symbol_table *symbol_table_new(Elf *elf, uint64_t base, int debug_fd)
{
	static const Dwfl_Callbacks callbacks = {give_elf, give_debug_file};
	struct symbol_table *table = calloc(1, sizeof(*table));
	Dwfl *session = table ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = session ? dwfl_report_module(session, "", base, UINT64_MAX) : NULL;
	struct files files = {elf, debug_fd};
	void **userdata;

	if (module) {
		dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
		*userdata = &files;
		dwfl_report_end(session, NULL, NULL);
		read_symbols(table, module);
	}
	dwfl_end(session);
	close_fd(files.debug_fd);
	if (!module || table->symbols.failed || table->names.failed) {
		symbol_table_free(table);
		return NULL;
	}
	table->count = table->symbols.size / sizeof(struct symbol);
	if (table->count > 0)
		qsort_r(table->symbols.data, table->count, sizeof(struct symbol), compare_symbols,
			table->names.data);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; table->demangled && i < table->count; i++)
		free(table->demangled[i]);
	free(table->demangled);
	bytes_done(&table->symbols);
	bytes_done(&table->names);
	free(table);
}

/* Without parameters, which make C++'s names too long to read, and without Rust's hash. */
static const char *demangle(struct symbol_table *table, size_t index, const char *name)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return name;
	table->demangled = table->demangled ?: calloc(table->count, sizeof(char *));
	if (!table->demangled)
		return name;
	table->demangled[index] = table->demangled[index] ?: cplus_demangle(name, DMGL_AUTO);
	return table->demangled[index] && *table->demangled[index] ? table->demangled[index] : name;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = (const struct symbol *)table->symbols.data;
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low-- == 0 || address - symbols[low].address >= symbols[low].size)
		return NULL;
	return demangle(table, low, (const char *)table->names.data + symbols[low].name);
}
