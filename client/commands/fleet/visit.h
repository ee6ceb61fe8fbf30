/* SPDX-License-Identifier: MIT */
#pragma once

/* A conversation with one host's agent. Whatever goes wrong ends up in the host's entry. */

#include "client/commands/fleet/remote.h"

/* The caller fills in the first four fields, and leaves the rest as zeros. */
struct visit {
	const struct remote_options *options;
	json_object *host; /* its entry in the manifest */
	/* Returns once the entry, as it is now, is on the disk. */
	int (*commit)(struct visit *visit);
	void *owner;
	struct remote *remote;
	bool greeted;
	char before_greeting[256];   /* the last line, which may say why there was none */
	const char *failed_to_write; /* a file of ours, if that is why it failed */
};

typedef int (*visit_fn)(struct visit *visit, const void *userdata);

/* Connects, lets the function talk, and hangs up. Returns its result. */
int visit_host(struct visit *visit, visit_fn talk, const void *userdata);

/* Takes over the arguments, which may be NULL. */
int visit_send(struct visit *visit, const char *action, json_object *arguments);
/* The caller puts *ret. */
int visit_receive(struct visit *visit, json_object **ret);
/* Both of those. */
int visit_ask(struct visit *visit, const char *action, json_object *arguments, json_object **ret);
/* Notes in the entry how far the host's clock is from ours. */
int visit_measure_clock(struct visit *visit);
