/* SPDX-License-Identifier: MIT */
#pragma once

/* The sandboxed half: it reads the copies, parses binaries, and answers the daemon. */

#include "symbols/files.h"
#include "unwinder/ring.h"

struct parser {
	int daemon_fd, ring_fd;
	struct ring ring;
	int opener_fd;                          /* each struct file_request gets an int back */
	volatile struct file_identity *parsing; /* shared with the opener */
};

/* Returns 0 once the daemon has hung up. SIGALRM ends it if it hangs. */
int parser_run(const struct parser *parser);
