/* SPDX-License-Identifier: MIT */
#pragma once

/* The spans that each thread has begun and not ended. */

#include "base/id-table.h"
#include "model/event.h"

#define MAX_SPAN_DEPTH 250 /* Perfetto loses its way past 255 */

/* The entries of a table, which has none for a thread without spans. */
struct span_stack {
	uint32_t tid;
	uint32_t depth;
	struct app_data **spans; /* outermost first */
};

/* For an EVENT_APP. Fails only for lack of memory. */
int open_spans_apply(struct id_table *table, const struct event *event);
void open_spans_forget(struct id_table *table, uint32_t tid);
void open_spans_clear(struct id_table *table);

/* How deep the innermost span of that category is, from 1, or 0. The stack may be NULL. */
size_t span_stack_find(const struct span_stack *stack, const struct fxt_string *category);

/* The synthetic beginning or end of a span. It borrows the data. */
static inline struct event span_edge(uint32_t tid, struct app_data *span, enum app_kind kind,
				     uint64_t time)
{
	return (struct event){.time = time,
			      .kind = EVENT_APP,
			      .synthetic = true,
			      .app = {tid, kind, kind == APP_END, span}};
}
