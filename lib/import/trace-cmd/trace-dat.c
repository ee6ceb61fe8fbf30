/* SPDX-License-Identifier: MIT */

/* trace-cmd's trace.dat, of any version that libtracecmd reads. */

#include <limits.h>
#include <sys/mman.h>
#include <trace-cmd.h>

#include "import/kernel/helper.h"
#include "import/kernel/replay.h"

#define STATISTICS_HEADING "Buffer: "
#define RELEASE_INTERVAL (4 * MIB)
/* Of a CPU's data, this much may lie before its first event and after its last. */
#define MAX_EMPTY_PAGES 2

/* libtracecmd exports these, and has no other way to tell them, but its header leaves them out. */
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
const char *tracecmd_get_cpustats(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);
int tracecmd_page_size(struct tracecmd_input *handle);
off_t tracecmd_get_cpu_file_size(struct tracecmd_input *handle, int cpu);

/* The library maps all of a CPU's data at once, and what has been read would stay resident. */
static void release_mapped_file(const void *within)
{
	CLEANUP(fclose) FILE *maps = fopen("/proc/self/maps", "re");
	CLEANUP(free) char *line = NULL;
	size_t capacity = 0;

	while (maps && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (start <= (uintptr_t)within && (uintptr_t)within < end &&
		    strncmp(rest, " r--p ", 6) == 0)
			madvise((char *)within - ((uintptr_t)within - start), end - start,
				MADV_DONTNEED);
	}
}

static int send_cpu(struct helper *helper, struct tracecmd_input *handle, int cpu, uint8_t source)
{
	struct tep_handle *tep = tracecmd_get_tep(handle);
	uint64_t size = MAX(tracecmd_get_cpu_file_size(handle, cpu), 0), first = 0, last = 0;
	uint64_t page_size = MAX(tracecmd_page_size(handle), 1);
	struct tep_record *record;

	while ((record = tracecmd_read_data(handle, cpu))) {
		/* A wrong length leads backwards, or out of the page. */
		if (record->offset <= last || record->size < 0 || (uint64_t)record->size > size)
			return ERROR_CORRUPT;
		helper_send_event(helper, tep,
				  &(struct raw_event){
					  record->ts, record->missed_events, record->cpu,
					  tep_find_event_by_record(tep, record) ? record->size : 0,
					  source},
				  record->data);
		if (record->offset / RELEASE_INTERVAL != last / RELEASE_INTERVAL)
			release_mapped_file(record->data);
		first = first ?: record->offset;
		last = record->offset;
		tracecmd_free_record(record);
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

/* trace-cmd calls an instance's clock "local" whatever it is, but the kernel prints ticks with no
 * point. */
static const char *clock_of(struct tracecmd_input *handle, const char *statistics)
{
	const char *name = tracecmd_get_trace_clock(handle) ?: "local",
		   *now = strstr(statistics, "now ts:");

	return strcmp(name, "local") == 0 && now && now[strcspn(now, ".\n")] == '\n' ? "" : name;
}

/* Damage to one CPU's data leaves the others' sound. Instances count from 1. */
static int send_buffer(struct helper *helper, struct tracecmd_input *top, int instance)
{
	struct tracecmd_input *handle =
		instance ? tracecmd_buffer_instance_handle(top, instance - 1) : top;
	CLEANUP(free)
	char *statistics = statistics_of(
		top, instance ? tracecmd_buffer_instance_name(top, instance - 1) : NULL);
	int damage = 0;

	if (!handle || !statistics)
		return ERROR_CORRUPT;
	helper_send_statistics(helper, statistics);
	helper_send_clock(helper, clock_of(handle, statistics));
	for (int cpu = 0; cpu <= MAX_CPUS && tracecmd_get_cpu_file_size(handle, cpu) >= 0; cpu++)
		damage = send_cpu(helper, handle, cpu, instance) ?: damage;
	return damage;
}

static int send_file(struct helper *helper, void *userdata)
{
	int fd = *(int *)userdata, damage = 0;
	struct tracecmd_input *top;

	lseek(fd, 0, SEEK_SET);
	top = tracecmd_open_fd(fd,
			       TRACECMD_FL_LOAD_NO_PLUGINS | TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS);
	if (!top)
		return ERROR_CORRUPT;
	helper_send_layouts(helper, tracecmd_get_tep(top));
	helper_send_uname(helper, tracecmd_get_uname(top) ?: "");
	for (int instance = 0; instance <= tracecmd_buffer_instances(top); instance++)
		damage = send_buffer(helper, top, instance) ?: damage;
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
