/* SPDX-License-Identifier: MIT */

#include <search.h>
#include <string.h>

#include "analysis/summary/encoding.h"
#include "model/identity-bytes.h"

#define STORED_CULPRITS 4
#define STORED_WAIT_CULPRITS 3

/* A cgroup or a thread is spelled out once, and has a number after that. */
struct numbered {
	const struct cgroup_info *cgroup;
	const struct thread_info *thread;
	size_t number;
};

struct numbering {
	void *tree;
	size_t count;
};

struct encoder {
	struct bytes out;
	struct numbering cgroups, threads;
};

static int compare_numbered(const void *a, const void *b)
{
	const struct numbered *first = a, *second = b;

	if (first->cgroup)
		return strcmp(first->cgroup->path, second->cgroup->path)
			       ?: cgroup_names_compare(first->cgroup, second->cgroup);
	return COMPARE(first->thread->id.tid, second->thread->id.tid)
		       ?: COMPARE(first->thread->id.start_time, second->thread->id.start_time)
		       ?: strcmp(first->thread->name, second->thread->name)
		       ?: strcmp(cgroup_path_of(first->thread), cgroup_path_of(second->thread));
}

/* Puts 0 for none, 1 for a new one, or else its place plus one. Returns whether it is new. */
static bool put_reference(struct encoder *encoder, struct numbering *numbering, struct numbered key)
{
	struct numbered **found =
		key.cgroup || key.thread ? tfind(&key, &numbering->tree, compare_numbered) : NULL;
	struct numbered *entry;

	if (found || (!key.cgroup && !key.thread)) {
		bytes_put_number(&encoder->out, found ? (*found)->number + 1 : 0);
		return false;
	}
	key.number = ++numbering->count;
	entry = malloc(sizeof(*entry));
	if (entry)
		*entry = key;
	if (!entry || !tsearch(entry, &numbering->tree, compare_numbered)) {
		free(entry);
		encoder->out.failed = true;
	}
	bytes_put_number(&encoder->out, 1);
	return true;
}

static void put_cgroup(struct encoder *encoder, const struct cgroup_info *cgroup)
{
	if (put_reference(encoder, &encoder->cgroups, (struct numbered){.cgroup = cgroup}))
		bytes_put_cgroup(&encoder->out, cgroup);
}

static void put_thread(struct encoder *encoder, const struct thread_info *thread)
{
	if (!put_reference(encoder, &encoder->threads, (struct numbered){.thread = thread}))
		return;
	put_cgroup(encoder, thread->id.cgroup);
	bytes_put_thread(&encoder->out, thread, thread_info_process_name(thread));
}

static void put_numbers(struct encoder *encoder, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		bytes_put_number(&encoder->out, numbers[i]);
}

#define PUT_ARRAY(encoder, array) put_numbers(encoder, array, ELEMENTS(array))
#define PUT(encoder, ...) PUT_ARRAY(encoder, ((const uint64_t[]){__VA_ARGS__}))

static void put_holder(struct encoder *encoder, const struct holder *holder)
{
	put_thread(encoder, holder->thread);
	if (!holder->thread)
		bytes_put_text(&encoder->out,
			       holder->interrupt ? interrupt_name(holder->interrupt) : NULL);
	PUT(encoder, holder->soft * HOLDER_SOFT | holder->realtime * HOLDER_REALTIME,
	    holder->n_alike, holder->ns);
}

static void put_totals(struct encoder *encoder, const struct stall_totals *totals)
{
	PUT_ARRAY(encoder, totals->held);
	if (totals->held[STALL_BLOCKED] == 0)
		return;
	PUT_ARRAY(encoder, totals->blocked);
	PUT_ARRAY(encoder, totals->sleeps);
}

static void put_row(struct encoder *encoder, struct summary_row *row)
{
	const struct tally *tally = &row->tally;

	PUT_ARRAY(encoder, tally->time);
	PUT_ARRAY(encoder, tally->causes);
	PUT_ARRAY(encoder, tally->reasons);
	PUT_ARRAY(encoder, tally->migrations);
	PUT(encoder, tally->switches, tally->wakeups, tally->idle_elsewhere, tally->partial_waits);
	bytes_put_histogram(&encoder->out, &tally->waits);
	put_totals(encoder, &row->notable);
	put_totals(encoder, &row->minor);

	shares_sort(&row->culprits);
	PUT(encoder, row->longest_unlisted, MIN(row->culprits.count, STORED_CULPRITS));
	for (size_t i = 0; i < MIN(row->culprits.count, STORED_CULPRITS); i++)
		put_holder(encoder, &row->culprits.list[i].holder);
}

static void put_cgroup_row(struct encoder *encoder, struct summary_row *row)
{
	put_cgroup(encoder, row->cgroup);
	put_row(encoder, row);
	put_cgroup(encoder, row->quota);
	shares_sort(&row->neighbours);
	PUT(encoder, row->quota_lead, row->longest_unnamed, row->neighbours.count);
	for (size_t i = 0; i < row->neighbours.count; i++) {
		put_cgroup(encoder, row->neighbours.list[i].cgroup);
		PUT(encoder, row->neighbours.list[i].holder.ns);
	}
}

/* The wall clock's offset seldom changes, so it compresses well. */
static void put_start(struct encoder *encoder, uint64_t start, uint64_t wall_start)
{
	PUT(encoder, start, wall_start - start);
}

static void put_stall(struct encoder *encoder, const struct stall *stall)
{
	const struct root *root = &stall->root;

	put_thread(encoder, stall->thread);
	put_start(encoder, stall->start, stall->wall_start);
	PUT(encoder, stall->kind, stall->length, stall->held, stall->told, stall->count,
	    stall->partial * RECORD_PARTIAL | stall->is_doubtful * RECORD_DOUBTFUL |
		    stall->for_reply * RECORD_FOR_REPLY | root->released * RECORD_RELEASED);
	if (stall->kind == STALL_WAITING) {
		PUT(encoder, stall->cause);
		put_holder(encoder, &stall->culprit);
		put_cgroup(encoder, stall->quota);
	} else if (stall->kind == STALL_BLOCKED) {
		put_thread(encoder, root->thread);
		PUT(encoder, stall->reason, root->ns, root->state, root->reason, root->state_ns,
		    root->unknown_ns);
	} else {
		put_thread(encoder, stall->caller);
		PUT(encoder, stall->usual);
	}
}

/* The culprit of its main cause stays, wherever it ranks. */
static void put_wait(struct encoder *encoder, const struct wait_record *wait)
{
	const struct holder *main = wait_record_culprit(wait);
	size_t count = MAX(MIN(wait->n_culprits, STORED_WAIT_CULPRITS),
			   main ? (size_t)(main - wait->culprits) + 1 : 0);

	put_thread(encoder, wait->thread);
	put_thread(encoder, wait->waker);
	put_cgroup(encoder, wait->quota);
	put_start(encoder, wait->start, wait->wall_start);
	PUT_ARRAY(encoder, wait->causes);
	PUT(encoder, wait->idle_elsewhere, wait->cpu, wait->waker_kind,
	    wait->partial * RECORD_PARTIAL | wait->preempted * RECORD_PREEMPTED, count);
	for (size_t i = 0; i < count; i++)
		put_holder(encoder, &wait->culprits[i]);
}

static void put_body(struct encoder *encoder, struct summary *summary)
{
	const struct overview *overview = &summary->overview;
	const struct load_figures *load = &overview->load;

	PUT(encoder, summary->extent.start, summary->extent.end, summary->extent.last_sequence);
	bytes_put_text(&encoder->out, json_format(summary->header));
	PUT(encoder, overview->duration, overview->gap_time, overview->lost, overview->app_lost,
	    overview->categories, overview->last_cpus, load->cpu_time, load->busy_time, load->wall,
	    load->per_cpu, load->per_thread);

	PUT(encoder, summary->cgroups.count);
	for (size_t i = 0; i < summary->cgroups.count; i++)
		put_cgroup_row(encoder, summary->cgroups.list[i]);
	PUT(encoder, summary->threads.count);
	for (size_t i = 0; i < summary->threads.count; i++) {
		put_thread(encoder, summary->threads.list[i]->thread);
		put_row(encoder, summary->threads.list[i]);
	}
	PUT(encoder, summary->n_stalls);
	for (size_t i = 0; i < summary->n_stalls; i++)
		put_stall(encoder, &summary->stalls[i]);
	PUT(encoder, summary->n_waits);
	for (size_t i = 0; i < summary->n_waits; i++)
		put_wait(encoder, &summary->waits[i]);
	PUT(encoder, summary->n_marks);
	for (size_t i = 0; i < summary->n_marks; i++) {
		PUT(encoder, summary->marks[i].wall_time);
		bytes_put_text(&encoder->out, summary->marks[i].text);
	}
}

int summary_encode(struct summary *summary, struct bytes *out)
{
	struct encoder encoder = {};

	put_body(&encoder, summary);
	bytes_put(out, SUMMARY_MAGIC, strlen(SUMMARY_MAGIC));
	bytes_put_number(out, SUMMARY_VERSION);
	bytes_put_sized(out, encoder.out.data, encoder.out.size);
	out->failed |= encoder.out.failed;

	bytes_done(&encoder.out);
	tdestroy(encoder.cgroups.tree, free);
	tdestroy(encoder.threads.tree, free);
	return out->failed ? -ENOMEM : 0;
}
