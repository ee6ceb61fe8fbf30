/* SPDX-License-Identifier: MIT */

#include "client/input/import-messages.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"

static void warn_of_unreadable(const char *name, const struct import_outcome *import)
{
	CLEANUP(free) char *line = escaped_dup(import->unreadable_text);

	if (import->first_unreadable > 0)
		log_warning(0, "%s: %s could not be read. The first is line %" PRIu64 ": %s", name,
			    format_counted(import->unreadable, "line").text,
			    import->first_unreadable, line ?: "");
	else if (import->unreadable > 0)
		log_warning(0, "%s: %s could not be read.", name,
			    format_counted(import->unreadable, "event").text);
	if (import->cut_off)
		log_warning(0, "%s is cut off within its last line. Using what comes before.",
			    name);
}

static void warn_of_times(const char *name, const struct import_options *options,
			  const struct import_outcome *import)
{
	CLEANUP(free) char *clock = escaped_dup(import->clock);

	if (import->counts_ticks && !options->clock_rate)
		log_warning(0,
			    "%s has times from %s%s, whose unit is unknown. They are taken for "
			    "nanoseconds, "
			    "so every duration may be wrong. Give the clock's rate, as in "
			    "--clock-rate 3GHz.",
			    name,
			    *import->clock ? "the clock " : "a counting clock, such as x86-tsc",
			    clock ?: "");
	if (!import->counts_ticks && options->clock_rate)
		log_warning(0, "%s gives the unit of its times, so --clock-rate is not used.",
			    name);
	if (import->late > 0)
		log_warning(0, "%s is out of order. Events moved to a later time: %s, by up to %s.",
			    name, format_count(import->late).text,
			    format_duration(import->most_late).text);
}

static void warn_of_loss(const char *name, const struct import_outcome *import)
{
	if (import->losses > 0)
		log_warning(
			0,
			"%s tells of lost events. Each loss is a gap, which 'tracectl info' lists.",
			name);
	else if (import->has_unplaced_loss)
		log_warning(0,
			    "%s tells of lost events, but not where, so any time or culprit may be "
			    "wrong.%s%s",
			    name, import->advice ? " " : "", import->advice ?: "");
	if (import->ragged_cpus > 0)
		log_warning(0,
			    "%s: the events of %s begin late or end early, as when a buffer is "
			    "full. That time is a gap.",
			    name, format_counted(import->ragged_cpus, "CPU").text);
	if (import->overwritten > 0)
		log_warning(0,
			    "%s: the kernel overwrote its oldest events (%s), so each CPU is "
			    "unknown until its first.",
			    name, format_count(import->overwritten).text);
}

static void warn_of_part(const char *name, const struct import_outcome *import)
{
	if (import->part == PART_WITHOUT_SWITCHES)
		log_warning(0,
			    "%s has no sched_switch events, so waits and the use of CPUs are "
			    "unknown. " RECORD_THE_SCHEDULE,
			    name);
	else if (import->part != PART_WHOLE)
		log_warning(0,
			    "%s holds only part of the schedule: %s. Waits and the use of CPUs are "
			    "unknown. " RECORD_THE_SCHEDULE,
			    name,
			    import->part == PART_SOME_CPUS
				    ? "some CPUs seem not to have been recorded"
			    : import->broken_switches > 0
				    ? "its switches do not follow from each other, as when only "
				      "some tasks are traced"
				    : "only some tasks were traced");
	else if (import->broken_switches > 0)
		log_warning(0,
			    "%s lacks some switches, since %s of them do not follow from the one "
			    "before. The slices in between are unknown.",
			    name, format_count(import->broken_switches).text);
	if (import->part == PART_WHOLE && import->silent_cpus > 0)
		log_warning(0,
			    "%s has no event from %s of the machine's, which may not have been "
			    "recorded. Waits and use there are unknown.",
			    name, format_counted(import->silent_cpus, "CPU").text);
}

int log_import(const char *name, const struct import_options *options,
	       const struct import_outcome *import, const struct trace_outcome *outcome)
{
	if (import->refusal && outcome->error == ERROR_NOT_A_TRACE)
		return log_error(outcome->error, "%s %s.%s%s", name, import->refusal,
				 import->advice ? " " : "", import->advice ?: "");
	if (outcome->error == ERROR_NO_LIBARCHIVE)
		return log_error(
			outcome->error,
			"%s is an archive. Reading it needs libarchive, which is not installed.",
			name);
	warn_of_unreadable(name, import);
	if (outcome->error == ERROR_NO_EVENTS)
		return log_error(outcome->error,
				 "%s (%s) has no events in it. " RECORD_THE_SCHEDULE, name,
				 import->format);
	if (!outcome->any)
		return 0;
	warn_of_times(name, options, import);
	warn_of_loss(name, import);
	warn_of_part(name, import);
	return 0;
}
