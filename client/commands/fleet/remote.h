/* SPDX-License-Identifier: MIT */
#pragma once

/* One run of ssh or kubectl: a pair of streams with a deadline, and its standard error. */

#include "base/json.h"

struct remote_options {
	char **command;       /* ssh or kubectl, with the user's own arguments */
	const char *tracectl; /* its path on the hosts */
	char *agent; /* for ssh: what the host's shell gets, which holds nothing that varies */
	json_object *pods;  /* for kubectl, and otherwise NULL; see kubectl.h */
	const char *socket; /* on the hosts; NULL for their own */
	uint64_t timeout, max_silence;
	int interrupts; /* readable once the user wants to stop */
};

struct remote;

/*
 * The arguments follow the command's, and end with NULL. The caller frees *ret with remote_free(),
 * which accepts NULL and ends the process.
 */
int remote_start(const struct remote_options *options, const char *const arguments[],
		 struct remote **ret);
void remote_free(struct remote *remote);
DEFINE_CLEANUP(struct remote *, remote_free)

/*
 * These fail with -ETIMEDOUT at the deadline, ERROR_SILENT after too long a silence, -ECANCELED at
 * an interrupt, and -EPIPE if the other end has gone.
 */
int remote_write(struct remote *remote, const char *text);
/* *ret is without its newline, and lasts until the next call. -EMSGSIZE if it is too long. */
int remote_read_line(struct remote *remote, char **ret);
int remote_copy(struct remote *remote, uint64_t size, int fd);

/* Gives the process a moment to exit by itself if it is expected to, and returns its status. */
int remote_end(struct remote *remote, bool is_expected);
/* The end of its standard error. */
const char *remote_errors(const struct remote *remote);
