/* SPDX-License-Identifier: MIT */
#pragma once

/* Finishes the files that a crash or a failed write has left unfinished. */

#include "daemon/storage/trace-directory.h"

/*
 * No file may be open. What it mends is logged, and unless quiet, what it has to leave. Returns
 * false if any has to wait for room.
 */
bool repair_unfinished_files(struct trace_directory *directory, bool quiet);
