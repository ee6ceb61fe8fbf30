/* SPDX-License-Identifier: MIT */

#include "analysis/report/spans.h"

#include <errno.h>
#include <search.h>
#include <sys/queue.h>

#include "model/open-spans.h"

/* Async spans that never end must not take all memory. */
#define MAX_OPEN_ASYNC 100000

struct open_span {
	LIST_ENTRY(open_span) link;
	struct open_span *outer;
	struct app_data *data;
	uint32_t tid, pid, depth;
	bool partial;
	struct span_account *account; /* NULL if its thread was not selected */
	const struct tally *tally;
	struct span_times start; /* the time, and the tally as it was */
	uint64_t wall_start;
};

struct thread_spans {
	uint32_t tid;
	struct open_span *innermost;
};

struct spans {
	void *names, *async; /* trees */
	size_t n_accounts, n_async;
	struct span_account *accounts[MAX_SPAN_NAMES + 1];
	struct id_table threads;
	LIST_HEAD(, open_span) open;
};

static int compare_names(const struct app_data *a, const struct app_data *b)
{
	return strcmp(a->name.text, b->name.text) ?: strcmp(a->category.text, b->category.text);
}

static int compare_accounts(const void *a, const void *b)
{
	return compare_names(((const struct span_account *)a)->name,
			     ((const struct span_account *)b)->name);
}

static int compare_async(const void *a, const void *b)
{
	const struct open_span *first = a, *second = b;

	if (first->data->id != second->data->id)
		return COMPARE(first->data->id, second->data->id);
	return COMPARE(first->pid, second->pid) ?: compare_names(first->data, second->data);
}

static struct span_account *account_for(struct spans *spans, struct app_data *data)
{
	struct span_account **found =
		tfind(&(struct span_account){data}, &spans->names, compare_accounts);
	bool overflows = spans->n_accounts >= MAX_SPAN_NAMES;
	struct span_account *account;

	if (found)
		return *found;
	if (spans->n_accounts > MAX_SPAN_NAMES)
		return spans->accounts[MAX_SPAN_NAMES];
	account = calloc(1, sizeof(*account));
	if (!account)
		return NULL;
	account->name = overflows ? app_data_new(fxt_text(""), fxt_text(OTHER_SPANS), 0, NULL, 0)
				  : app_data_ref(data);
	if (!account->name || !tsearch(account, &spans->names, compare_accounts)) {
		app_data_unref(account->name);
		free(account);
		return NULL;
	}
	return spans->accounts[spans->n_accounts++] = account;
}

static struct span_times read_tally(const struct tally *tally, uint64_t time)
{
	struct span_times times = {time};

	if (tally) {
		times.run = tally->time[TIME_RUN];
		times.wait = tally->time[TIME_WAIT];
		times.sleep = tally_sleep(tally);
		memcpy(times.reasons, tally->reasons, sizeof(times.reasons));
		memcpy(times.causes, tally->causes, sizeof(times.causes));
	}
	return times;
}

/* sign is 1 or -1. */
static void add_times(struct span_times *to, const struct span_times *more, uint64_t sign)
{
	to->total += sign * more->total;
	to->run += sign * more->run;
	to->wait += sign * more->wait;
	to->sleep += sign * more->sleep;
	for (size_t i = 0; i < N_CAUSES; i++)
		to->causes[i] += sign * more->causes[i];
	for (size_t i = 0; i < N_REASONS; i++)
		to->reasons[i] += sign * more->reasons[i];
}

static int tally_span(const struct open_span *span, uint64_t time, bool same_thread, bool whole)
{
	struct span_times times = read_tally(span->tally, time);
	struct span_account *account = span->account;

	add_times(&times, &span->start, -1);
	if (!same_thread)
		times = (struct span_times){times.total};
	add_times(&account->sum, &times, 1);
	if (!whole || span->partial) {
		account->partial++;
		return 0;
	}
	if (times.total >= account->slowest.total) {
		account->slowest = times;
		account->slowest_start = span->wall_start;
		account->slowest_boot_start = span->start.total;
		account->slowest_tid = span->tid;
	}
	return histogram_add(&account->lengths, times.total);
}

static void span_free(struct open_span *span)
{
	LIST_REMOVE(span, link);
	app_data_unref(span->data);
	free(span);
}

static int finish(struct open_span *span, uint64_t time, bool same_thread, bool whole)
{
	int r = span->account ? tally_span(span, time, same_thread, whole) : 0;

	span_free(span);
	return r;
}

static int push(struct spans *spans, struct open_span *span)
{
	struct thread_spans *thread = id_table_ensure(&spans->threads, span->tid);

	if (!thread) {
		span_free(span);
		return -ENOMEM;
	}
	span->outer = thread->innermost;
	span->depth = span->outer ? span->outer->depth + 1 : 1;
	if (span->depth > MAX_SPAN_DEPTH)
		return finish(span, span->start.total, true, false);
	thread->innermost = span;
	return 0;
}

static int pop(struct spans *spans, const struct event *end)
{
	struct thread_spans *thread = id_table_find(&spans->threads, end->app.tid);
	struct open_span **link, *span;

	if (!thread)
		return 0;
	for (link = &thread->innermost;
	     *link && !same_text(&(*link)->data->category, &end->app.data->category);)
		link = &(*link)->outer;
	span = *link;
	if (!span)
		return 0;
	*link = span->outer;
	if (!thread->innermost)
		id_table_remove(&spans->threads, thread);
	return finish(span, end->time, true, !end->synthetic);
}

static int begin_async(struct spans *spans, struct open_span *span)
{
	struct open_span **found = spans->n_async < MAX_OPEN_ASYNC
					   ? tsearch(span, &spans->async, compare_async)
					   : NULL;
	struct open_span *earlier = found ? *found : span;

	if (!found)
		return finish(span, span->start.total, true, false);
	*found = span;
	if (earlier != span) /* whose end was lost, at some time that is not known */
		return finish(earlier, earlier->start.total, false, false);
	spans->n_async++;
	return 0;
}

static int end_async(struct spans *spans, const struct event *end, uint32_t pid)
{
	const struct open_span key = {.data = end->app.data, .pid = pid};
	struct open_span **found = tfind(&key, &spans->async, compare_async), *span;

	if (!found)
		return 0;
	span = *found;
	tdelete(&key, &spans->async, compare_async);
	spans->n_async--;
	return finish(span, end->time, span->tid == end->app.tid, true);
}

int spans_take(struct spans *spans, const struct event *event, const struct thread_info *thread,
	       const struct tally *tally, uint64_t wall_offset)
{
	struct open_span *span;

	if (event->app.kind == APP_END)
		return pop(spans, event);
	if (event->app.kind == APP_ASYNC_END)
		return end_async(spans, event, thread->id.pid);
	if (event->app.kind != APP_BEGIN && event->app.kind != APP_ASYNC_BEGIN)
		return 0;

	span = malloc(sizeof(*span));
	if (!span)
		return -ENOMEM;
	*span = (struct open_span){
		.data = app_data_ref(event->app.data),
		.tid = thread->id.tid,
		.pid = thread->id.pid,
		.partial = event->synthetic,
		.account = tally ? account_for(spans, event->app.data) : NULL,
		.tally = tally,
		.start = read_tally(tally, event->time),
		.wall_start = wall_offset ? event->time + wall_offset : 0,
	};
	LIST_INSERT_HEAD(&spans->open, span, link);
	if (tally && !span->account) {
		span_free(span);
		return -ENOMEM;
	}
	return event->app.kind == APP_BEGIN ? push(spans, span) : begin_async(spans, span);
}

static void leave_alone(void *node)
{
}

void spans_cut(struct spans *spans, uint64_t time)
{
	for (struct open_span *span = LIST_FIRST(&spans->open), *next; span; span = next) {
		next = LIST_NEXT(span, link);
		finish(span, time, span->depth > 0, false);
	}
	tdestroy(TAKE(spans->async), leave_alone);
	spans->n_async = 0;
	id_table_clear(&spans->threads);
}

static int compare_totals(const void *a, const void *b)
{
	const struct span_account *const *first = a, *const *second = b;

	return COMPARE((*second)->sum.total, (*first)->sum.total)
		       ?: compare_accounts(*first, *second);
}

void spans_forget_states(struct spans *spans)
{
	for (size_t i = 0; i < spans->n_accounts; i++) {
		struct span_account *account = spans->accounts[i];

		account->sum = (struct span_times){account->sum.total};
		account->slowest = (struct span_times){account->slowest.total};
	}
}

const struct span_account **spans_list(const struct spans *spans, size_t *ret_count)
{
	const size_t size = sizeof(struct span_account *);
	const struct span_account **list = calloc(spans->n_accounts + 1, size);

	if (!list)
		return NULL;
	memcpy(list, spans->accounts, spans->n_accounts * size);
	qsort(list, spans->n_accounts, size, compare_totals);
	*ret_count = spans->n_accounts;
	return list;
}

struct spans *spans_new(void)
{
	struct spans *spans = calloc(1, sizeof(*spans));

	if (spans)
		spans->threads = ID_TABLE(struct thread_spans);
	return spans;
}

void spans_free(struct spans *spans)
{
	if (!spans)
		return;
	spans_cut(spans, 0);
	tdestroy(spans->names, leave_alone);
	for (size_t i = 0; i < spans->n_accounts; i++) {
		histogram_done(&spans->accounts[i]->lengths);
		app_data_unref(spans->accounts[i]->name);
		free(spans->accounts[i]);
	}
	free(spans);
}
