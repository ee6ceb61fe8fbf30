/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <inttypes.h>

#include "analysis/contents.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/input/trace-input.h"
#include "client/options/command.h"

#define GAPS_SHOWN 10

static json_object *gaps_to_json(const struct contents *contents)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < MIN(contents->n_gaps, MAX_LISTED_GAPS); i++) {
		const struct gap *gap = &contents->gaps[i];
		json_object *entry = json_object_new_object();

		json_set(entry, "cpu", gap->cpu == ALL_CPUS ? NULL : json_object_new_int(gap->cpu));
		json_set_text(entry, "reason", loss_reason_names[gap->reason]);
		json_set_number(entry, "start_ns", gap->start);
		json_set_number(entry, "end_ns", gap->end);
		json_set_number(entry, "lost", gap->lost);
		json_append(list, entry);
	}
	return list;
}

/* Another program's file does not say what it was meant to hold. */
static bool is_known(const struct contents *contents, uint64_t count)
{
	return count > 0 || (header_categories(contents->header) & CATEGORY_SCHED);
}

static void print_count(const struct contents *contents, uint64_t count, const char *one,
			const char *many, const char *end)
{
	printf("%s %s%s", is_known(contents, count) ? format_count(count).text : "unknown",
	       count == 1 ? one : many, end);
}

static json_object *import_to_json(const struct import_outcome *import)
{
	json_object *object = import->format ? json_object_new_object() : NULL;

	json_set_text(object, "format", import->format);
	json_set_number(object, "markers", import->markers);
	json_set_number(object, "other_events", import->other_events);
	json_set_number(object, "unreadable_lines", import->unreadable);
	json_set_number(object, "overwritten", import->overwritten);
	json_set_number(object, "broken_switches", import->broken_switches);
	json_set_bool(object, "partial_schedule", import->part != PART_WHOLE);
	return object;
}

static void print_as_json(const struct contents *contents, const struct input_report *input)
{
	static const char *const from_header[] = {"format_version", "host", "boot_id", "kernel",
						  "metadata"};
	CLEANUP(json_object_put) json_object *info = json_object_new_object();

	json_set_bool(info, "complete", input->complete);
	json_set_number(info, "files", input->files);
	json_set_number(info, "size", input->bytes);
	json_set_text(info, "compression", input->compression);
	json_set_text(info, "start",
		      contents->wall_start ? format_rfc3339(contents->wall_start).text : NULL);
	json_set_number(info, "start_ns", contents->start);
	json_set_number(info, "end_ns", contents->end);
	json_set_number(info, "duration_ns", contents->duration);
	event_counts_to_json(&contents->counts, info);
	if (!is_known(contents, contents->counts.of[COUNTS_WAKEUPS]))
		json_set(info, "wakeups", NULL);
	if (!is_known(contents, contents->counts.of[COUNTS_MIGRATIONS]))
		json_set(info, "migrations", NULL);
	if (input->import.lost_is_unknown)
		json_set(info, "lost", NULL);
	json_set(info, "import", import_to_json(&input->import));
	json_set_number(info, "threads", contents->threads);
	json_set(info, "lost_by_cpu", losses_to_json(contents->lost_on_cpu));
	json_set_number(info, "gap_count", contents->n_gaps);
	json_set(info, "gaps", gaps_to_json(contents));
	for (size_t i = 0; i < ELEMENTS(from_header); i++)
		json_set(info, from_header[i],
			 json_object_get(json_object_object_get(contents->header, from_header[i])));
	json_set(info, "topology",
		 contents->topology ? topology_to_json(contents->topology) : NULL);
	print_json(info);
}

static void print_list(const char *label, const json_object *list)
{
	for (size_t i = 0; i < json_length(list); i++) {
		if (i == 0)
			print_label(label);
		print_escaped(stdout, json_text_at(list, i));
		fputs(i + 1 < json_length(list) ? ", " : "\n", stdout);
	}
}

static void print_metadata(const json_object *header)
{
	const json_object *metadata = json_get(header, "metadata", json_type_object);
	json_object *properties = json_get(metadata, "properties", json_type_object);

	print_field("Name", json_get_text(metadata, "name"));
	print_field("Description", json_get_text(metadata, "description"));
	print_field("Creator", json_get_text(metadata, "creator"));
	print_list("Owners", json_get(metadata, "owners", json_type_array));
	print_list("Tags", json_get(metadata, "tags", json_type_array));
	if (properties) {
		json_object_object_foreach(properties, key, value) {
			print_label("Property");
			print_escaped(stdout, key);
			putchar('=');
			print_escaped(stdout, json_object_get_string(value) ?: "");
			putchar('\n');
		}
	}
	print_field("Recorder", json_get_text(metadata, "recorder"));
	print_list("Recorded", json_get(metadata, "events", json_type_array));
	print_field("Host", json_get_text(header, "host"));
	print_field("Kernel", json_get_text(header, "kernel"));
	print_field("Boot id", json_get_text(header, "boot_id"));
}

static void print_gaps(const struct contents *contents)
{
	for (size_t i = 0; i < MIN(contents->n_gaps, GAPS_SHOWN); i++) {
		const struct gap *gap = &contents->gaps[i];

		print_label(i == 0 ? "Gaps" : "");
		if (gap->end > gap->start)
			printf("%s from", format_duration(gap->end - gap->start).text);
		else
			fputs("at", stdout);
		printf(" +%s", format_duration(gap->start - MIN(contents->start, gap->start)).text);
		if (gap->cpu != ALL_CPUS)
			printf(" on CPU %u", gap->cpu);
		if (gap->lost > 0)
			printf(": %s lost", format_count(gap->lost).text);
		printf(" (%s)\n", loss_reason_names[gap->reason]);
	}
	if (contents->n_gaps > GAPS_SHOWN) {
		print_label("");
		printf("and %s more\n", format_count(contents->n_gaps - GAPS_SHOWN).text);
	}
}

static void print_id(int width, int32_t id)
{
	if (id == TOPOLOGY_UNKNOWN)
		printf("%*s", width, "?");
	else
		printf("%*" PRId32, width, id);
}

static void print_cpu_type(const struct topology *topology)
{
	print_label("CPU type");
	print_escaped(stdout, topology->architecture);
	putchar(' ');
	print_escaped(stdout, topology->vendor);
	fputs(", family ", stdout);
	print_id(0, topology->family);
	fputs(", model ", stdout);
	print_id(0, topology->model);
	fputs(", stepping ", stdout);
	print_id(0, topology->stepping);
	putchar('\n');
}

static void print_topology(const struct topology *topology)
{
	print_field("Processor", topology->model_name);
	if (*topology->architecture)
		print_cpu_type(topology);
	printf("\n%8s%8s%8s%8s%8s%8s%8s\n", "CPU", "SOCKET", "NODE", "DIE", "CORE", "THREAD",
	       "LLC");
	for (size_t i = 0; i < topology->n_cpus; i++) {
		const struct cpu_place *at = &topology->cpus[i];
		const int32_t ids[] = {at->cpu,  at->socket, at->numa_node, at->die,
				       at->core, at->thread, at->llc};

		for (size_t column = 0; column < ELEMENTS(ids); column++)
			print_id(8, ids[column]);
		putchar('\n');
	}
}

static void print_info(const struct contents *contents, const struct input_report *input)
{
	const struct event_counts *counts = &contents->counts;

	print_field("Start",
		    contents->wall_start ? format_local_time(contents->wall_start).text : NULL);
	print_field("Format", input->import.format);
	print_field("Duration", format_duration(contents->duration).text);
	print_label("Events");
	print_count(contents, counts->of[COUNTS_SWITCHES], "switch", "switches", ", ");
	print_count(contents, counts->of[COUNTS_WAKEUPS], "wakeup", "wakeups", ", ");
	print_count(contents, counts->of[COUNTS_MIGRATIONS], "migration", "migrations", "\n");
	if (counts->of[COUNTS_APP_EVENTS] + counts->app_lost > 0) {
		print_label("Programs");
		printf("%s, %s lost\n", format_counted(counts->of[COUNTS_APP_EVENTS], "event").text,
		       format_count(counts->app_lost).text);
	}
	print_field("Threads", format_count(contents->threads).text);
	print_label("Lost");
	printf("%s%s\n", input->import.lost_is_unknown ? "more than " : "",
	       format_count(counts->lost).text);
	print_gaps(contents);
	print_field("Complete", input->complete ? "yes" : "no");
	print_field("Files", input->files > 1 ? format_count(input->files).text : NULL);
	print_label("Size");
	printf("%s, compression: %s\n\n", format_size(input->bytes).text, input->compression);

	print_metadata(contents->header);
	if (contents->topology)
		print_topology(contents->topology);
	else
		print_field("Topology", "unknown");
}

static int add(void *userdata, const struct event *events, size_t count)
{
	return contents_add(userdata, events, count) < 0 ? log_no_memory() : 0;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {CLOCK_RATE_OPTION, COMMON_OPTIONS};
	CLEANUP(contents_free) struct contents *contents = NULL;
	struct input_report input;

	if (next_option(invocation, ":h", options) < 0 || expect_arguments(invocation, 1) < 0)
		return EXIT_USAGE;
	contents = contents_new();
	if (!contents) {
		log_no_memory();
		return EXIT_FAILURE;
	}
	if (read_traces(invocation->argv[optind], add, contents,
			(struct read_options){.clock_rate = invocation->clock_rate}, &input) < 0)
		return EXIT_FAILURE;
	if (input.import.format)
		contents->counts.of[COUNTS_WAKEUPS] = input.import.wakeups;
	if (invocation->json)
		print_as_json(contents, &input);
	else
		print_info(contents, &input);
	return input.corrupt ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "Summarize a trace: counts, loss, metadata and topology",
	.arguments = "[OPTION...] FILE",
	.help = "FILE may be compressed, a directory of rotating files, or - for standard "
		"input.\n\n" CLOCK_RATE_HELP,
	.run = run,
};
