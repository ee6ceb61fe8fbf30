/* SPDX-License-Identifier: MIT */

/* The archives that SchedViz's collectors make: of ftrace's raw pages, or of text from eBPF. */

#include <fnmatch.h>

#include "base/libarchive.h"
#include "import/kernel/helper.h"
#include "import/kernel/replay.h"
#include "import/schedviz/ebpf.h"
#include "import/schedviz/pages.h"
#include "model/cpu-mask.h"

struct archive_import {
	struct importer *importer;
	struct recording *recording;
	struct pages *pages;
	const struct libarchive *library;
	struct archive *archive;
	int input_error;
	bool has_ebpf_trace;
	char buffer[64 * 1024];
	char text[64 * 1024]; /* of a small member */
};

static la_ssize_t feed_archive(struct archive *archive, void *userdata, const void **ret)
{
	struct archive_import *import = userdata;
	ssize_t n =
		decompressor_read(import->importer->input, import->buffer, sizeof(import->buffer));

	import->input_error = (int)MIN(n, 0);
	import->importer->offset += MAX(n, 0);
	*ret = import->buffer;
	return MAX(n, -1);
}

static ssize_t read_member(void *userdata, void *buffer, size_t size)
{
	struct archive_import *import = userdata;
	la_ssize_t n = import->library->archive_read_data(import->archive, buffer, size);

	return n >= 0 ? n : import->input_error ?: ERROR_CUT_OFF;
}

/* Returns its size. */
static size_t read_text(struct archive_import *import)
{
	ssize_t n = read_member(import, import->text, sizeof(import->text) - 1);

	import->text[MAX(n, 0)] = '\0';
	return MAX(n, 0);
}

/* In a list such as 0,4 or 2-3. */
static int32_t position_in_list(const char *list, unsigned cpu)
{
	struct cpu_mask mask;

	return cpu_mask_parse(list, &mask) < 0 ? TOPOLOGY_UNKNOWN : cpu_mask_position(&mask, cpu);
}

static const char *take_numbered(const char *at, const char *prefix, long *ret)
{
	char *end = NULL;

	if (at && strncmp(at, prefix, strlen(prefix)) == 0)
		*ret = strtol(at + strlen(prefix), &end, 10);
	return end && *ret >= 0 && *ret < MAX_CPUS ? end : NULL;
}

static void read_topology_file(struct archive_import *import, const char *path)
{
	long node = 0, cpu = 0;
	const char *name = take_numbered(take_numbered(path, "topology/node", &node), "/cpu", &cpu);
	struct cpu_place *place =
		name && read_text(import) > 0 ? recording_place(import->recording, cpu) : NULL;

	if (!place)
		return;
	place->numa_node = (int32_t)node;
	if (strcmp(name, "/topology/core_id") == 0)
		place->core = (int32_t)strtol(import->text, NULL, 10);
	else if (strcmp(name, "/topology/physical_package_id") == 0)
		place->socket = (int32_t)strtol(import->text, NULL, 10);
	else if (strcmp(name, "/topology/thread_siblings_list") == 0)
		place->thread = position_in_list(import->text, cpu);
}

static void read_statistics(struct archive_import *import, unsigned cpu)
{
	read_text(import);
	for (char *rest = import->text; rest;)
		recording_add_statistic(import->recording, cpu, strsep(&rest, "\n"));
}

static int take_member(struct archive_import *import, const char *path)
{
	long cpu = 0;

	if (strcmp(path, "ebpf_trace") == 0) {
		import->has_ebpf_trace = true;
		return read_ebpf_trace(import->recording, read_member, import);
	}
	if (take_numbered(path, "traces/cpu", &cpu))
		return pages_keep(import->pages, cpu, read_member, import);
	if (take_numbered(path, "stats/cpu", &cpu))
		read_statistics(import, cpu);
	else if (strcmp(path, "formats/header_page") == 0 && import->pages->header_format.size == 0)
		bytes_put(&import->pages->header_format, import->text, read_text(import));
	else if (fnmatch("formats/*/format", path, 0) == 0)
		formats_add(&import->pages->formats, import->text, read_text(import));
	else
		read_topology_file(import, path);
	return 0;
}

static int read_members(struct archive_import *import)
{
	const struct libarchive *library = import->library;
	struct archive_entry *entry;
	int status, r = 0;

	library->archive_read_support_format_tar(import->archive);
	status = library->archive_read_open(import->archive, import, NULL, feed_archive, NULL);
	while (r >= 0 && (status == ARCHIVE_OK || status == ARCHIVE_WARN) &&
	       (status = library->archive_read_next_header(import->archive, &entry)) !=
		       ARCHIVE_EOF &&
	       status >= ARCHIVE_WARN) {
		const char *path = library->archive_entry_pathname(entry) ?: "";

		r = take_member(import, path + (strncmp(path, "./", 2) == 0 ? 2 : 0))
			    ?: import->recording->error;
	}
	return r < 0 || status != ARCHIVE_EOF ? r ?: import->input_error ?: ERROR_CUT_OFF : 0;
}

static int read_archive(struct importer *importer, struct recording *recording)
{
	CLEANUP(pages_done) struct pages pages = {};
	struct archive_import import = {importer, recording, &pages, libarchive_load()};
	int damage, r;

	if (!import.library)
		return ERROR_NO_LIBARCHIVE;
	import.archive = import.library->archive_read_new();
	if (!import.archive)
		return -ENOMEM;
	damage = read_members(&import);
	import.library->archive_read_free(import.archive);
	if (import.has_ebpf_trace || (damage < 0 && (!error_is_damage(damage) || !pages.file)))
		return damage;
	if (!pages.file)
		return refuse(importer->outcome,
			      "is a tar archive with neither ebpf_trace nor traces/cpuN in it, "
			      "which tracectl does not read",
			      NULL);
	r = pages_add_to(&pages, recording);
	importer->offset = damage < 0 ? importer->offset : OFFSET_UNKNOWN;
	return r < 0 && !error_is_damage(r) ? r : damage ?: r;
}

int import_schedviz_archive(struct importer *importer)
{
	return import_recording(importer, read_archive);
}
