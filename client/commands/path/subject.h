/* SPDX-License-Identifier: MIT */
#pragma once

/* Which thread a path is of, and over which time. Failures are logged. */

#include "client/input/query.h"

enum subject_kind {
	SUBJECT_WINDOW,
	SUBJECT_COMMAND,
	SUBJECT_STALL,
	SUBJECT_CANDIDATE,
	SUBJECT_SPAN,
};

struct subject {
	enum subject_kind kind;
	uint32_t tid;
	uint64_t since, until; /* in boot time; the thread's life may end them sooner */
	bool has_stall;        /* which --stall would follow */
};

/* Reads the source once. span is a span's name, or NULL. */
int find_subject(struct query *query, const char *span, bool wants_stall, struct subject *ret);
