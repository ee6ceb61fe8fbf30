/* SPDX-License-Identifier: MIT */

#include "symbols/debug-file.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdarg.h>
#include <string.h>

#include "base/macros.h"
#include "model/stack.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_BUILD_ID 64

DEFINE_CLEANUP(Elf *, elf_end)

struct search {
	const struct file_source *source;
	const void *id;
	ssize_t id_size;
	GElf_Word checksum; /* of the debug file, for a program without a build id */
};

bool elf_has_symbol_table(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			return true;
	return false;
}

static bool is_of_same_build(const struct search *search, int fd)
{
	CLEANUP(elf_end) Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *bytes;
	size_t size;

	if (!elf || !elf_has_symbol_table(elf))
		return false;
	if (search->id_size > 0)
		return dwelf_elf_gnu_build_id(elf, &bytes) == search->id_size &&
		       memcmp(bytes, search->id, search->id_size) == 0;
	bytes = elf_rawfile(elf, &size);
	return bytes && text_checksum(bytes, size) == search->checksum;
}

PRINTF_LIKE(4, 5)
static int try_file(const struct search *search, enum file_kind kind, uint32_t pid,
		    const char *format, ...)
{
	struct file_request request = {kind, pid};
	CLEANUP(close) int fd = -1;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(request.text, sizeof(request.text), format, arguments);
	va_end(arguments);
	fd = search->source->open(search->source->userdata, &request);
	return fd < 0 || is_of_same_build(search, fd) ? TAKE_FD(fd) : -ENOENT;
}

static int follow_link(const struct search *search, uint32_t pid, const char *path,
		       const char *link)
{
	static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_DIRECTORY, ""}};
	const char *slash = strrchr(path, '/');
	int fd = -ENOENT;

	for (size_t i = 0; link && slash && i < ELEMENTS(places) && fd < 0; i++)
		fd = try_file(search, FILE_ELF, pid, "%s%.*s%s/%s", places[i][0],
			      (int)(slash - path), path, places[i][1], link);
	return fd;
}

int debug_file_open(const struct file_source *source, Elf *elf, uint32_t pid, const char *path)
{
	struct search search = {source};
	const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
	const uint32_t roots[] = {pid, 0};
	char id[2 * MAX_BUILD_ID + 1] = "";
	int fd = -ENOENT;

	search.id_size = dwelf_elf_gnu_build_id(elf, &search.id);
	for (ssize_t i = 0; search.id_size <= MAX_BUILD_ID && i < search.id_size; i++)
		snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)search.id)[i]);

	for (size_t i = 0; i < ELEMENTS(roots) && fd < 0; i++) {
		if (*id)
			fd = try_file(&search, FILE_ELF, roots[i],
				      DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2);
		if (fd < 0)
			fd = follow_link(&search, roots[i], path, link);
	}
	return fd < 0 && *id ? try_file(&search, FILE_DOWNLOAD, 0, "%s", id) : fd;
}
