/* SPDX-License-Identifier: MIT */

#include "analysis/report/report.h"

#include <errno.h>
#include <string.h>

#include "analysis/stalls/finder.h"
#include "base/id-table.h"
#include "base/limits.h"

/* Past this many, cgroups share a number, and their blame is not told apart in pairs. */
#define LAST_NUMBER UINT16_MAX
#define STALLS_WITH_CULPRITS 10

/* The wait of one cgroup's threads behind another's. */
struct pair {
	uint32_t numbers;
	uint64_t ns;
	const struct cgroup_account *victim, *culprit;
};

struct report {
	struct report_options options;
	struct analysis *analysis;
	size_t index; /* among its observers */

	struct account *accounts, everybody;
	size_t n_accounts;
	struct cgroup_account *cgroups;
	uint32_t n_cgroups;
	struct host_account *hosts; /* the first is being read */
	struct id_table pairs;
	struct spans *spans;
	struct finder *finder;
	struct digest digest;
	struct tally cpus[MAX_CPUS];
	size_t n_worst;
	struct wait_record worst[];
};

static const char *current_host(const struct report *report)
{
	return report->hosts ? report->hosts->name : NULL;
}

static bool is_selected(const struct report *report, const struct thread_info *info)
{
	const struct thread_info *only = report->options.only;
	const char *only_host = report->options.only_host;

	if (only_host && strcmp(only_host, current_host(report) ?: "") != 0)
		return false;

	if (only)
		return info->id.tid == only->id.tid && thread_info_continues(info, only);
	return !report->options.selector || selector_matches(report->options.selector, info);
}

static void number_cgroup(struct report *report, struct cgroup_account *cgroup)
{
	report->n_cgroups++;
	cgroup->number = MIN(report->n_cgroups, LAST_NUMBER);
}

static struct cgroup_account *cgroup_account_for(struct report *report, const struct actor *actor)
{
	struct cgroup_node *node = actor->cgroup;
	struct cgroup_account *cgroup = node->userdata[report->index];

	if (cgroup || !(cgroup = malloc(sizeof(*cgroup))))
		return cgroup;
	*cgroup =
		(struct cgroup_account){.info = node->info, .next = report->cgroups, .node = node};
	cgroup->current = report->options.with_hosts ? &cgroup->tally_here : &cgroup->tally;
	number_cgroup(report, cgroup);
	report->cgroups = node->userdata[report->index] = cgroup;
	node->references++;
	return cgroup;
}

static void drop_account(struct report *report, struct account **link)
{
	struct account *account = *link;

	*link = account->next;
	tally_done(&account->tally);
	thread_info_unref(account->holder.thread);
	free(account);
	report->n_accounts--;
}

/* Drops exited threads that were neither selected nor culprits. Fails if that frees too few. */
static bool make_room(struct report *report)
{
	if (likely(report->n_accounts < MAX_ANALYSED_THREADS))
		return true;
	for (struct account **link = &report->accounts, *account; (account = *link);)
		if (account->n_actors == 0 && !account->selected && account->holder.ns == 0)
			drop_account(report, link);
		else
			link = &account->next;
	return report->n_accounts < MAX_ANALYSED_THREADS - MAX_ANALYSED_THREADS / 16;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct account *account = previous ? previous->thread_data : NULL;
	struct report *report = userdata;
	struct cgroup_account *cgroup = actor->info ? cgroup_account_for(report, actor) : NULL;

	if (actor->info && !cgroup)
		return -ENOMEM;
	if (report->options.without_threads)
		account = &report->everybody;
	if (!account) {
		if (!make_room(report))
			return ERROR_ANALYSED_THREADS;
		account = malloc(sizeof(*account));
		if (!account)
			return -ENOMEM;
		*account = (struct account){
			.holder = {NULL, actor->interrupt, actor->soft,
				   .host = actor->info ? current_host(report) : NULL},
			.next = report->accounts};
		report->accounts = account;
		report->n_accounts++;
	}
	account->n_actors++;
	view->thread_data = account;
	view->cgroup_data = cgroup;
	if (!cgroup)
		return 0;

	view->selected = is_selected(report, actor->info);
	/* It keeps the name that it was selected by. */
	if (view->selected || !account->selected) {
		thread_info_unref(account->holder.thread);
		account->holder.thread = thread_info_ref(actor->info);
	}
	account->selected |= view->selected;
	cgroup->selected |= view->selected;
	return 0;
}

static void on_actor_gone(void *userdata, const struct actor_view *view)
{
	struct account *account = view->thread_data;

	/* There is no account if the limit on threads was reached. */
	if (account)
		account->n_actors--;
}

/* Runs the statement for each tally that a thread's time on that CPU is added to. */
#define IN_EACH_TALLY(report, view, cpu, statement) \
	do { \
		struct tally *tally = &((struct account *)(view)->thread_data)->tally; \
		statement; \
		tally = ((struct cgroup_account *)(view)->cgroup_data)->current; \
		statement; \
		if ((report)->options.with_cpus) { \
			tally = &(report)->cpus[cpu]; \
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

	((struct account *)view->thread_data)->tally.time[interval->kind] += interval->length;
	((struct cgroup_account *)view->cgroup_data)->current->time[interval->kind] +=
		interval->length;
	if (end && !end->synthetic)
		IN_EACH_TALLY((struct report *)userdata, view, end->cpu,
			      ++*(end->kind == EVENT_WAKEUP ? &tally->wakeups : &tally->switches));
	return 0;
}

static int on_sleep(void *userdata, const struct actor_view *view, const struct interval *sleep)
{
	enum sleep_reason reason = interval_reason(sleep);

	((struct account *)view->thread_data)->tally.reasons[reason] += sleep->length;
	((struct cgroup_account *)view->cgroup_data)->current->reasons[reason] += sleep->length;
	return on_off_cpu(userdata, view, sleep);
}

/* Elects the one with the majority of the time, in one pass. */
static void vote_for_quota(struct cgroup_account *cgroup, struct cgroup_info *quota, uint64_t ns)
{
	if (cgroup->quota && strcmp(cgroup->quota->path, quota->path) == 0) {
		cgroup->quota_lead += ns;
	} else if (cgroup->quota_lead >= ns) {
		cgroup->quota_lead -= ns;
	} else {
		cgroup_info_unref(cgroup->quota);
		cgroup->quota = cgroup_info_ref(quota);
		cgroup->quota_lead = ns - cgroup->quota_lead;
	}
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
	IN_EACH_TALLY((struct report *)userdata, view, part->cpu, add_wait_part(tally, part));
	if (unlikely(part->quota))
		vote_for_quota(view->cgroup_data, part->quota, part->causes[CAUSE_THROTTLED]);
	return 0;
}

static int on_migration(void *userdata, const struct actor_view *view, uint16_t to,
			enum distance distance)
{
	IN_EACH_TALLY((struct report *)userdata, view, to, tally->migrations[distance]++);
	return 0;
}

/* Negative blame may correct time from before the figures were restarted, so stop at zero. */
static inline void add_blame(uint64_t *sum, int64_t ns)
{
	*sum = MAX((int64_t)*sum + ns, 0);
}

static void on_blame(void *userdata, const struct cgroup_node *victims, const struct actor *culprit,
		     enum cause cause, int64_t ns)
{
	struct report *report = userdata;
	const struct cgroup_account *victim = victims->userdata[report->index];
	struct cgroup_account *cgroup = culprit->views[report->index].cgroup_data;
	struct account *account = culprit->views[report->index].thread_data;
	struct pair *pair;

	add_blame(&account->holder.ns, ns);
	account->holder.realtime = culprit->realtime;
	if (cause == CAUSE_OWN)
		add_blame(&account->own_blame, ns);
	if (cause == CAUSE_OWN || cause == CAUSE_NEIGHBOUR)
		add_blame(&cgroup->blame, ns);
	if (cause != CAUSE_NEIGHBOUR)
		return;
	add_blame(&cgroup->blame_here, ns);
	pair = id_table_ensure(&report->pairs, victim->number << 16 | cgroup->number);
	if (likely(pair)) {
		*pair = (struct pair){pair->numbers, pair->ns, victim, cgroup};
		add_blame(&pair->ns, ns);
	}
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct cgroup_account *cgroup = view->cgroup_data;
	struct report *report = userdata;
	size_t at;
	int r = 0;

	if (unlikely(wait->partial))
		IN_EACH_TALLY(report, view, wait->cpu, tally->partial_waits++);
	else
		IN_EACH_TALLY(report, view, wait->cpu,
			      r |= histogram_add(&tally->waits, wait->length));
	if (unlikely(r < 0))
		return -ENOMEM;

	if (unlikely(wait->length > cgroup->worst_wait)) {
		cgroup->worst_wait = wait->length;
		cgroup->worst_wall_start = wait->start + wait->overview->wall_offset;
	}
	if (wait->length == 0 || report->options.n_worst == 0)
		return 0;
	if (report->n_worst == report->options.n_worst) {
		if (likely(wait->length <= report->worst[report->n_worst - 1].length))
			return 0;
		wait_record_done(&report->worst[--report->n_worst]);
	}
	for (at = report->n_worst++; at > 0 && report->worst[at - 1].length < wait->length; at--)
		report->worst[at] = report->worst[at - 1];
	wait_record_init(&report->worst[at], wait);
	report->worst[at].host = current_host(report);
	return 0;
}

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	struct report *report = userdata;
	const struct stall_list *worst = &report->digest.notable;
	size_t n_shown = MAX(report->options.n_worst, STALLS_WITH_CULPRITS);
	struct stall on_host = *stall;

	finder_want_culprits_from(report->finder, worst->count >= n_shown
							  ? worst->stalls[n_shown - 1].held
						  : worst->count > 0 ? NOTABLE_STALL / 2
								     : 0);
	on_host.host = current_host(report);
	if (actor->views[report->index].selected)
		return digest_add(&report->digest, &on_host);
	return digest_add_other(&report->digest, &on_host,
				stall->held >= NOTABLE_STALL && stall->caller &&
					is_selected(report, stall->caller));
}

void report_add_stall(const struct report *report, const struct actor *actor,
		      const struct stall *stall)
{
	struct cgroup_account *cgroup = actor->views[report->index].cgroup_data;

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
	uint64_t p99 = histogram_percentile(&here->waits, 99);
	int r = tally_merge(&host->tally, here) ?: tally_merge(&cgroup->tally, here);

	if (here->time[TIME_RUN] + here->time[TIME_WAIT] > 0 &&
	    (cgroup->n_hosts++ == 0 || p99 > cgroup->worst_host_p99)) {
		cgroup->worst_host = host;
		cgroup->worst_host_p99 = p99;
	}
	if (cgroup->blame_here > host->culprit_ns) {
		host->culprit = cgroup->info;
		host->culprit_ns = cgroup->blame_here;
	}
	cgroup->blame_here = 0;
	tally_done(here);
	return r;
}

static int on_stream_end(void *userdata, const struct overview *overview)
{
	struct report *report = userdata;
	int r = 0;

	host_account_end(report->hosts, overview);
	digest_finish(&report->digest);
	for (struct cgroup_account *at = report->cgroups; at && r >= 0; at = at->next)
		r = move_to_host(at, report->hosts);
	return r;
}

static int on_app(void *userdata, const struct actor *actor, const struct event *event)
{
	const struct report *report = userdata;
	const struct actor_view *view = actor ? &actor->views[report->index] : NULL;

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
		.on_stream_end = options->with_hosts ? on_stream_end : NULL,
		.on_actor = on_actor,
		.on_actor_gone = on_actor_gone,
		.on_run = on_run,
		.on_sleep = on_sleep,
		.on_unknown = on_off_cpu,
		.on_queued = on_queued,
		.on_migration = on_migration,
		.on_blame = options->without_blame ? NULL : on_blame,
		.on_wait = on_wait,
		.on_app = options->with_spans ? on_app : NULL,
		.wants_culprits = options->n_worst > 0,
		.userdata = report,
	};
	int index;

	if (!report)
		return -ENOMEM;
	report->options = *options;
	report->analysis = options->analysis;
	report->pairs = ID_TABLE(struct pair);
	if ((options->with_spans && !(report->spans = spans_new())) ||
	    (!report->analysis && analysis_new(&report->analysis) < 0) ||
	    (index = analysis_add_observer(report->analysis, &observer)) < 0)
		return -ENOMEM;
	report->index = index;
	if (options->with_stalls &&
	    finder_new(report->analysis, &(struct finder_options){on_stall, report, NOTABLE_STALL},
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
	return r;
}

static void restart_accounts(struct report *report)
{
	for (struct account **link = &report->accounts, *account; (account = *link);) {
		tally_done(&account->tally);
		account->holder.ns = account->own_blame = 0;
		if (account->n_actors > 0)
			link = &account->next;
		else
			drop_account(report, link);
	}
}

static void restart_cgroups(struct report *report)
{
	report->n_cgroups = 0;
	for (struct cgroup_account **link = &report->cgroups, *cgroup; (cgroup = *link);) {
		tally_done(&cgroup->tally);
		tally_done(&cgroup->tally_here);
		cgroup->blame = cgroup->worst_wait = cgroup->quota_lead = 0;
		memset(cgroup->blocked, 0, sizeof(cgroup->blocked));
		cgroup_info_unref(TAKE(cgroup->quota));
		if (cgroup->node->references > 1) {
			number_cgroup(report, cgroup);
			link = &cgroup->next;
			continue;
		}
		*link = cgroup->next;
		cgroup_node_unref(cgroup->node);
		free(cgroup);
	}
}

void report_restart(struct report *report)
{
	for (unsigned i = 0; i < analysis_overview(report->analysis)->n_cpus; i++)
		tally_done(&report->cpus[i]);
	analysis_restart_figures(report->analysis);
	tally_done(&report->everybody.tally);
	restart_accounts(report);
	restart_cgroups(report);
	id_table_clear(&report->pairs);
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
	host_accounts_free(report->hosts);
	thread_info_unref(report->everybody.holder.thread);
	free(report);
}

struct analysis *report_analysis(const struct report *report)
{
	return report->analysis;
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

const struct spans *report_spans(const struct report *report)
{
	return report->spans;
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
	return r;
}

const struct wait_record *report_worst_waits(const struct report *report, size_t *ret_count)
{
	*ret_count = report->n_worst;
	return report->worst;
}

static int compare_blame(const void *a, const void *b)
{
	uint64_t first = ((const struct blame *)a)->ns, second = ((const struct blame *)b)->ns;

	return (first < second) - (first > second);
}

int report_blame(const struct report *report, struct blame **ret, size_t *ret_count)
{
	struct blame *list = calloc(report->pairs.count + (size_t)report->n_cgroups * N_CAUSES + 1,
				    sizeof(*list));
	const struct pair *pair;
	size_t count = 0;

	if (!list)
		return -ENOMEM;
	ID_TABLE_FOREACH(pair, &report->pairs)
		if (pair->ns > 0)
			list[count++] = (struct blame){pair->victim, pair->culprit, CAUSE_NEIGHBOUR,
						       pair->ns};
	for (const struct cgroup_account *cgroup = report->cgroups; cgroup; cgroup = cgroup->next)
		for (enum cause cause = 0; cause < N_CAUSES; cause++)
			if (cause != CAUSE_NEIGHBOUR && cgroup->tally.causes[cause] > 0)
				list[count++] =
					(struct blame){cgroup, cause == CAUSE_OWN ? cgroup : NULL,
						       cause, cgroup->tally.causes[cause]};
	qsort(list, count, sizeof(*list), compare_blame);
	*ret = list;
	*ret_count = count;
	return 0;
}
