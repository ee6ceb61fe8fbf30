/* SPDX-License-Identifier: MIT */
#pragma once

/* One run of ssh: a pair of streams with a deadline, and what it has said on standard error. */

#include "base/json.h"

struct ssh_options {
	char **command;     /* ssh, with the user's own arguments */
	char *remote;       /* what the host's shell gets, which holds nothing that varies */
	const char *socket; /* on the hosts; NULL for their own */
	uint64_t timeout, max_silence;
	int interrupts; /* readable once the user wants to stop */
};

struct ssh;

/* The caller frees *ret with ssh_free(), which accepts NULL and ends the process. */
int ssh_start(const struct ssh_options *options, const char *host, struct ssh **ret);
void ssh_free(struct ssh *ssh);
DEFINE_CLEANUP(struct ssh *, ssh_free)

/*
 * These fail with -ETIMEDOUT at the deadline, ERROR_SILENT after too long a silence, -ECANCELED at
 * an interrupt, and -EPIPE if the other end has gone.
 */
int ssh_write(struct ssh *ssh, const char *text);
/* *ret is without its newline, and lasts until the next call. -EMSGSIZE if it is too long. */
int ssh_read_line(struct ssh *ssh, char **ret);
int ssh_copy(struct ssh *ssh, uint64_t size, int fd);

/* Gives the process a moment to exit by itself if it is expected to, and returns its status. */
int ssh_end(struct ssh *ssh, bool is_expected);
/* The end of its standard error. */
const char *ssh_errors(const struct ssh *ssh);
