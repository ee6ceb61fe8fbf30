/* SPDX-License-Identifier: MIT */

#include "client/input/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "control/protocol.h"
#include "model/header.h"

#define HOLES_SHOWN 10

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

int log_unreadable(const char *name, int error)
{

	if (error == -EACCES)
		return log_error(
			error,
			"Cannot read %s: %m. tracerd's files are for root and the " CONTROL_GROUP
			" group.",
			name);
	return log_error(error, "Cannot read %s: %m", name);
}

static void log_damage(const char *name, const struct trace_outcome *outcome)
{
	const char *what = outcome->error == ERROR_CORRUPT   ? "is corrupt"
			   : strstr(name, UNFINISHED_SUFFIX) ? "is unfinished, and ends"
							     : "is cut off";
	char where[96];

	if (outcome->offset == OFFSET_UNKNOWN) {
		if (outcome->any)
			log_warning(0, "%s %s. Using what is sound.", name, what);
		else
			log_error(0, "%s %s before its first event.", name, what);
		return;
	}
	if (outcome->compression == COMPRESSION_NONE || !outcome->any)
		snprintf(where, sizeof(where), "%" PRIu64,
			 outcome->packed_offset ?: outcome->offset);
	else if (outcome->packed_offset)
		snprintf(where, sizeof(where), "%" PRIu64 " (%" PRIu64 " unpacked)",
			 outcome->packed_offset, outcome->offset);
	else
		snprintf(where, sizeof(where), "%" PRIu64 " of its unpacked data", outcome->offset);

	if (outcome->any)
		log_warning(0, "%s %s at byte %s. Using what comes before.", name, what, where);
	else
		log_error(0, "%s %s at byte %s, before its first event.", name, what, where);
}

int log_trouble(const char *name, const struct trace_outcome *outcome)
{
	switch (outcome->error) {
	case 0:
		return 0;
	case ERROR_NOT_A_TRACE:
		return log_error(outcome->error, "%s is %s.", name,
				 outcome->bytes == 0
					 ? "empty"
					 : "not a trace in any format that tracectl reads");
	case ERROR_NO_HEADER:
		return log_error(outcome->error, "%s is FXT, but has no tracerd header.", name);
	case ERROR_NEWER_FORMAT:
		return log_error(outcome->error,
				 "%s has a newer format than version %d, the latest that this "
				 "tracectl reads. Upgrade tracectl.",
				 name, FORMAT_VERSION);
	case ERROR_CUT_OFF:
	case ERROR_CORRUPT:
		log_damage(name, outcome);
		return outcome->any ? 0 : outcome->error;
	default:
		return log_unreadable(name, outcome->error);
	}
}

int log_stored_file_trouble(const char *directory, const struct stored_file *file,
			    const struct trace_outcome *outcome)
{
	char path[PATH_MAX + sizeof(file->name)];
	int r;

	snprintf(path, sizeof(path), "%s/%s", directory, file->name.text);
	r = log_trouble(path, outcome);
	/* One ruined file, or one bad sector, should not hide the others. */
	return trace_is_damaged(outcome) || r == -EIO ? 0 : r;
}

void warn_of_holes(const struct coverage *coverage, uint64_t now)
{
	for (size_t i = 0; i < MIN(coverage->n_holes, HOLES_SHOWN); i++) {
		const struct hole *hole = &coverage->holes[i];
		bool future = now && hole->until > now && hole->since + NS_PER_SEC > now &&
			      hole->since < now + NS_PER_SEC;

		log_warning(0, "%s is missing, from %s to %s: %s.",
			    format_duration(hole->until - hole->since).text,
			    format_local_milliseconds(hole->since).text,
			    format_local_milliseconds(hole->until).text,
			    hole->reason == LOSS_REBOOT ? "the host rebooted"
			    : future                    ? "it has not happened yet"
							: "no file holds it");
	}
	if (coverage->n_holes > HOLES_SHOWN)
		log_warning(0, "%zu more parts are missing.", coverage->n_holes - HOLES_SHOWN);
	if (coverage->repeats)
		log_warning(0,
			    "The clock was set back, and showed these times more than once. Each "
			    "stretch is included, with a gap between them.");
}
