/* SPDX-License-Identifier: MIT */

/* trace-cmd's trace.dat, of any version that libtracecmd reads. */

#include <limits.h>
#include <trace-cmd.h>

#include "import/kernel/helper.h"
#include "import/kernel/replay.h"

#define STATISTICS_HEADING "Buffer: "
#define MAX_READ_PER_OPEN (32 * MIB)
/* Of a CPU's data, this much may lie before its first event and after its last. */
#define MAX_EMPTY_PAGES 2

/* libtracecmd exports these, and has no other way to tell them, but its header leaves them out. */
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
const char *tracecmd_get_cpustats(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);
int tracecmd_page_size(struct tracecmd_input *handle);
off_t tracecmd_get_cpu_file_size(struct tracecmd_input *handle, int cpu);

struct reader {
	struct helper *helper;
	int fd;
	int instance; /* counting from 1, or 0 for the top buffer */
	struct tracecmd_input *top, *buffer;
	uint64_t read_since_open;
};

/* The library keeps all that it has mapped or unpacked until the file is closed. */
static bool reopen(struct reader *reader)
{
	if (reader->buffer && reader->buffer != reader->top)
		tracecmd_close(reader->buffer);
	if (!reader->top || (reader->instance == 0 && reader->read_since_open > 0)) {
		tracecmd_close(reader->top);
		lseek(reader->fd, 0, SEEK_SET);
		reader->top = tracecmd_open_fd(dup(reader->fd),
					       TRACECMD_FL_LOAD_NO_PLUGINS |
						       TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS);
	}
	reader->read_since_open = 0;
	reader->buffer =
		reader->top && reader->instance
			? tracecmd_buffer_instance_handle(reader->top, reader->instance - 1)
			: reader->top;
	return reader->buffer;
}

/* Returns whether the next record to be read is the one after that offset. */
static bool resume(struct reader *reader, uint64_t offset)
{
	struct tep_record *record =
		reopen(reader) ? tracecmd_read_at(reader->buffer, offset, NULL) : NULL;
	bool is_there = record && record->offset == offset;

	tracecmd_free_record(record);
	return is_there;
}

static int send_cpu(struct reader *reader, int cpu)
{
	uint64_t size = tracecmd_get_cpu_file_size(reader->buffer, cpu), first = 0, last = 0;
	uint64_t page_size = MAX(tracecmd_page_size(reader->buffer), 1);
	struct tep_record *record;

	while ((record = tracecmd_read_data(reader->buffer, cpu))) {
		struct tep_handle *tep = tracecmd_get_tep(reader->buffer);

		/* A wrong length leads backwards, or out of the page. */
		if (record->offset <= last || (uint64_t)record->size > page_size)
			return ERROR_CORRUPT;
		helper_send_event(reader->helper, tep,
				  &(struct raw_event){
					  record->ts, record->missed_events, record->cpu,
					  tep_find_event_by_record(tep, record) ? record->size : 0,
					  reader->instance},
				  record->data);
		reader->read_since_open += record->offset - (last ?: record->offset);
		first = first ?: record->offset;
		last = record->offset;
		tracecmd_free_record(record);
		if (reader->read_since_open >= MAX_READ_PER_OPEN && !resume(reader, last))
			return ERROR_CORRUPT;
	}
	/* The library stops at a page that it cannot read, just as it does at the end. */
	return size > last - first + MAX_EMPTY_PAGES * page_size ? ERROR_CORRUPT : 0;
}

/* The top buffer's come first, and each instance's after its name. The caller frees the result. */
static char *statistics_of(struct tracecmd_input *top, const char *instance)
{
	const char *start = tracecmd_get_cpustats(top) ?: "";
	char heading[NAME_MAX + sizeof(STATISTICS_HEADING "\n")];

	if (instance) {
		snprintf(heading, sizeof(heading), STATISTICS_HEADING "%s\n", instance);
		start = strstr(start, heading) ? strstr(start, heading) + strlen(heading) : "";
	}
	return strndup(start, (strstr(start, STATISTICS_HEADING) ?: strchr(start, '\0')) - start);
}

/*
 * trace-cmd calls an instance's clock "local" whatever it is, but the kernel prints ticks with no
 * point.
 */
static const char *clock_of(struct tracecmd_input *handle, const char *statistics)
{
	const char *name = tracecmd_get_trace_clock(handle) ?: "local",
		   *now = strstr(statistics, "now ts:");

	return strcmp(name, "local") == 0 && now && now[strcspn(now, ".\n")] == '\n' ? "" : name;
}

/* Damage to one CPU's data leaves the others' sound. */
static int send_buffer(struct reader *reader)
{
	CLEANUP(free)
	char *statistics = statistics_of(
		reader->top,
		reader->instance ? tracecmd_buffer_instance_name(reader->top, reader->instance - 1)
				 : NULL);
	int damage = 0;

	if (!statistics || !reopen(reader))
		return ERROR_CORRUPT;
	helper_send_statistics(reader->helper, statistics);
	helper_send_clock(reader->helper, clock_of(reader->buffer, statistics));
	for (int cpu = 0; cpu <= MAX_CPUS && reader->buffer &&
			  tracecmd_get_cpu_file_size(reader->buffer, cpu) >= 0;
	     cpu++)
		damage = send_cpu(reader, cpu) ?: damage;
	return damage;
}

static int send_file(struct helper *helper, void *userdata)
{
	struct reader reader = {helper, *(int *)userdata};
	int damage = 0;

	if (!reopen(&reader))
		return ERROR_CORRUPT;
	helper_send_layouts(helper, tracecmd_get_tep(reader.top));
	helper_send_uname(helper, tracecmd_get_uname(reader.top) ?: "");
	for (; reader.top && reader.instance <= tracecmd_buffer_instances(reader.top);
	     reader.instance++)
		damage = send_buffer(&reader) ?: damage;
	return damage;
}

static int read_trace_dat(struct importer *importer, struct recording *recording)
{
	int fd = -1;
	struct helper_job job = {send_file, &fd};
	int damage = importer_seekable(importer, &fd, &job.input_size), r;

	if (damage < 0 && !error_is_damage(damage))
		return damage;
	r = helper_run(&job, recording, NULL);
	importer->offset = damage < 0 ? job.input_size : OFFSET_UNKNOWN;
	if (error_is_damage(r) && recording->start > recording->end)
		return refuse(importer->outcome, "is a trace.dat file that is cut off or corrupt",
			      "'trace-cmd dump -v -i FILE' may say where.");
	return r < 0 && !error_is_damage(r) ? r : damage ?: r;
}

int import_trace_dat(struct importer *importer)
{
	return import_recording(importer, read_trace_dat);
}
