/* SPDX-License-Identifier: MIT */
#pragma once

/* What a report has found, in lines for people. Failures are logged. */

#include "analysis/report/report.h"
#include "base/units.h"

/* The decades of the histogram: under 1us, under 10us and so on, and last all the rest. */
#define N_DECADES 8
uint64_t decade_limit(size_t decade);
uint64_t waits_in_decade(const struct histogram *histogram, size_t decade);

/* Once a trace is that long that a time of day could be ambiguous, moments have their dates. */
void format_moments_for(uint64_t span);
/* 14:03:07.250, or seconds since boot if the wall time is not known. */
struct short_text format_moment(uint64_t wall_time, uint64_t boot_time);
struct short_text format_wait_time(const struct wait_record *wait);
/* With ">" before it if it is partial. */
struct short_text format_wait_length(const struct wait_record *wait);

bool has_several_hosts(const struct report *report);
/* With several hosts, that of the longest. */
uint64_t report_duration(const struct report *report);
/* Over all hosts. 0 for a trace without context switches. */
unsigned count_cpus(const struct report *report);
/* Where, when, how busy, and what was lost. */
void print_overview(const struct report *report, FILE *out);
/* The part of that which says what is from summaries, if anything is. */
void print_summary_caveats(const struct report *report, FILE *out);
/* Nothing unless the report has folded threads into their cgroups. */
void print_folded(const struct report *report, FILE *out);
/* The number of waits and their percentiles, without ending the line. */
void print_percentiles(const struct tally *tally, FILE *out);
/* For a table. With ">" before it if it is partial, and "-" if there is none. */
struct short_text format_longest_wait(const struct tally *tally);
/* Such as "disk 1.2s, timer 3ms", the largest first, without ending the line. */
void print_reasons(const uint64_t reasons[static N_REASONS], size_t limit, FILE *out);
/* The total wait with its causes, and the percentiles. */
void print_wait_summary(const struct report *report, const struct tally *total, FILE *out);
/* Nothing unless wakeups or throttling may have gone unseen. */
void print_caveats(const struct overview *overview, FILE *out);
/* After a list of such things, on standard error: the gaps, and the caveats. */
void warn_of_blind_spots(const struct overview *overview, const char *noun);
int print_histogram(const struct histogram *histogram, FILE *out);
int print_worst_waits(const struct report *report, size_t limit, FILE *out);
/* A few lines: the summary, and the worst wait. */
int print_brief(const struct report *report, FILE *out);
