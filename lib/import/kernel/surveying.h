/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the survey. Each of its files calls only those that come before it here. */

#include "base/id-table.h"
#include "import/kernel/placement.h"
#include "import/kernel/survey.h"

struct surveyed_cpu {
	/* From the start or a loss until the next switch, its holder is not yet settled. */
	bool is_settled, is_disputed;
	bool has_holder;          /* meanwhile, whether any record has shown one */
	uint64_t unsettled_since; /* a record's number */
	uint32_t holder;          /* 0 when idle */
	bool holder_is_realtime;
	/* The first record since its last switch that another thread has made; or a number of 0. */
	struct {
		uint64_t number;
		uint32_t tid;
	} stray;

	uint64_t n_records, first_number, last_number, last_time;
	uint64_t last_switch; /* the time */
	struct idle_history idle;
	uint32_t n_queued;
	bool was_queued_on;
	bool began_late,
		ended_early; /* a thread has run there before its first record; after its last */
};

/* A sched_waking, until it is known whether and where the thread waited. */
struct waking {
	uint64_t number; /* of the record at which the wait would begin; 0 if there is none */
	uint64_t time;
	uint16_t waker_cpu, last_cpu;
	bool is_early;     /* the thread has yet to leave its CPU */
	bool is_tentative; /* it was early, and may only have kept the thread awake */
};

struct surveyed_thread {
	uint32_t tid;
	bool is_running, is_queued, was_preempted;
	bool has_process_name, has_vanished, will_wait_for_disk;
	uint16_t queue;
	uint64_t left_at;          /* the time of its last switch off a CPU; 0 before any */
	uint64_t queued_at;        /* the time */
	uint64_t idle_when_queued; /* that CPU's idle time so far */
	uint64_t blocked_at; /* the number of the switch that began its uninterruptible sleep */
	struct waking waking;
};

/* What may show that the file holds only part of the schedule. */
struct signs {
	uint64_t switches, checked_switches; /* the second, against the one before */
	/* The two threads of the first switch, for as long as every switch has their id or name. */
	struct {
		uint32_t tid;
		uint8_t name_size;
		char name[UINT8_MAX];
	} in_all[2];
	uint64_t checked_wakeups, stray_wakeups; /* the second, by a thread that is on no CPU */
	bool has_left_idle, has_left_idle_unseen;
	bool has_hidden_threads, has_run_on_silent_cpu, has_idled_with_waiter;
};

struct survey {
	struct recording *recording;
	struct rebuilder *rebuilder;
	int error;
	uint64_t number, last_number; /* of this record; of the latest that has a CPU */
	uint64_t wakings;
	struct id_table threads;
	struct placements placements;
	bool has_mostly_pulls;
	struct signs signs;

	struct sorter *notes;
	struct hindsight *note; /* the next one to give, or NULL if it is still to be read */
	uint64_t note_number;

	struct surveyed_cpu cpus[MAX_CPUS];
};

static inline void add_note(struct survey *survey, uint64_t number, const struct hindsight *note,
			    struct fxt_string name)
{
	char text[64] = "";

	if (name.size > 0)
		memcpy(text, name.text, MIN(name.size, sizeof(text) - 1));
	record_error(survey, sorter_add(survey->notes, (struct sort_key){number, note->kind}, note,
					offsetof(struct hindsight, name), text, strlen(text) + 1));
}

static inline void note_on_cpu(struct survey *survey, uint64_t number, enum hindsight_kind kind,
			       uint16_t cpu)
{
	add_note(survey, number, &(struct hindsight){kind, cpu}, (struct fxt_string){});
}

/* NULL for an idle task, and for one that is not known. */
static inline struct surveyed_thread *use_thread(struct survey *survey, uint32_t tid)
{
	struct surveyed_thread *thread = id_table_find(&survey->threads, tid);

	if (likely(thread) || tid == 0 || tid == UNKNOWN_TID)
		return thread;
	thread = id_table_ensure(&survey->threads, tid);
	record_error(survey, thread ? 0 : -ENOMEM);
	return thread;
}

static inline void leave_queue(struct survey *survey, struct surveyed_thread *thread)
{
	survey->cpus[thread->queue].n_queued -= thread->is_queued;
	thread->is_queued = false;
}

static inline bool is_silent(const struct survey *survey, uint16_t cpu)
{
	return !survey->recording->cpus[cpu].has_records;
}

/* survey-threads.c: where each thread waits, and why it sleeps. */
void survey_waking(struct survey *survey, const struct record *record);
void survey_wakeup(struct survey *survey, const struct record *record);
void survey_migration(struct survey *survey, const struct record *record);
void survey_blocked_reason(struct survey *survey, const struct record *record);
void survey_switch_out(struct survey *survey, struct surveyed_thread *thread,
		       const struct record *record);
void survey_switch_in(struct survey *survey, struct surveyed_thread *thread,
		      const struct record *record);
void survey_finish_threads(struct survey *survey);

/* survey-cpus.c: who holds each CPU, and when that is not known. */
void survey_current(struct survey *survey, const struct record *record);
void survey_switch(struct survey *survey, const struct record *record);
void survey_loss(struct survey *survey, const struct record *record);
void survey_finish_cpus(struct survey *survey);
