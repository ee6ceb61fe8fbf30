/* SPDX-License-Identifier: MIT */
#pragma once

/* Which part of a window of the history comes from summaries. Events give the rest, after that. */

#include "client/input/summary-input.h"
#include "history/history.h"

enum summary_use {
	SUMMARIES_NEVER,
	SUMMARIES_FOR_EXPIRED, /* only where the events are gone */
	SUMMARIES_IF_EXPIRED,  /* and then for all of it, if the other events are many */
	SUMMARIES_IF_MANY,     /* for many events too, though none has expired */
	SUMMARIES_ONLY,
};

struct summary_request {
	enum summary_use use;
	const char *directory;
	struct history *history; /* the window's rotating files */
	struct window window;
	const char *socket;               /* of the daemon that writes there, or NULL */
	uint64_t now, unsummarized_since; /* its wall times; the second is 0 while it makes none */
};

/* *ret is NULL if no summary is to be read, and else the caller frees it. Failures are logged. */
int plan_summaries(const struct summary_request *request, struct summary_input **ret);

/* The wall times that the summaries of a directory of rotating files reach, by their names. */
struct window summaries_reach(const char *directory);
