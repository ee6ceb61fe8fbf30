/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns the records of a program's own trace into one file, in either format. */

#include "fxt/fxt.h"
#include "tracer/tracer.h"

struct exporter;

/* The caller frees *ret with exporter_free(), which accepts NULL. */
int exporter_new(enum tracer_format format, tracer_write_fn write, void *userdata,
		 struct exporter **ret);
void exporter_free(struct exporter *exporter);

/* A lane_fn whose userdata is the exporter. */
int exporter_take_lane(void *userdata, size_t lane, const uint64_t *words, size_t count);
/* A whole FXT file, as libfxt writes them. */
int exporter_take_fxt(struct exporter *exporter, const void *data, size_t size);
/* Each says only what is new. */
int exporter_name_process(struct exporter *exporter, const char *name);
int exporter_count_drops(struct exporter *exporter, uint64_t dropped);

int exporter_flush(struct exporter *exporter);
int exporter_finish(struct exporter *exporter);
