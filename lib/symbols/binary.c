/* SPDX-License-Identifier: MIT */

#include "symbols/binary.h"

#include <dwarf.h>
#include <gelf.h>
#include <search.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/macros.h"
#include "symbols/debug-file.h"
#include "symbols/symbol-table.h"

/* A debug package may be installed at any time, and a download ends. */
#define SEARCH_INTERVAL (10 * NS_PER_SEC)
#define DOWNLOAD_CHECK_INTERVAL (NS_PER_SEC / 4)
#define NO_SEARCH UINT64_MAX

#ifdef __x86_64__
#define NATIVE_MACHINE EM_X86_64
#else
#define NATIVE_MACHINE EM_AARCH64
#endif

#define FOREACH_SEGMENT(segment, elf) for (int i_ = 0; gelf_getphdr(elf, i_, &(segment)); i_++)

static bool has_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	size_t names;

	for (Elf_Scn *section = NULL;
	     elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name) == 0)
			return true;
	return false;
}

/* Takes over the handle. */
static int attach_elf(struct binary *binary, Elf *elf)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	binary->high = 0;
	if (elf && gelf_getclass(elf) == ELFCLASS64 && gelf_getehdr(elf, &header) &&
	    header.e_machine == NATIVE_MACHINE &&
	    (header.e_type == ET_EXEC || header.e_type == ET_DYN))
		FOREACH_SEGMENT(segment, elf)
		{
			/* libdw rounds it in this way too. */
			if (segment.p_type == PT_LOAD && binary->high == 0)
				binary->low = segment.p_vaddr & -segment.p_align;
			if (segment.p_type == PT_LOAD)
				binary->high = MAX(binary->high, segment.p_vaddr + segment.p_memsz);
			if (segment.p_type == PT_GNU_EH_FRAME)
				binary->index = segment;
		}
	if (binary->high <= binary->low) {
		elf_end(elf);
		return -ENOEXEC;
	}
	binary->elf = elf;
	binary->has_unwind_table = binary->index.p_filesz > 0 || has_section(elf, ".eh_frame");
	return 0;
}

static int compare_identities(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_identity));
}

static struct binary *find_or_add(struct binaries *binaries, const struct file_identity *identity)
{
	struct binary **found = tfind(identity, &binaries->tree, compare_identities), *binary;

	if (found)
		return *found;
	binary = calloc(1, sizeof(*binary));
	if (!binary)
		return NULL;
	binary->identity = *identity;
	if (!tsearch(binary, &binaries->tree, compare_identities)) {
		free(binary);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&binaries->by_use, binary, link);
	return binary;
}

static void drop_if_empty(struct binaries *binaries, struct binary *binary)
{
	if (binary->n_users > 0 || binary->symbols)
		return;
	tdelete(binary, &binaries->tree, compare_identities);
	TAILQ_REMOVE(&binaries->by_use, binary, link);
	free(binary);
}

int binary_open(struct binaries *binaries, int fd, struct binary **ret)
{
	struct file_identity identity;
	struct binary *binary;
	struct stat status;
	int r = 0;

	if (fstat(fd, &status) < 0)
		return -errno;
	identity = file_identity_of(&status);
	binary = find_or_add(binaries, &identity);
	if (!binary)
		return -ENOMEM;
	if (!binary->elf) {
		binaries_blame(binaries, binary);
		r = attach_elf(binary, elf_begin(fd, ELF_C_READ_MMAP, NULL));
		binaries_blame(binaries, NULL);
	}
	if (r < 0) {
		drop_if_empty(binaries, binary);
		return r;
	}
	elf_cntl(binary->elf, ELF_C_FDDONE);
	*ret = binary_use(binary);
	return 0;
}

struct binary *binary_use(struct binary *binary)
{
	if (binary)
		binary->n_users++;
	return binary;
}

void binary_release(struct binaries *binaries, struct binary *binary)
{
	if (!binary || --binary->n_users > 0)
		return;
	elf_end(TAKE(binary->elf));
	drop_if_empty(binaries, binary);
}

bool binary_code_address(const struct binary *binary, uint64_t offset, uint64_t *ret)
{
	GElf_Phdr segment;

	FOREACH_SEGMENT(segment, binary->elf)
	if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
	    offset >= (segment.p_offset & -(uint64_t)getpagesize()) &&
	    offset < segment.p_offset + segment.p_filesz) {
		*ret = segment.p_vaddr + offset - segment.p_offset;
		return true;
	}
	return false;
}

static void load_symbols(struct binaries *binaries, struct binary *binary, uint32_t pid,
			 const char *path)
{
	bool is_stripped = !elf_has_symbol_table(binary->elf);
	int fd = is_stripped ? debug_file_open(binaries->source, binary->elf, pid, path) : -ENOENT;

	binary->next_search = !is_stripped || fd >= 0 ? NO_SEARCH
			      : fd == -EINPROGRESS    ? boot_time() + DOWNLOAD_CHECK_INTERVAL
						      : boot_time() + SEARCH_INTERVAL;
	if (binary->symbols && fd < 0)
		return;
	symbol_table_free(binary->symbols);
	binary->symbols = symbol_table_new(binary->elf, binary->low, fd);
	if (!binary->symbols)
		binary->next_search = boot_time() + SEARCH_INTERVAL;
}

const char *binary_function(struct binaries *binaries, struct binary *binary, uint64_t address,
			    uint32_t pid, const char *path)
{
	binary->used_at = boot_time();
	if (binary->used_at >= binary->next_search)
		load_symbols(binaries, binary, pid, path);
	TAILQ_REMOVE(&binaries->by_use, binary, link);
	TAILQ_INSERT_TAIL(&binaries->by_use, binary, link);
	return binary->symbols ? symbol_table_find(binary->symbols, address) : NULL;
}

/* The 32-bit word at that distance from .eh_frame_hdr, or 0 if that is outside the file. */
static int64_t index_word(const struct binary *binary, int64_t distance)
{
	uint64_t offset = binary->index.p_offset + distance;
	size_t size = 0;
	const char *file = elf_rawfile(binary->elf, &size);
	int32_t word = 0;

	if (file && offset < size && size - offset >= sizeof(word))
		memcpy(&word, file + offset, sizeof(word));
	return word;
}

/* libdw has no call for this. It knows only the one encoding that linkers and compilers use. */
uint64_t binary_function_start(const struct binary *binary, uint64_t address)
{
	const int64_t usual_header = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 |
				     DW_EH_PE_udata4 << 16 |
				     (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
	const int64_t count_at = 8, rows_at = 12, row_size = 8, start_at = 8, size_at = 12;
	int64_t wanted = (int64_t)(address - binary->index.p_vaddr), low = 0, high, start, entry;

	if (binary->index.p_filesz == 0 || index_word(binary, 0) != usual_header)
		return address;
	for (high = index_word(binary, count_at); high - low > 1;) {
		int64_t middle = low + (high - low) / 2;

		*(index_word(binary, rows_at + middle * row_size) > wanted ? &high : &low) = middle;
	}
	start = index_word(binary, rows_at + low * row_size);
	entry = index_word(binary, rows_at + low * row_size + 4);
	if (entry + start_at + index_word(binary, entry + start_at) != start || wanted < start ||
	    wanted >= start + index_word(binary, entry + size_at))
		return address;
	return binary->index.p_vaddr + start;
}

static struct binary *open_vdso(struct binaries *binaries)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number
	Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct binary *binary =
		header ? binary_use(find_or_add(binaries, &(struct file_identity){})) : NULL;

	if (binary &&
	    attach_elf(binary, elf_memory((char *)header,
					  header->e_shoff + (size_t)header->e_shnum *
								    header->e_shentsize)) < 0)
		binary_release(binaries, TAKE(binary));
	return binary;
}

void binaries_init(struct binaries *binaries)
{
	elf_version(EV_CURRENT);
	TAILQ_INIT(&binaries->by_use);
	binaries->vdso = open_vdso(binaries);
}

bool binaries_shed(struct binaries *binaries, uint64_t before)
{
	struct binary *binary;

	TAILQ_FOREACH(binary, &binaries->by_use, link)
		if (binary->symbols && binary->used_at < before) {
			symbol_table_free(TAKE(binary->symbols));
			binary->next_search = 0;
			drop_if_empty(binaries, binary);
			return true;
		}
	return false;
}

void binaries_done(struct binaries *binaries)
{
	binary_release(binaries, TAKE(binaries->vdso));
	while (binaries_shed(binaries, UINT64_MAX))
		;
}
