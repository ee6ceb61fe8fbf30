/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes a stream in another program's format. Memory does not follow its length. */

#include "base/io.h"
#include "model/state.h"

struct export_target {
	write_fn write;
	void *userdata;
	const char *name;   /* for a format that names itself after its file; may be NULL */
	bool plain_archive; /* since whatever write leads to compresses it, or the name ends in .tar
			     */
	bool several_hosts; /* one after another, which only Perfetto's format can hold */
};

/*
 * A format gets each event with the state as it was before. Every slice, span and interrupt is
 * ended for it before a gap and at the end, a slice by a switch with the reason LOSS_OUTSIDE. All
 * but free return 0 or a negative errno.
 */
struct export_format {
	int (*create)(const struct export_target *target, void **ret);
	int (*put)(void *self, const struct event *event, const struct sched_state *state);
	int (*finish)(void *self);
	void (*free)(void *self);
};

extern const struct export_format perfetto_format, chrome_format, systrace_format,
	schedviz_archive_format, schedviz_collection_format;

struct export;

/* The caller frees *ret with export_free(), which accepts NULL. */
int export_new(const struct export_format *format, const struct export_target *target,
	       struct export **ret);
void export_free(struct export *export);

/* An event_sink_fn whose userdata is the export. A second host, unless the target expects it, fails
 * with -EXDEV. */
int export_write(void *userdata, const struct event *events, size_t count);
int export_finish(struct export *export);

/* For formats: an idle task is called as the kernel calls it. The text lasts until the next call
 * but one. */
const char *export_thread_name(const struct sched_state *state, uint32_t tid, uint16_t cpu);
uint32_t export_pid(const struct sched_state *state, uint32_t tid);
/* The CPU that the thread is on or last was, or else the fallback. */
uint16_t export_cpu(const struct sched_state *state, uint32_t tid, uint16_t fallback);
