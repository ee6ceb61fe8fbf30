/* SPDX-License-Identifier: MIT */

/* The archives that SchedViz's eBPF collector makes. */

#include <errno.h>

#include "base/libarchive.h"
#include "base/limits.h"
#include "import/importer.h"
#include "import/lines.h"
#include "import/sorter.h"
#include "model/cpu-mask.h"
#include "model/kernel-state.h"

#define MAX_FIELDS 5
#define NAME_SIZE 64

/* A line of the trace: its letter, and the numbers after the time. */
struct item {
	char letter;
	uint64_t fields[MAX_FIELDS];
	char name[NAME_SIZE];
};

struct archive_import {
	struct importer *importer;
	const struct libarchive *library;
	struct archive *archive;
	int input_error;
	bool has_trace;
	uint64_t start;
	struct sorter *sorter;     /* since the topology may come last, and CPUs take turns */
	struct topology *topology; /* by CPU number until the end; cpu is -1 for those not seen */
	char buffer[64 * 1024];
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

/* Returns what follows that many hexadecimal numbers, each after a colon, or NULL. */
static const char *parse_fields(const char *at, size_t count, uint64_t *ret)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		if (*at != ':')
			return NULL;
		ret[i] = strtoull(at + 1, &end, 16);
		if (end == at + 1)
			return NULL;
		at = end;
	}
	return at;
}

static int check_ranges(const struct item *item)
{
	const uint64_t *field = item->fields + 1;
	uint64_t cpu = 0, tid = field[0];

	if (item->letter == 'S') {
		cpu = field[0];
		tid = MAX(field[1], field[3]);
	} else if (item->letter == 'W') {
		cpu = MAX(field[0], field[1]);
		tid = field[2];
	} else if (item->letter == 'M') {
		cpu = MAX(field[1], field[2]);
		tid = field[3];
	}
	return cpu >= MAX_CPUS ? ERROR_CPU_NUMBER : tid > MAX_TID ? ERROR_CORRUPT : 0;
}

static int take_line(struct archive_import *import, struct lines *lines, const struct line *line)
{
	struct import_outcome *outcome = import->importer->outcome;
	struct item item = {line->text[0]};
	const char *rest;
	int r;

	if (strncmp(line->text, "ST:", 3) == 0 && parse_fields(line->text + 2, 2, item.fields)) {
		import->start = item.fields[1];
		return 0;
	}
	if (line->size < 2 || line->text[1] != ':' || !strchr("PSWM", item.letter))
		return 0;
	rest = parse_fields(line->text + 1,
			    item.letter == 'P'   ? 3
			    : item.letter == 'W' ? 4
						 : 5,
			    item.fields);
	r = rest && *rest == (item.letter == 'P' ? ':' : '\0') ? check_ranges(&item)
							       : ERROR_CORRUPT;
	if (r == ERROR_CPU_NUMBER)
		return r;
	if (r < 0) {
		if (line->is_whole)
			note_unreadable(outcome, line->number, line->text);
		outcome->cut_off = !line->is_whole;
		return 0;
	}
	snprintf(item.name, sizeof(item.name), "%s", rest + (*rest == ':'));
	lines_note_event(lines);
	outcome->wakeups += item.letter == 'W';
	return sorter_add(import->sorter, (struct sort_key){item.fields[0]}, &item,
			  offsetof(struct item, name) + strlen(item.name) + 1, NULL, 0);
}

static int read_trace(struct archive_import *import)
{
	CLEANUP(lines_free) struct lines *lines = NULL;
	int r = lines_new(read_member, import, NULL, 0, &lines);
	struct line line;

	import->has_trace = true;
	while (r >= 0 && (r = lines_next(lines, &line)) > 0)
		r = take_line(import, lines, &line);
	return r;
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
	const int32_t unknown = TOPOLOGY_UNKNOWN;
	long node = 0, cpu = 0;
	const char *name = take_numbered(take_numbered(path, "topology/node", &node), "/cpu", &cpu);
	struct cpu_place *place = &import->topology->cpus[name ? cpu : 0];
	char text[256] = "";

	if (!name || read_member(import, text, sizeof(text) - 1) <= 0)
		return;
	if (place->cpu != cpu)
		*place = (struct cpu_place){(int32_t)cpu, unknown, (int32_t)node, unknown,
					    unknown,      unknown, unknown};
	if (strcmp(name, "/topology/core_id") == 0)
		place->core = (int32_t)strtol(text, NULL, 10);
	else if (strcmp(name, "/topology/physical_package_id") == 0)
		place->socket = (int32_t)strtol(text, NULL, 10);
	else if (strcmp(name, "/topology/thread_siblings_list") == 0)
		place->thread = position_in_list(text, cpu);
}

static int read_members(struct archive_import *import)
{
	struct import_outcome *outcome = import->importer->outcome;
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

		path += strncmp(path, "./", 2) == 0 ? 2 : 0;
		if (strcmp(path, "ebpf_trace") == 0)
			r = read_trace(import);
		else if (strcmp(path, "formats/header_page") == 0)
			outcome->refused = "a SchedViz archive of raw ftrace pages";
		else
			read_topology_file(import, path);
	}
	if (r < 0 || status != ARCHIVE_EOF)
		return r ?: import->input_error ?: ERROR_CUT_OFF;
	return import->has_trace ? 0 : ERROR_NOT_A_TRACE;
}

static void give_topology(struct archive_import *import)
{
	struct topology *topology = import->topology;

	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (topology->cpus[cpu].cpu >= 0)
			topology->cpus[topology->n_cpus++] = topology->cpus[cpu];
	if (topology->n_cpus > 0)
		rebuilder_add(import->importer->rebuilder,
			      (struct event){.kind = EVENT_TOPOLOGY, .topology = topology});
}

static void replay(struct archive_import *import, uint64_t time, const struct item *item)
{
	struct rebuilder *rebuilder = import->importer->rebuilder;
	const uint64_t *field = item->fields + 1;
	bool is_first = !rebuilder_began(rebuilder);
	struct task task, next;

	if (item->letter == 'P') {
		rebuilder_name(rebuilder, &(struct task){field[0], 0, fxt_text(item->name),
							 .priority = (int16_t)field[1]});
		return;
	}
	rebuilder_advance(rebuilder, import->start + time);
	if (is_first)
		give_topology(import);
	task = rebuilder_task(rebuilder, field[item->letter == 'S'   ? 1
					       : item->letter == 'W' ? 2
								     : 3]);
	if (item->letter == 'S') {
		next = rebuilder_task(rebuilder, field[3]);
		/* BPF is too new for 64 to mean dead. */
		rebuilder_switch(rebuilder, field[0], &task,
				 kernel_state_from_number(field[2], &(struct fxt_string){"/", 1}),
				 &next);
	} else if (item->letter == 'W') {
		rebuilder_wakeup(rebuilder, field[1], &task, WAKER_UNKNOWN, NULL, false);
	} else {
		rebuilder_migration(rebuilder, &task, field[1], field[2]);
	}
}

int import_schedviz(struct importer *importer)
{
	CLEANUP(topology_unref) struct topology *topology = topology_new(MAX_CPUS);
	CLEANUP(sorter_free) struct sorter *sorter = sorter_new(SORTER_MEMORY);
	struct archive_import import = {importer, libarchive_load(), .sorter = sorter,
					.topology = topology};
	int damage, r = 0;
	uint64_t time;
	void *item;

	if (!import.library)
		return ERROR_NO_LIBARCHIVE;
	if (!topology || !sorter || !(import.archive = import.library->archive_read_new()))
		return -ENOMEM;
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		topology->cpus[cpu].cpu = -1;
	damage = read_members(&import);
	import.library->archive_read_free(import.archive);
	if (damage < 0 && damage != ERROR_NOT_A_TRACE && damage != ERROR_CUT_OFF &&
	    damage != ERROR_CORRUPT)
		return damage;
	if (damage == ERROR_NOT_A_TRACE && !importer->outcome->refused)
		importer->outcome->refused = "a tar archive with no ebpf_trace in it";
	while (!rebuilder_has_stopped(importer->rebuilder) &&
	       (r = sorter_next(sorter, &time, &item)) > 0)
		replay(&import, time, item);
	return MIN(r, 0) ?: damage;
}
