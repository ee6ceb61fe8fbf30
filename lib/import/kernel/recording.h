/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * All the records of one file, which a reader adds in any order. They are kept, and not passed on,
 * since what a record means can depend on one that comes much later.
 */

#include "base/first-error.h"
#include "import/importer.h"
#include "import/kernel/record.h"
#include "import/sorter.h"

#define ORIGIN_SIZE 128

struct recorded_cpu {
	bool has_records, has_loss, starts_with_loss,
		is_losing; /* the last, since its latest record */
	uint64_t first_time, last_time;
	uint64_t lost;             /* while it is losing */
	uint64_t overrun, dropped; /* by the kernel's own counts */
	struct {
		enum record_type type;
		uint8_t source;
		uint32_t tid, other;
	} latest; /* that recording_next() gave */
};

struct recording {
	struct import_outcome *outcome;
	int error; /* the reader stops when there is one */

	/* A reader sets any of these that its file tells. */
	char host[ORIGIN_SIZE], kernel[ORIGIN_SIZE];
	unsigned n_cpus; /* of the machine */
	enum schedule_part part;
	bool starts_ragged,
		ends_ragged; /* a CPU is known only from its first record; to its last */
	bool is_text;        /* which is in the order of time, and not in blocks by CPU */
	bool hides_wakers;   /* a wakeup's CPU need not be the waker's */
	bool sources_share_buffers;
	bool names_apart;       /* only its names' records give names and priorities */
	bool has_foreign_names; /* their ids are those of a PID namespace */
	uint64_t lost_at_end;   /* on whichever CPU */

	/* What the records come to. */
	uint64_t counts[N_RECORD_TYPES];
	uint64_t start, end;
	unsigned n_heard;         /* one more than the highest CPU that has records */
	uint64_t traced_switches; /* the others are from perf's own records, */
	bool lacks_peers;         /* which are of chosen threads, and not of whole CPUs */
	uint8_t first_source;
	bool has_sources, has_several_sources;
	bool lacks_flags; /* some wakeup does not say whether it came from an interrupt */
	uint64_t own_ids,
		foreign_ids; /* switches whose current thread is, or is not, what leaves */
	uint64_t clock_time, wall_time; /* the earliest reading of the two clocks; or zeros */
	struct topology *topology;      /* NULL without any; by CPU number until it is finished */

	uint64_t clock_rate;
	struct sorter *sorter;
	size_t n_threads;
	uint64_t tids[(MAX_TID + 1) / 64];
	struct recorded_cpu cpus[MAX_CPUS];
};

/* NULL if out of memory. The caller frees it with recording_free(), which accepts NULL. */
struct recording *recording_new(const struct importer *importer);
void recording_free(struct recording *recording);
DEFINE_CLEANUP(struct recording *, recording_free)

/* Copies it. A CPU number that is too high is an error. */
void recording_add(struct recording *recording, const struct record *record);
/* The recording was going on at that time, although no record says so. */
void recording_extend(struct recording *recording, uint64_t time);
/* What that CPU did is not known, up to the next record that is added for it. */
void recording_add_hole(struct recording *recording, unsigned cpu);
/* Text has been left out at this point, and with it any CPU's events. */
void recording_add_loss_on_all(struct recording *recording);
/* A hole of that many lost events, which is 0 if the file gives no count. */
void recording_add_loss(struct recording *recording, unsigned cpu, uint64_t count);
/* Ends the CPU's hole at that time instead, before any record that has the same. */
void recording_end_loss(struct recording *recording, uint16_t cpu, uint64_t time);
/* Takes a line of tracefs's per_cpu/cpuN/stats. Returns whether it is one that tells of loss. */
bool recording_add_statistic(struct recording *recording, unsigned cpu, const char *line);
/* Where the CPU is in the machine, for the reader to fill in. NULL after an error. */
struct cpu_place *recording_place(struct recording *recording, unsigned cpu);
/* For a clock whose unit the file does not give. clock is its name, or empty. */
uint64_t recording_time_of_ticks(struct recording *recording, const char *clock, uint64_t ticks);

/* After the last record. */
void recording_finish(struct recording *recording);
/*
 * Returns 1 for the next record in time, which lasts until the next call, or 0. It leaves out what
 * repeats another record. After recording_rewind(), it gives the same ones again.
 */
int recording_next(struct recording *recording, struct record *ret);
void recording_rewind(struct recording *recording);

/* Then a record from one of them does not show that another was losing nothing. */
static inline bool recording_has_several_buffers(const struct recording *recording)
{
	return recording->has_several_sources && !recording->sources_share_buffers;
}

/*
 * Whether the current thread's id is not that of the tracepoints. perf gives it as its own PID
 * namespace has it, and can be told to give the process's instead.
 */
static inline bool recording_has_foreign_ids(const struct recording *recording)
{
	return recording->foreign_ids > recording->own_ids / 100;
}
