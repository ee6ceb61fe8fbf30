/* SPDX-License-Identifier: MIT */
#pragma once

/* A stdio stream on top of a write_fn. */

#include "base/io.h"

struct text_output {
	FILE *file;
	int error; /* the write_fn's first, after which nothing more is written */
	write_fn write;
	void *userdata;
};

/* NULL if out of memory. */
struct text_output *text_output_new(write_fn write, void *userdata);
int text_output_flush(struct text_output *text);
/* Discards what has not been flushed. Accepts NULL. */
void text_output_free(struct text_output *text);
DEFINE_CLEANUP(struct text_output *, text_output_free)
