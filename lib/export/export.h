/* SPDX-License-Identifier: MIT */
#pragma once

/* Other programs' formats, for the file writer. Their memory does not follow a trace's length. */

#include "stream/file-writer.h"

extern const struct file_format perfetto_format, chrome_format, systrace_format,
	schedviz_archive_format, schedviz_collection_format;

/* All of those, and then NULL. */
extern const struct file_format *const export_formats[];

/* For formats: idle tasks have the kernel's names. The text lasts until the next call but one. */
const char *export_thread_name(const struct sched_state *state, uint32_t tid, uint16_t cpu);
uint32_t export_pid(const struct sched_state *state, uint32_t tid);
/* The CPU that the thread is on or last was, or else the fallback. */
uint16_t export_cpu(const struct sched_state *state, uint32_t tid, uint16_t fallback);
