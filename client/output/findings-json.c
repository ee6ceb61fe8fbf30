/* SPDX-License-Identifier: MIT */

#include "client/output/findings-json.h"

#include "analysis/label.h"
#include "base/timestamp.h"
#include "client/output/findings.h"
#include "model/categories.h"

void json_set_cgroup(json_object *object, const struct cgroup_info *cgroup)
{
	json_set_text(object, "cgroup", cgroup ? cgroup->path : NULL);
	json_set_text(object, "cgroup_name", cgroup ? cgroup_label(cgroup).text : NULL);
}

void json_set_thread(json_object *object, const struct thread_info *thread)
{
	json_set_number(object, "tid", thread->id.tid);
	json_set_number(object, "pid", thread->id.pid);
	json_set_text(object, "name", thread->name);
	json_set_cgroup(object, thread->id.cgroup);
}

/* Null for one that has outgrown 64 bits. */
static void set_time_sum(json_object *object, const char *key, uint64_t sum)
{
	json_set(object, key, sum < UINT64_MAX ? json_object_new_uint64(sum) : NULL);
}

json_object *causes_to_json(const uint64_t causes[static N_CAUSES])
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < N_CAUSES; i++)
		json_set_number(object, cause_names[i], causes[i]);
	return object;
}

json_object *reasons_to_json(const uint64_t reasons[static N_REASONS])
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < N_REASONS; i++)
		set_time_sum(object, reason_names[i], reasons[i]);
	return object;
}

json_object *cgroup_to_json(const struct cgroup_info *cgroup)
{
	json_object *object = cgroup ? json_object_new_object() : NULL;

	if (cgroup)
		json_set_cgroup(object, cgroup);
	return object;
}

/* Without wakeups, a thread that was never seen waiting may well have waited. */
static void mark_unknown(json_object *object, const struct tally *tally,
			 const struct overview *overview)
{
	static const char *const of_waits[] = {"wait_ns", "wait_p50_ns", "wait_p99_ns",
					       "wait_max_ns"};

	if (!overview->has_migrations)
		json_set(object, "migrations", NULL);
	if (overview->has_wakeups)
		return;
	json_set(object, "wakeups", NULL);
	for (size_t i = 0; i < ELEMENTS(of_waits) && tally->time[TIME_WAIT] == 0; i++)
		json_set(object, of_waits[i], NULL);
}

void json_set_tally(json_object *object, const struct tally *tally, const struct overview *overview)
{
	static const char *const times[N_TIME_KINDS] = {"run_ns", "wait_ns", "sleep_ns",
							"uninterruptible_ns", "unknown_ns"};
	json_object *distances = json_object_new_object();

	for (size_t i = 0; i < N_TIME_KINDS; i++)
		set_time_sum(object, times[i],
			     i == TIME_SLEEP ? tally_sleep(tally) : tally->time[i]);
	json_set_number(object, "switches", tally->switches);
	json_set_number(object, "wakeups", tally->wakeups);
	json_set_number(object, "migrations", tally_migrations(tally));
	for (size_t i = 0; i < N_DISTANCES; i++)
		json_set_number(distances, distance_names[i], tally->migrations[i]);
	json_set(object, "migrations_by_distance", distances);
	json_set_number(object, "waits", tally->waits.count);
	json_set_number(object, "partial_waits", tally->partial_waits);
	json_set_number(object, "wait_p50_ns", histogram_percentile(&tally->waits, 50));
	json_set_number(object, "wait_p99_ns", histogram_percentile(&tally->waits, 99));
	json_set_number(object, "wait_max_ns", tally->waits.max);
	json_set(object, "partial_wait_max_ns",
		 tally->longest_partial ? json_object_new_uint64(tally->longest_partial) : NULL);
	json_set(object, "causes", causes_to_json(tally->causes));
	json_set(object, "sleep_reasons", reasons_to_json(tally->reasons));
	json_set_number(object, "idle_elsewhere_ns", tally->idle_elsewhere);
	mark_unknown(object, tally, overview);
}

void json_set_time(json_object *object, const char *key, uint64_t wall_time)
{
	json_set_text(object, key, wall_time ? format_rfc3339(wall_time).text : NULL);
}

void json_set_overview(json_object *object, const struct report *report)
{
	const struct overview *overview = analysis_overview(report_analysis(report));
	json_set_text(object, "host",
		      overview->n_hosts == 1 ? json_get_text(overview->header, "host") : NULL);
	json_set_time(object, "start", overview->wall_start);
	json_set_number(object, "duration_ns", report_duration(report));
	json_set_number(object, "summarized_ns", overview->summarized / MAX(overview->n_hosts, 1));
	json_set_number(object, "unnamed_ns", report_unnamed_time(report).ns);
	json_set_number(object, "folded_threads", report_folded_threads(report));
	json_set_number(object, "gap_ns", overview->gap_time);
	json_set_number(object, "lost", overview->lost);
	json_set_number(object, "app_lost", overview->app_lost);
	json_set_bool(object, "throttling_known", overview->categories & CATEGORY_THROTTLING);
	json_set_bool(object, "partial_schedule", overview->is_partial);
	json_set_bool(object, "wakeups_known", overview->has_wakeups);
	json_set_bool(object, "sleep_reasons_known", overview->categories & CATEGORY_SLEEP_KINDS);
	json_set_bool(object, "irq_recorded", overview->categories & CATEGORY_IRQ);
}

json_object *thread_to_json(const struct thread_info *thread)
{
	json_object *object = thread ? json_object_new_object() : NULL;

	if (thread)
		json_set_thread(object, thread);
	return object;
}

json_object *holder_to_json(const struct holder *holder)
{
	json_object *object;

	if (!holder)
		return NULL;
	object = thread_to_json(holder->thread) ?: json_object_new_object();
	if (!holder->thread)
		json_set_text(object, "name", interrupt_name(holder->interrupt));
	json_set_text(object, "kind",
		      holder->thread ? "thread"
		      : holder->soft ? "softirq"
				     : "hardirq");
	json_set_number(object, "ns", holder->ns);
	json_set_bool(object, "realtime", holder->realtime);
	if (holder->host)
		json_set_text(object, "host", holder->host);
	return object;
}

json_object *wait_to_json(const struct wait_record *wait)
{
	json_object *object = json_object_new_object(), *culprits = json_object_new_array();

	json_set_text(object, "host", wait->host);
	json_set_time(object, "time", wait->wall_start);
	json_set_number(object, "start_ns", wait->start);
	json_set_thread(object, wait->thread);
	json_set_number(object, "cpu", wait->cpu);
	json_set_number(object, "wait_ns", wait->length);
	json_set_bool(object, "partial", wait->partial);
	json_set_text(object, "cause", cause_names[main_cause(wait->causes)]);
	json_set(object, "causes", causes_to_json(wait->causes));
	json_set_number(object, "idle_elsewhere_ns", wait->idle_elsewhere);
	json_set_text(object, "began_by",
		      wait->preempted ? "preemption" : waker_kind_names[wait->waker_kind]);
	json_set(object, "waker", thread_to_json(wait->waker));
	json_set(object, "culprit", holder_to_json(wait_record_culprit(wait)));
	json_set(object, "quota", cgroup_to_json(wait->quota));
	for (size_t i = 0; i < wait->n_culprits; i++)
		json_append(culprits, holder_to_json(&wait->culprits[i]));
	json_set(object, "ran_instead", culprits);
	return object;
}

json_object *worst_waits_to_json(const struct report *report)
{
	json_object *list = json_object_new_array();
	size_t count;
	const struct wait_record *waits = report_worst_waits(report, &count);

	for (size_t i = 0; i < count; i++)
		json_append(list, wait_to_json(&waits[i]));
	return list;
}

json_object *histogram_to_json(const struct histogram *histogram)
{
	json_object *list = json_object_new_array();

	for (size_t decade = 0; decade < N_DECADES; decade++) {
		json_object *entry = json_object_new_object();

		json_set(entry, "below_ns",
			 decade + 1 < N_DECADES ? json_object_new_uint64(decade_limit(decade))
						: NULL);
		json_set_number(entry, "waits", waits_in_decade(histogram, decade));
		json_append(list, entry);
	}
	return list;
}

json_object *blame_to_json(const struct blame *blame)
{
	json_object *entry = json_object_new_object(), *victim = json_object_new_object();
	json_object *culprit = blame->culprit ? json_object_new_object() : NULL;

	json_set_cgroup(victim, blame->victim->info);
	if (culprit)
		json_set_cgroup(culprit, blame->culprit->info);
	json_set(entry, "victim", victim);
	json_set_text(entry, "cause", cause_names[blame->cause]);
	json_set(entry, "culprit", culprit);
	json_set(entry, "quota",
		 cgroup_to_json(blame->cause == CAUSE_THROTTLED ? blame->victim->quota : NULL));
	json_set_number(entry, "ns", blame->ns);
	return entry;
}
