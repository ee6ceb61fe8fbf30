/* SPDX-License-Identifier: MIT */
#pragma once

/* The command line. */

#include "daemon/config/settings.h"

#define DEFAULT_CONFIG "/etc/tracerd.conf"

struct given_flag {
	const struct setting *setting;
	const char *text;
};

/* The flags are kept, since they prevail over the files after every reload too. */
struct options {
	const char *config; /* NULL for the standard places */
	bool check_config;
	struct given_flag *flags;
	size_t n_flags;
};

/*
 * Returns 1 to go on, 0 after --help or --version, or an error that it has logged. Whichever it is,
 * the caller ends with options_done().
 */
int options_parse(int argc, char *argv[], struct options *options);
void options_done(struct options *options);

static inline void options_done_at_exit(struct options *options)
{
	options_done(options);
}

int options_apply(const struct options *options, struct settings *settings,
		  struct problem *problem);
