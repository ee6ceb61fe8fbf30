/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "analysis/report/books.h"
#include "base/first-error.h"

/* 4 MiB, which tells every pair of 500 cgroups apart. */
#define NEIGHBOUR_SLOTS (256 * KIB)

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct account *account = previous ? previous->thread_data : NULL;
	struct report *report = userdata;
	struct cgroup_account *cgroup =
		actor->info ? cgroup_account_for(report, actor->cgroup) : NULL;

	if (actor->info && !cgroup)
		return -ENOMEM;
	if (report->options.without_threads)
		account = &report->everybody;
	/* A summary is read with selectors that it cannot know, and those go by cgroup. */
	else if (report->options.for_summary && account && account->cgroup != cgroup)
		account = NULL;
	account = account
			  ?: add_account(report,
					 (struct holder){NULL, actor->interrupt, actor->soft,
							 .host = actor->info ? current_host(report)
									     : NULL});
	if (!account)
		return -ENOMEM;
	account->n_actors++;
	view->thread_data = account;
	view->cgroup_data = cgroup;
	if (!cgroup)
		return 0;

	/* Its last actor has yet to hear of the time up to now, which is the old cgroup's. */
	if (account->cgroup != cgroup)
		settle_account(report, account);
	account->cgroup = cgroup;
	view->selected = is_selected(report, actor->info);
	/* It keeps the name that it was selected by. */
	if (view->selected || !account->selected) {
		thread_info_unref(account->holder.thread);
		account->holder.thread = thread_info_ref(actor->info);
	}
	account->selected |= view->selected;
	cgroup->selected |= view->selected;
	fold_accounts(report);
	return report->error;
}

static void on_actor_gone(void *userdata, const struct actor *actor, const struct actor_view *view)
{
	struct account *account = view->thread_data;
	struct report *report = userdata;

	/* There is no account if memory ran out. */
	if (account && view->cgroup_data && actor->has_run)
		account->has_run = ((struct cgroup_account *)view->cgroup_data)->has_run = true;
	if (account && --account->n_actors == 0 && account->holder.thread &&
	    account != &report->everybody)
		report->n_exited++;
}

/* Runs the statement for the thread's tally, and for its cgroup's unless that gets it later. */
#define IN_THREAD_TALLIES(view, statement) \
	do { \
		struct account *account_ = (view)->thread_data; \
		struct tally *tally = &account_->tally; \
		statement; \
		if (account_->is_settled) { \
			tally = ((struct cgroup_account *)(view)->cgroup_data)->current; \
			statement; \
		} \
	} while (0)

/* Runs the statement for each tally that a thread's time on that CPU is added to. */
#define IN_EACH_TALLY(report, view, cpu, statement) \
	do { \
		IN_THREAD_TALLIES(view, statement); \
		if ((report)->options.with_cpus) { \
			struct tally *tally = &(report)->cpus[cpu]; \
			statement; \
		} \
	} while (0)

static int on_run(void *userdata, const struct actor_view *view, const struct interval *run)
{
	uint64_t length = run->length, switches = run->end && !run->end->synthetic;

	IN_EACH_TALLY((struct report *)userdata, view, run->cpu,
		      (tally->time[TIME_RUN] += length, tally->switches += switches));
	return 0;
}

/* For sleep and unknown time, which belong to no CPU. */
static int on_off_cpu(void *userdata, const struct actor_view *view,
		      const struct interval *interval)
{
	const struct event *end = interval->end;

	IN_THREAD_TALLIES(view, tally->time[interval->kind] += interval->length);
	if (end && !end->synthetic)
		IN_EACH_TALLY((struct report *)userdata, view, end->cpu,
			      ++*(end->kind == EVENT_WAKEUP ? &tally->wakeups : &tally->switches));
	return 0;
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *sleep)
{
	enum sleep_reason reason = interval_reason(sleep);

	IN_THREAD_TALLIES(view, tally->reasons[reason] += sleep->length);
	return on_off_cpu(userdata, view, sleep);
}

static inline void add_wait_part(struct tally *tally, const struct wait_part *part)
{
	tally->time[TIME_WAIT] += part->length;
	tally->idle_elsewhere += part->idle_elsewhere;
	for (unsigned left = part->has_cause; left; left &= left - 1)
		tally->causes[__builtin_ctz(left)] += part->causes[__builtin_ctz(left)];
}

static int on_queued(void *userdata, const struct actor_view *view, const struct wait_part *part)
{
	struct cgroup_account *cgroup = view->cgroup_data;

	IN_EACH_TALLY((struct report *)userdata, view, part->cpu, add_wait_part(tally, part));
	if (unlikely(part->has_cause & 1U << CAUSE_THROTTLED))
		quota_vote(&cgroup->quota, &cgroup->quota_lead, part->quota,
			   part->causes[CAUSE_THROTTLED]);
	return 0;
}

static int on_migration(void *userdata, const struct actor_view *view, uint16_t to,
			enum distance distance)
{
	IN_EACH_TALLY((struct report *)userdata, view, to, tally->migrations[distance]++);
	return 0;
}

static void on_blame(void *userdata, const struct actor *culprit, enum cause cause, int64_t ns)
{
	const struct report *report = userdata;
	struct cgroup_account *cgroup = culprit->views[report->index].cgroup_data;
	struct account *account = culprit->views[report->index].thread_data;

	add_blame(&account->holder.ns, ns);
	account->holder.realtime = culprit->realtime;
	if (cause == CAUSE_OWN)
		add_blame(&account->own_blame, ns);
	if (cause == CAUSE_OWN || cause == CAUSE_NEIGHBOUR)
		add_blame(&cgroup->blame, ns);
	if (cause == CAUSE_NEIGHBOUR)
		add_blame(&cgroup->blame_here, ns);
}

static void on_neighbours(void *userdata, const struct cgroup_node *victims, int64_t n_victims,
			  const struct charge *charges, size_t count)
{
	struct report *report = userdata;
	struct cgroup_account *victim = victims->userdata[report->index];

	__builtin_prefetch(&victim->neighbours);
	for (const struct charge *charge = charges; charge < charges + count; charge++) {
		if (unlikely(report->n_charges == MAX_PENDING))
			add_pending_charges(report);
		report->charges[report->n_charges++] = (struct pending_charge){
			&victim->neighbours, {charge->cgroup, charge->ns * n_victims}};
	}
}

static inline void count_wait(struct report *report, struct tally *tally, const struct wait *wait)
{
	if (unlikely(report->n_waits == MAX_PENDING))
		add_pending_waits(report);
	if (unlikely(wait->partial)) {
		tally->partial_waits++;
		tally->longest_partial = MAX(tally->longest_partial, wait->length);
	} else {
		report->waits[report->n_waits++] =
			(struct histogram_entry){&tally->waits, wait->length};
	}
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct account *account = view->thread_data;
	struct cgroup_account *cgroup = view->cgroup_data;
	struct report *report = userdata;
	struct wait_record *record;
	/* A wait that is no longer than one of its thread's is nobody's worst. */
	bool is_worst = (account->is_settled || wait->length > account->tally.waits.max) &&
			wait->length > cgroup->worst_wait;

	if (unlikely(is_worst || wait->length >= MIN_STALL) && report->summary)
		note_wait(report, account, wait, is_worst);
	if (unlikely(is_worst)) {
		cgroup->worst_wait = wait->length;
		cgroup->worst_wall_start = wait->start + wait->overview->wall_offset;
	}
	IN_EACH_TALLY(report, view, wait->cpu, count_wait(report, tally, wait));
	if (unlikely(record = place_for_wait(report, wait->length))) {
		wait_record_init(record, wait);
		record->host = current_host(report);
	}
	return report->error;
}

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	struct report *report = userdata;
	struct stall on_host = *stall;

	/* Shorter stalls are shown only if there is no notable one. */
	finder_want_culprits_from(report->finder,
				  report->digest.notable.count > 0 ? NOTABLE_STALL / 2 : 0);
	on_host.host = current_host(report);
	if (actor->views[report->index].selected)
		return digest_add(&report->digest, &on_host)
			       ?: report->intervals
				  ? intervals_add_stall(report->intervals, &on_host)
				  : 0;
	return digest_add_other(&report->digest, &on_host,
				stall->held >= NOTABLE_STALL && stall->caller &&
					is_selected(report, stall->caller));
}

void report_add_stall(struct report *report, const struct actor *actor, const struct stall *stall)
{
	struct cgroup_account *cgroup = actor->views[report->index].cgroup_data;

	if (report->summary)
		note_stall(report, actor->views[report->index].thread_data, stall);
	if (stall->kind == STALL_BLOCKED && !stall->is_doubtful)
		cgroup->blocked[stall->reason] += stall->held - stall->told;
}

static int on_stream_begin(void *userdata, const struct overview *overview)
{
	return host_account_begin(&((struct report *)userdata)->hosts, overview);
}

static int move_to_host(struct cgroup_account *cgroup, struct host_account *host)
{
	struct tally *here = &cgroup->tally_here;
	int r = tally_merge(&host->tally, here) ?: tally_merge(&cgroup->tally, here);

	host_spread_add(&cgroup->hosts, host, here);
	if (cgroup->blame_here > host->culprit_ns) {
		host->culprit = cgroup->info;
		host->culprit_ns = cgroup->blame_here;
	}
	cgroup->blame_here = 0;
	tally_done(here);
	return r;
}

static void sum_cgroups(struct report *report)
{
	if (!report->options.sum_by)
		return;
	for (const struct cgroup_account *at = report->cgroups; at; at = at->next)
		if (at->selected)
			record_error(report, cgroup_sums_add(&report->sums,
							     report->options.sum_by(at->info),
							     at->current));
	record_error(report, cgroup_sums_end_host(&report->sums, report->hosts));
}

static bool has_seen_a_cpu(const struct analysis *analysis)
{
	for (unsigned i = 0; i < analysis_overview(analysis)->n_cpus; i++)
		if (analysis_cpu(analysis, i)->seen)
			return true;
	return false;
}

static int on_stream_end(void *userdata, const struct overview *overview)
{
	struct report *report = userdata;
	const struct summary *summary =
		summary_take_for_host(report->options.summaries, overview->header);

	settle_accounts(report);
	if (summary && report->hosts)
		record_error(report, add_summary(report, summary));
	digest_finish(&report->digest);
	if (report->spans && !has_seen_a_cpu(report->analysis))
		spans_forget_states(report->spans);
	if (!report->hosts)
		return report->error;
	host_account_end(report->hosts, overview);
	sum_cgroups(report);
	for (struct cgroup_account *at = report->cgroups; at; at = at->next)
		record_error(report, move_to_host(at, report->hosts));
	fold_accounts(report);
	return report->error;
}

static int on_app(void *userdata, const struct actor *actor, const struct event *event)
{
	const struct report *report = userdata;
	const struct actor_view *view = actor ? &actor->views[report->index] : NULL;

	if (report->summary)
		return actor && event_is_mark(event)
			       ? summary_add_mark(
					 report->summary,
					 event->time +
						 analysis_overview(report->analysis)->wall_offset,
					 event->app.data->name.text)
			       : 0;
	if (!actor) {
		spans_cut(report->spans, event->time);
		return 0;
	}
	return spans_take(report->spans, event, actor->info,
			  view->selected ? &((struct account *)view->thread_data)->tally : NULL,
			  analysis_overview(report->analysis)->wall_offset);
}

int report_new(const struct report_options *options, struct report **ret)
{
	CLEANUP(report_free)
	struct report *report =
		calloc(1, sizeof(*report) + options->n_worst * sizeof(struct wait_record));
	const struct observer observer = {
		.on_stream_begin = options->with_hosts ? on_stream_begin : NULL,
		.on_stream_end = on_stream_end,
		.on_actor = on_actor,
		.on_actor_gone = on_actor_gone,
		.on_run = on_run,
		.on_sleep = on_sleep,
		.on_unknown = on_off_cpu,
		.on_queued = on_queued,
		.on_migration = on_migration,
		.on_steal = add_steal,
		.on_frequency = add_frequency,
		.on_blame = options->without_blame ? NULL : on_blame,
		.on_neighbours = options->without_blame ? NULL : on_neighbours,
		.on_wait = on_wait,
		.on_app = options->with_spans || options->for_summary ? on_app : NULL,
		.wants_culprits = options->n_worst > 0 || options->for_summary,
		.hot_size = options->without_threads ? 0 : offsetof(struct account, holder),
		.userdata = report,
	};
	int index;

	if (!report)
		return -ENOMEM;
	report->options = *options;
	report->analysis = options->analysis;
	report->options.max_exited = options->max_exited ?: DEFAULT_MAX_EXITED;
	report->budget =
		(struct neighbour_budget){NEIGHBOUR_SLOTS, options->max_neighbours ?: UINT32_MAX};
	report->everybody.is_settled = true;
	if ((options->with_spans && !(report->spans = spans_new())) ||
	    (options->for_summary && !(report->summary = summary_new())) ||
	    (!report->analysis && analysis_new(&report->analysis) < 0) ||
	    (index = analysis_add_observer(report->analysis, &observer)) < 0)
		return -ENOMEM;
	report->index = index;
	if (options->every && intervals_new(report->analysis, options->selector, options->every,
					    &report->intervals) < 0)
		return -ENOMEM;
	if (options->with_stalls &&
	    finder_new(report->analysis,
		       &(struct finder_options){on_stall, report, NOTABLE_STALL, true},
		       &report->finder) < 0)
		return -ENOMEM;
	*ret = TAKE(report);
	return 0;
}

int report_checkpoint(struct report *report)
{
	int r;

	analysis_checkpoint(report->analysis);
	r = report->finder ? finder_checkpoint(report->finder) : 0;
	digest_finish(&report->digest);
	settle_accounts(report);
	sum_cgroups(report);
	return report->error ?: r;
}

int report_settle(struct report *report)
{
	settle_accounts(report);
	return report->error;
}

void report_restart(struct report *report)
{
	for (unsigned i = 0; i < analysis_overview(report->analysis)->n_cpus; i++)
		tally_done(&report->cpus[i]);
	analysis_restart_figures(report->analysis);
	restart_accounts(report);
	cgroup_sums_done(&report->sums);
	report->speed = (struct cpu_speed){};
	digest_done(&report->digest);
	while (report->n_worst > 0)
		wait_record_done(&report->worst[--report->n_worst]);
}

void report_free(struct report *report)
{
	if (!report)
		return;
	/* Once the actors have gone, a restart frees every account. */
	if (report->analysis) {
		analysis_stop(report->analysis);
		report_restart(report);
	}
	if (!report->options.analysis)
		analysis_free(report->analysis);
	finder_free(report->finder);
	spans_free(report->spans);
	intervals_free(report->intervals);
	summary_free(report->summary);
	host_accounts_free(report->hosts);
	thread_info_unref(report->everybody.holder.thread);
	free(report);
}

struct analysis *report_analysis(const struct report *report)
{
	return report->analysis;
}

uint64_t report_folded_threads(const struct report *report)
{
	return report->n_folded;
}

const struct account *report_accounts(const struct report *report)
{
	return report->accounts;
}

const struct cgroup_account *report_cgroups(const struct report *report)
{
	return report->cgroups;
}

const struct tally *report_cpu(const struct report *report, unsigned cpu)
{
	return &report->cpus[cpu];
}

const struct host_account *report_hosts(const struct report *report)
{
	return report->hosts;
}

const struct cgroup_sum *report_sums(const struct report *report)
{
	return report->sums.list;
}

const struct spans *report_spans(const struct report *report)
{
	return report->spans;
}

struct intervals *report_intervals(const struct report *report)
{
	return report->intervals;
}

const struct report_options *report_options_of(const struct report *report)
{
	return &report->options;
}

const struct digest *report_digest(const struct report *report)
{
	return &report->digest;
}

int report_total(const struct report *report, struct tally *ret)
{
	int r = 0;

	*ret = (struct tally){};
	for (const struct cgroup_account *cgroup = report->cgroups; cgroup && r >= 0;
	     cgroup = cgroup->next)
		r = tally_merge(ret, &cgroup->tally);
	/* Summaries list their worst waits, though their tallies lack this figure. */
	for (size_t i = 0; i < report->n_worst; i++)
		if (report->worst[i].partial)
			ret->longest_partial = MAX(ret->longest_partial, report->worst[i].length);
	return r;
}

const struct wait_record *report_worst_waits(const struct report *report, size_t *ret_count)
{
	*ret_count = report->n_worst;
	return report->worst;
}
