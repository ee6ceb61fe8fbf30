/* SPDX-License-Identifier: MIT */
#pragma once

/* Makes copies of user stacks into names, for any process, in bounded memory. */

#include "base/bytes.h"
#include "bpf/stack-copy.h"
#include "symbols/files.h"

struct symbolizer;

/* Borrows the source. NULL without memory. symbolizer_free() accepts NULL. */
struct symbolizer *symbolizer_new(const struct file_source *source);
void symbolizer_free(struct symbolizer *symbolizer);

/* Opens what the copy will need. That is quick, and works only while its process lives. */
void symbolizer_prepare(struct symbolizer *symbolizer, const struct stack_copy *copy);
/* Adds its frames to the text of a stack, as model/stack.h has that. */
void symbolizer_name(struct symbolizer *symbolizer, const struct stack_copy *copy,
		     struct bytes *text);
/* Now and then: lets go of processes that have exited or are quiet, and of memory. */
void symbolizer_tidy(struct symbolizer *symbolizer);
