/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * libtracecmd and libtraceevent trust their input: a damaged file can crash them, or keep them busy
 * for ever. So they run in a child process, the helper, which only sends back what they find.
 */

#include "base/bytes.h"
#include "import/kernel/layouts.h"

struct helper;

struct helper_job {
	/*
	 * Runs in the helper. Returns 0, or ERROR_CUT_OFF or ERROR_CORRUPT after all that is
	 * sound.
	 */
	int (*run)(struct helper *helper, void *userdata);
	void *userdata;
	uint64_t input_size; /* a larger input may keep the helper silent for longer */
};

/*
 * Adds what the helper sends to the recording. Returns the job's result, or ERROR_CORRUPT if the
 * helper has died. ret_layouts may be NULL.
 */
int helper_run(const struct helper_job *job, struct recording *recording,
	       struct layouts *ret_layouts);

/* The rest are for the job to call. */

/* Those that formats_add() has kept. */
void helper_parse_formats(struct tep_handle *tep, const struct bytes *formats, int long_size);
/* Before any event. */
void helper_send_layouts(struct helper *helper, struct tep_handle *tep);
/* The name of the clock for the events that follow, or "" for one that counts ticks. */
void helper_send_clock(struct helper *helper, const char *name);
/* The kernel's statistics, each CPU's after a line such as "CPU: 3". */
void helper_send_statistics(struct helper *helper, const char *text);
/* As "uname -snrm" prints it. */
void helper_send_uname(struct helper *helper, const char *text);

struct raw_event {
	uint64_t time;
	int64_t missed; /* events just before it; negative for an unknown number */
	uint32_t cpu;
	uint32_t size;
	uint8_t source;
};

void helper_send_event(struct helper *helper, struct tep_handle *tep, const struct raw_event *event,
		       const void *data);

/* Keeps the text of an event's format, if the event is one that we read. */
void formats_add(struct bytes *formats, const char *text, size_t size);
