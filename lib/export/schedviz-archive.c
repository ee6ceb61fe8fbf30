/* SPDX-License-Identifier: MIT */

/* The archive that SchedViz takes as an upload, as its eBPF collector would have made it. */

#include <inttypes.h>
#include <sys/stat.h>

#include "base/compressor.h"
#include "base/libarchive.h"
#include "export/export.h"
#include "model/kernel-state.h"

#define PATH_SIZE 128

struct named {
	uint32_t tid;
	int16_t priority;
	bool is_named;
};

struct archive_export {
	const struct libarchive *library;
	struct compressor *compressor;
	struct archive *archive;
	int error;
	FILE *trace; /* its size comes before it */
	struct topology *topology;
	struct id_table named;
	uint64_t start, time;
};

/* A P line holds for those after it. */
static void name_task(struct archive_export *export, const struct sched_state *state, uint32_t tid,
		      int16_t priority)
{
	struct named *named = tid ? id_table_ensure(&export->named, tid) : NULL;

	if (!named || (named->is_named && named->priority == priority))
		return;
	*named = (struct named){tid, priority, true};
	fprintf(export->trace, "P:%" PRIx64 ":%x:%x:", export->time - export->start, tid,
		MAX(priority, 0));
	for (const char *at = export_thread_name(state, tid, 0); *at; at++)
		putc_unlocked((uint8_t)*at < ' ' ? '_' : *at, export->trace);
	putc_unlocked('\n', export->trace);
}

static void put_scheduling(struct archive_export *export, const struct event *event,
			   const struct sched_state *state)
{
	uint64_t time;

	/* SchedViz does not keep the order of events that have the same time. */
	export->time = MAX(event->time, export->time + 1);
	time = export->time - export->start;
	if (event->kind == EVENT_SWITCH) {
		name_task(export, state, event->change.prev, event->change.prev_priority);
		name_task(export, state, event->change.next, event->change.next_priority);
		fprintf(export->trace, "S:%" PRIx64 ":%x:%x:%x:%x\n", time, event->cpu,
			event->change.prev, kernel_state_number(event->change.prev_state),
			event->change.next);
	} else if (event->kind == EVENT_WAKEUP) {
		name_task(export, state, event->wakeup.tid, event->wakeup.priority);
		fprintf(export->trace, "W:%" PRIx64 ":%x:%x:%x\n", time,
			export_cpu(state, event->wakeup.waker, event->cpu), event->cpu,
			event->wakeup.tid);
	} else {
		name_task(export, state, event->migration.tid, event->migration.priority);
		fprintf(export->trace, "M:%" PRIx64 ":%x:%x:%x:%x\n", time, event->cpu,
			event->migration.from, event->cpu, event->migration.tid);
	}
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	const struct sched_state *state = context->state;
	struct archive_export *export = self;
	struct named *named;

	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
		put_scheduling(export, event, state);
		break;
	case EVENT_THREAD:
		named = id_table_find(&export->named, event->thread->id.tid);
		if (named)
			named->is_named = false;
		break;
	case EVENT_FILE_BEGIN:
		export->start = event->time;
		export->time = event->time - 1;
		fprintf(export->trace, "ST:0:%" PRIx64 "\n", event->time);
		break;
	case EVENT_TOPOLOGY:
		return topology_accumulate(&export->topology, event->topology);
	case EVENT_INTERRUPT:
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_APP:
	case EVENT_THREAD_GONE:
	case EVENT_LOSS:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_FILE_END:
	case EVENT_GAP:
	case EVENT_GAP_END:
		return EVENT_LEFT_OUT;
	}
	return ferror(export->trace) ? -errno : 0;
}

static la_ssize_t write_archive(struct archive *archive, void *userdata, const void *data,
				size_t size)
{
	struct archive_export *export = userdata;

	export->error = export->error ?: compressor_write(export->compressor, data, size);
	return export->error < 0 ? -1 : (la_ssize_t)size;
}

static int write_member(void *userdata, const void *data, size_t size)
{
	struct archive_export *export = userdata;

	if (export->library->archive_write_data(export->archive, data, size) < 0)
		export->error = export->error ?: -EIO;
	return export->error;
}

static void begin_member(struct archive_export *export, const char *path, mode_t mode, off_t size)
{
	const struct libarchive *library = export->library;
	struct archive_entry *entry = library->archive_entry_new();

	if (!entry) {
		export->error = export->error ?: -ENOMEM;
		return;
	}
	library->archive_entry_set_pathname(entry, path);
	library->archive_entry_set_mode(entry, mode);
	library->archive_entry_set_size(entry, size);
	if (library->archive_write_header(export->archive, entry) != ARCHIVE_OK)
		export->error = export->error ?: -EIO;
	library->archive_entry_free(entry);
}

static void add_file(struct archive_export *export, const char *directory, const char *name,
		     const char *text)
{
	char path[2 * PATH_SIZE];

	snprintf(path, sizeof(path), "%s%s", directory, name);
	begin_member(export, path, S_IFREG | 0644, (off_t)strlen(text));
	write_member(export, text, strlen(text));
}

static void add_number(struct archive_export *export, const char *directory, const char *name,
		       int32_t number)
{
	char text[16];

	snprintf(text, sizeof(text), "%d\n", number);
	add_file(export, directory, name, text);
}

/* Each directory comes before what is in it, and may come again. */
static void add_cpu(struct archive_export *export, const struct cpu_place *place, bool with_node)
{
	char path[PATH_SIZE], siblings[PATH_SIZE] = "", *end = path;

	end += sprintf(end, "topology/node%d/", MAX(place->numa_node, 0));
	if (with_node)
		begin_member(export, path, S_IFDIR | 0755, 0);
	end += sprintf(end, "cpu%d/", place->cpu);
	begin_member(export, path, S_IFDIR | 0755, 0);
	sprintf(end, "topology/");
	begin_member(export, path, S_IFDIR | 0755, 0);

	end = siblings;
	for (size_t i = 0; i < export->topology->n_cpus && end < siblings + sizeof(siblings) - 16;
	     i++)
		if (cpus_share_core(place, &export->topology->cpus[i]))
			end += sprintf(end, "%d,", export->topology->cpus[i].cpu);
	end[-1] = '\n';
	add_number(export, path, "core_id", place->core);
	add_number(export, path, "physical_package_id", place->socket);
	add_file(export, path, "thread_siblings_list", siblings);
}

static void add_topology(struct archive_export *export)
{
	const struct cpu_place *cpus = export->topology->cpus;

	begin_member(export, "topology/", S_IFDIR | 0755, 0);
	for (size_t i = 0; i < export->topology->n_cpus; i++) {
		size_t first = 0;

		while (cpus[first].numa_node != cpus[i].numa_node)
			first++;
		add_cpu(export, &cpus[i], first == i);
	}
}

static int finish(void *self)
{
	struct archive_export *export = self;
	const struct libarchive *library = export->library;
	int r;

	export->archive = library->archive_write_new();
	if (!export->archive ||
	    library->archive_write_set_format_gnutar(export->archive) != ARCHIVE_OK ||
	    library->archive_write_open(export->archive, export, NULL, write_archive, NULL) !=
		    ARCHIVE_OK)
		return -ENOMEM;
	add_file(export, "", "metadata.textproto",
		 "trace_type: EBPF\nrecorder: \"" PACKAGE_NAME "\"\n");
	if (export->topology)
		add_topology(export);
	begin_member(export, "ebpf_trace", S_IFREG | 0644, ftello(export->trace));
	r = copy_temporary_file(export->trace, write_member, export);
	library->archive_write_close(export->archive);
	return r ?: export->error ?: compressor_finish(export->compressor);
}

static void done(void *self)
{
	struct archive_export *export = self;

	/* Freeing it may write. */
	export->error = -ECANCELED;
	if (export->archive)
		export->library->archive_write_free(export->archive);
	if (export->trace)
		fclose(export->trace);
	compressor_free(export->compressor);
	topology_unref(export->topology);
	id_table_clear(&export->named);
}

static int init(void *self, const struct file_target *target)
{
	struct archive_export *export = self;

	export->named = ID_TABLE(struct named);
	export->library = libarchive_load();
	export->trace = temporary_file();
	if (!export->trace || !export->library)
		return export->trace ? ERROR_NO_LIBARCHIVE : -errno;
	return compressor_new(target->plain_archive ? COMPRESSION_NONE : COMPRESSION_GZIP,
			      target->write, target->userdata, &export->compressor);
}

const struct file_format schedviz_archive_format = {
	.name = "schedviz",
	.extensions = {".tar", ".tgz"},
	.needs_switches = true,
	.size = sizeof(struct archive_export),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
