/* SPDX-License-Identifier: MIT */

#include "import/text/asides.h"

#include "import/kernel/tracepoints.h"
#include "import/text/scan.h"

#define PRINT_WITH_PERF \
	"Give tracectl the perf.data file, or print it with '" PERF_SCRIPT \
	" -F comm,tid,cpu,time,event,trace'."

#define PRINT_PLAINLY \
	"Print it with 'trace-cmd report -t'; or in tracefs, turn on the option context-info and " \
	"turn off verbose, raw, hex and bin."

/* Whether the text begins with the name of one, as a line of events would have it. */
static bool starts_with_event_name(const char *name)
{
	size_t size = strcspn(name, ":/ ,"), word_size = strcspn(name, " ");
	enum record_type type = tracepoint_type((struct fxt_string){name, size});

	return type >= RECORD_SWITCH && type <= RECORD_MIGRATION && name[word_size - 1] == ':';
}

static const char *find_event_name(const char *line)
{
	for (const char *at = line; (at = strstr(at, "sched_")); at++)
		if (starts_with_event_name(at))
			return at;
	return strstr(line, "PERF_RECORD_SWITCH");
}

static const char *find_unnamed_payload(const char *line)
{
	const char *compact = strstr(line, " ==> ") ?: strstr(line, "] CPU:");

	return strstr(line, ": prev_comm=") || strstr(line, "  prev_comm=") ||
			       starts_with(line, "prev_comm=")
		       ? strstr(line, "prev_comm=")
	       : compact && strstr(line, " [") ? compact
					       : strstr(line, " target_cpu=");
}

bool names_scheduler_event(const char *line)
{
	return find_event_name(line);
}

bool holds_scheduler_event(const char *line)
{
	return find_event_name(line) || find_unnamed_payload(line);
}

/* "CPU:2 [LOST 9 EVENTS]" or "CPU:2 [9 EVENTS DROPPED]". Either may lack its count. */
static bool take_loss(struct recording *recording, const char *line)
{
	for (const char *at = line; (at = take_through(at, "CPU:"));) {
		uint64_t count;
		uint16_t cpu;
		const char *rest =
			take_text(skip_spaces(take_cpu(skip_spaces(at), &cpu)), LITERAL("["));

		rest = take_text(rest, LITERAL("LOST ")) ?: rest;
		rest = take_text(take_number(rest, UINT64_MAX, &count), LITERAL(" ")) ?: rest;
		if (take_text(rest, LITERAL("EVENTS"))) {
			recording_add_loss(recording, cpu, count);
			return true;
		}
	}
	return false;
}

/* As perf sched says it: "lost 9 events on cpu 2". */
static bool take_worded_loss(struct recording *recording, const char *line)
{
	uint64_t count;
	uint16_t cpu;

	if (!take_cpu(take_text(take_number(take_through(line, "lost "), UINT64_MAX, &count),
				LITERAL(" events on cpu ")),
		      &cpu))
		return false;
	recording_add_loss(recording, cpu, count);
	return true;
}

/* perf's "Processed 900 events and lost 4 chunks!", or its record with no CPU to it. */
static bool take_unplaced_loss(struct recording *recording, const char *line)
{
	bool is_loss = take_through(take_through(line, "Processed "), " and lost ") ||
		       strstr(line, "PERF_RECORD_LOST");

	/* trace-cmd record says this as it ends. */
	if (starts_with(line, "CPU") && strstr(line, " events lost")) {
		recording->outcome->has_unplaced_loss = true;
		return true;
	}

	if (is_loss) {
		recording->outcome->has_unplaced_loss = true;
		recording->outcome->advice =
			"Give tracectl the perf.data file, or print it with '" PERF_SCRIPT "'.";
	}
	return is_loss;
}

/* A console has dropped them, grep has left them out, or another trace has been appended. */
void look_for_cut(struct recording *recording, const char *line)
{
	if (strstr(line, " printk messages dropped") || strcmp(line, "--") == 0 ||
	    starts_with(line, "# tracer: "))
		recording_add_loss_on_all(recording);
}

/* After overwriting, ftrace marks where each CPU's events begin. */
static bool take_buffer_start(struct recording *recording, const char *line)
{
	uint16_t cpu;

	if (!take_text(take_cpu(take_through(line, "##### CPU "), &cpu),
		       LITERAL(" buffer started")))
		return false;
	recording_add_hole(recording, cpu);
	return true;
}

/* trace-cmd report --stat prints these above the events. */
static bool take_statistic(struct asides *asides, struct recording *recording, const char *line)
{
	uint16_t cpu;

	if (!take_cpu(take_text(line, LITERAL("CPU: ")), &cpu))
		return recording_add_statistic(recording, asides->statistics_cpu, line);
	asides->statistics_cpu = cpu;
	return true;
}

static bool take_header(struct asides *asides, struct recording *recording, const char *line)
{
	const char *counts = take_through(line, "# entries-in-buffer/entries-written: ")
				     ?: take_through(take_through(line, "# latency: "), ", #");
	const char *tracer = take_through(line, "# tracer: ");
	const char *cpus = take_through(counts, "#P:") ?: take_text(line, LITERAL("cpus="));
	uint64_t kept, written;
	uint16_t n_cpus;

	if (take_number(take_text(take_number(counts, UINT64_MAX, &kept), LITERAL("/")), UINT64_MAX,
			&written) &&
	    written > kept) {
		recording->outcome->overwritten += written - kept;
		recording->starts_ragged = true;
	}
	/* Perfetto's converter writes these very numbers, and four CPUs, for any trace. */
	if (take_cpu(cpus, &n_cpus) && !take_text(counts, LITERAL("30624/30624")))
		recording->n_cpus = n_cpus;
	if (strcmp(line, INTERRUPTS_COMMENT) == 0)
		recording->outcome->categories |= CATEGORY_IRQ;
	asides->has_header |= starts_with(line, "# tracer:");
	asides->is_function_graph |= tracer && starts_with(tracer, "function_graph");
	return counts || tracer || cpus;
}

bool asides_take(struct asides *asides, struct recording *recording, const char *line)
{
	const char *start = skip_spaces(line);

	if (!*start)
		return true;
	look_for_cut(recording, start);
	if (strstr(start, " task name ") && !recording->outcome->refusal)
		refuse(recording->outcome,
		       "is a table from 'perf sched timehist', which has no wakeups or states",
		       "Give tracectl the perf.data file.");
	if (!names_scheduler_event(start) && take_loss(recording, start))
		return true;
	if (holds_scheduler_event(start))
		return false;
	if (take_worded_loss(recording, start) || take_unplaced_loss(recording, start) ||
	    take_buffer_start(recording, start) || take_statistic(asides, recording, start) ||
	    take_header(asides, recording, start))
		return true;
	/* Stacks begin so in ftrace, and with a tab in perf. */
	return *start == '#' || strcmp(start, "--") == 0 || starts_with(start, "** ") ||
	       starts_with(start, "=>") || *line == '\t' || starts_with(start, "version = ") ||
	       strstr(start, "PERF_RECORD_") ||
	       (starts_with(start, "CPU ") && strstr(start, " is empty")) ||
	       (asides->is_function_graph &&
		(strchr(start, '|') || strstr(start, " => ") || starts_with(start, "-----")));
}

static bool has_cpu_column(const char *line, const char *end)
{
	uint16_t cpu;

	for (const char *at = line; at < end; at++)
		if (take_text(take_cpu(take_text(at, LITERAL("[")), &cpu), LITERAL("]")) ||
		    take_text(take_cpu(take_text(at, LITERAL(" ")), &cpu), LITERAL("d.")))
			return true;
	return false;
}

static bool has_time_column(const char *line, const char *end)
{
	uint64_t number;

	for (const char *at = line; at < end; at++)
		if (take_text(take_number(take_text(at, LITERAL(".")), UINT64_MAX, &number),
			      LITERAL(": ")))
			return true;
	return false;
}

void explain_unreadable(const struct asides *asides, const char *line,
			struct import_outcome *outcome)
{
	const char *name = find_event_name(line), *end = name ?: find_unnamed_payload(line);
	bool is_perf = strstr(line, "sched:sched_") || strstr(line, "PERF_RECORD_");
	const char *advice = strstr(line, "PERF_RECORD_")
				     ? "Record with 'perf record -a --switch-events'."
			     : is_perf ? PRINT_WITH_PERF
				       : PRINT_PLAINLY;
	bool has_cpu = end && has_cpu_column(line, end),
	     has_time = end && has_time_column(line, end);

	if (!end && (asides->has_header || outcome->unreadable > 0) && !outcome->refusal)
		refuse(outcome, "has no line that tracectl can read", PRINT_PLAINLY);
	if (!end)
		return;
	if (asides->is_function_graph || strstr(line, "/* sched_"))
		refuse(outcome,
		       "is from the function_graph tracer, and its lines lack the time or the CPU",
		       "In tracefs, run 'echo 1 > options/funcgraph-abstime; echo 1 > "
		       "options/funcgraph-cpu', and read the trace again.");
	else if (!has_cpu || !has_time)
		refuse(outcome,
		       has_time  ? "has no CPU column such as [003]"
		       : has_cpu ? "has no time column"
				 : "has no CPU column and no time column",
		       advice);
	else if (!name)
		refuse(outcome, "has no column with the events' names", PRINT_WITH_PERF);
	else
		refuse(outcome,
		       "has scheduler events without their fields, or in a form that tracectl does "
		       "not read",
		       advice);
}
