/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The first of two passes over a recording. It judges how much of the schedule is there, and leaves
 * a note at each record whose meaning shows only later.
 */

#include "import/kernel/recording.h"

/* The notes at one record are given in this order. */
enum __attribute__((packed)) hindsight_kind {
	HINDSIGHT_GAP_END, /* where no record of a loss ends it */
	HINDSIGHT_DISK,    /* the thread that leaves in this switch waits for I/O */
	HINDSIGHT_HOLDER,  /* that thread is on the CPU, although no switch has put it there */
	HINDSIGHT_WAKEUP,  /* the record's thread begins to wait on the CPU */
	HINDSIGHT_GAP,     /* the CPU's records are missing from here on */
};

/* Whether it is needed before its record. */
static inline bool hindsight_comes_first(enum hindsight_kind kind)
{
	return kind == HINDSIGHT_GAP_END || kind == HINDSIGHT_DISK;
}

struct hindsight {
	enum hindsight_kind kind;
	uint16_t cpu;
	int16_t priority;
	uint32_t tid;
	uint16_t cpu_if_pulled; /* for the survey's own use */
	bool is_counted;        /* a gap for which the file gives the number of lost events */
	char name[];
};

struct survey;

/*
 * Reads the recording and rewinds it. It fills in the outcome, and tells the rebuilder of each
 * thread's process. The caller frees *ret with survey_free(), which accepts NULL.
 */
int survey_new(struct recording *recording, struct rebuilder *rebuilder, struct survey **ret);
void survey_free(struct survey *survey);
DEFINE_CLEANUP(struct survey *, survey_free)

/*
 * Records are numbered from 1, and 0 is the start of the trace. Returns 1 for each note at that
 * number, which lasts until the next call, and then 0. The numbers must not go back.
 */
int survey_next_note(struct survey *survey, uint64_t number, const struct hindsight **ret);
/* Whether the thread ever left a CPU with no switch to say so. */
bool survey_saw_vanish(const struct survey *survey, uint32_t tid);
