/* SPDX-License-Identifier: MIT */

#include "analysis/report/blame.h"
#include "base/clock.h"
#include "model/state.h"
#include "stream/pipeline.h"
#include "tests/unit/simulation.h"

#define ROUNDS 10

/* Through files of about so many events, or with 0 as a live stream. */
static struct report *analyse(const struct event_batch *stream, unsigned file_events)
{
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	CLEANUP(buffer_done) struct buffer files = {};
	struct report *report = NULL;

	ck_ok(report_new(&(struct report_options){.n_worst = 20}, &report));
	if (file_events == 0 && stream->events) {
		const struct event end = {.time = stream->events[stream->count - 1].time,
					  .kind = EVENT_FILE_END};

		check_promises(stream);
		ck_ok(analysis_write(report_analysis(report), stream->events, stream->count));
		ck_ok(analysis_write(report_analysis(report), &end, 1));
		return report;
	}
	encode(&fxt_codec, stream, file_events, &files);
	ck_ok(joiner_new(analysis_write, report_analysis(report), &joiner));
	ck_assert_int_eq(decode(&files, joiner_write, joiner), 0);
	ck_ok(joiner_finish(joiner));
	return report;
}

static const struct account *account_of(const struct report *report, const struct life *life)
{
	for (const struct account *at = report_accounts(report); at; at = at->next)
		if (at->holder.thread && at->holder.thread->id.tid == life->id.tid &&
		    at->holder.thread->id.start_time == life->born)
			return at;
	abort();
}

static uint64_t sum(const uint64_t *values, size_t count)
{
	uint64_t total = 0;

	while (count-- > 0)
		total += values[count];
	return total;
}

#define SAME(a, b) (memcmp(a, b, sizeof(a)) == 0)

static void check_threads(const struct report *report, const struct simulation *simulation)
{
	for (const struct life *life = simulation->lives;
	     life < simulation->lives + simulation->n_lives; life++) {
		const struct account *account = account_of(report, life);
		const struct tally *got = &account->tally, *truth = &life->truth;

		if (!SAME(got->time, truth->time) ||
		    sum(got->time, N_TIME_KINDS) != (life->died ?: simulation->time) - life->born)
			ck_abort_msg("the states of life %td", life - simulation->lives);
		if (!SAME(got->reasons, truth->reasons) ||
		    sum(got->reasons, N_REASONS) != tally_sleep(got))
			ck_abort_msg("the reasons of life %td", life - simulation->lives);
		if (!SAME(got->causes, truth->causes) ||
		    sum(got->causes, N_CAUSES) != got->time[TIME_WAIT] ||
		    got->idle_elsewhere < truth->idle_elsewhere ||
		    got->idle_elsewhere > truth->idle_elsewhere + got->causes[CAUSE_THROTTLED] ||
		    got->idle_elsewhere > got->time[TIME_WAIT] - got->causes[CAUSE_THROTTLED])
			ck_abort_msg("the causes of life %td", life - simulation->lives);
		if (got->switches != truth->switches || got->wakeups != truth->wakeups ||
		    tally_migrations(got) != tally_migrations(truth) ||
		    got->waits.count != truth->waits.count || got->waits.max != truth->waits.max ||
		    account->holder.ns != life->blame)
			ck_abort_msg("the counts or the blame of life %td",
				     life - simulation->lives);
	}
}

static size_t index_of(const struct cgroup_account *cgroup)
{
	size_t i = 0;

	while (strcmp(simulated_cgroups[i], cgroup->info->path) != 0)
		i++;
	return i;
}

static void check_cgroups(const struct report *report, const struct simulation *simulation)
{
	uint64_t behind[N_CGROUPS][N_CGROUPS] = {};
	CLEANUP(free) struct blame *list = NULL;
	size_t count = 0;

	for (const struct cgroup_account *at = report_cgroups(report); at; at = at->next)
		ck_assert(SAME(at->tally.time, simulation->cgroup_time[index_of(at)]));
	ck_ok(report_blame(report, ONE_FOR_EACH_NEIGHBOUR, &list, &count));
	for (size_t i = 0; i < count; i++)
		if (list[i].culprit)
			behind[index_of(list[i].victim)][index_of(list[i].culprit)] += list[i].ns;
	ck_assert(SAME(behind, simulation->behind));
}

static void check_worst_waits(const struct report *report)
{
	size_t count;
	const struct wait_record *waits = report_worst_waits(report, &count);

	ck_assert_uint_eq(count, 20);
	for (const struct wait_record *wait = waits; wait < waits + count; wait++) {
		uint64_t named = 0, nameable = wait->length - wait->causes[CAUSE_THROTTLED] -
					       wait->causes[CAUSE_IDLE];

		for (size_t i = 0; i < wait->n_culprits; i++)
			named += wait->culprits[i].ns;
		ck_assert_uint_eq(sum(wait->causes, N_CAUSES), wait->length);
		ck_assert(wait->n_culprits < MAX_CULPRITS ? named == nameable : named <= nameable);
		ck_assert(wait == waits || wait[-1].length >= wait->length);
	}
}

TEST(every_figure_is_the_truth_however_the_trace_is_cut_into_files)
{
	static const unsigned file_events[] = {0, 100000, 300, 14};

	for (int round = 0; round < ROUNDS; round++) {
		CLEANUP(simulation_free) struct simulation *simulation = simulate(3000, false);

		for (size_t i = 0; i < ELEMENTS(file_events); i++) {
			CLEANUP(report_free)
			struct report *report = analyse(&simulation->stream, file_events[i]);
			struct tally total;

			check_threads(report, simulation);
			check_cgroups(report, simulation);
			check_worst_waits(report);
			ck_assert(memcmp(&analysis_overview(report_analysis(report))->load,
					 &simulation->load, sizeof(simulation->load)) == 0);
			ck_ok(report_total(report, &total));
			for (size_t cause = 0; cause < N_CAUSES; cause++)
				ck_assert((total.causes[cause] > 0) == (cause != CAUSE_UNKNOWN));
			tally_done(&total);
		}
	}
}

/* As for a consumer that falls behind now and then. Returns the time in gaps. */
static uint64_t add_gaps(const struct event_batch *stream, struct event_batch *out)
{
	static struct sched_state state;
	uint64_t total = 0;

	sched_state_init(&state);
	for (size_t i = 0; i < stream->count; i++) {
		const struct event *event = &stream->events[i];
		struct event gap = {.time = event->time, .kind = EVENT_GAP, .cpu = ALL_CPUS};
		size_t phase = i % 400;

		sched_state_apply(&state, event);
		if (phase <= 300 || i >= stream->count / 400 * 400) {
			event_batch_add(out, event);
			if (phase == 300 && i < stream->count / 400 * 400) {
				event_batch_add(out, &gap);
				total -= event->time;
			}
		} else if (phase == 399) {
			gap.kind = EVENT_GAP_END;
			event_batch_add(out, &gap);
			sched_state_replay(&state, event->time, event_batch_append, out);
			total += event->time;
		}
	}
	sched_state_reset(&state);
	return total;
}

TEST(time_in_a_gap_is_unknown_and_everything_still_adds_up)
{
	for (int round = 0; round < ROUNDS; round++) {
		CLEANUP(simulation_free) struct simulation *simulation = simulate(3000, true);
		CLEANUP(event_batch_done) struct event_batch stream = {};
		uint64_t in_gaps = add_gaps(&simulation->stream, &stream);
		CLEANUP(report_free) struct report *report = analyse(&stream, round % 2 ? 0 : 50);
		uint64_t partial = 0;

		ck_assert_uint_eq(analysis_overview(report_analysis(report))->gap_time, in_gaps);
		for (const struct life *life = simulation->lives;
		     life < simulation->lives + simulation->n_lives; life++) {
			const struct tally *got = &account_of(report, life)->tally;

			ck_assert_uint_eq(sum(got->time, N_TIME_KINDS),
					  simulation->time - life->born);
			ck_assert_uint_eq(sum(got->causes, N_CAUSES), got->time[TIME_WAIT]);
			ck_assert(got->time[TIME_UNKNOWN] >= in_gaps &&
				  got->time[TIME_WAIT] < life->truth.time[TIME_WAIT]);
			ck_assert(got->waits.max <= life->truth.waits.max);
			partial += got->partial_waits;
		}
		ck_assert_uint_gt(partial, 0);
	}
}

static void analyse_window(const struct buffer *file, uint64_t since, uint64_t until,
			   struct tally *ret)
{
	CLEANUP(report_free) struct report *report = NULL;
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	struct buffer copy = *file;

	ck_ok(report_new(&(struct report_options){}, &report));
	ck_ok(pipeline_init(&pipeline, &(struct range){since, until, true}, analysis_write,
			    report_analysis(report)));
	ck_assert_int_eq(decode(&copy, pipeline_write, &pipeline), 0);
	ck_ok(pipeline_finish(&pipeline));
	ck_ok(report_total(report, ret));
}

TEST(two_windows_add_up_to_the_whole)
{
	CLEANUP(simulation_free) struct simulation *simulation = simulate(3000, false);
	CLEANUP(buffer_done) struct buffer file = {};
	uint64_t run = 0, wait = 0;

	encode(&fxt_codec, &simulation->stream, 100000, &file);
	for (size_t i = 0; i < simulation->n_lives; i++) {
		run += simulation->lives[i].truth.time[TIME_RUN];
		wait += simulation->lives[i].truth.time[TIME_WAIT];
	}
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t middle = 1 + random_below(simulation->time - 1);
		struct tally first, second;

		analyse_window(&file, 0, middle, &first);
		analyse_window(&file, middle, NO_END, &second);
		ck_assert_uint_eq(first.time[TIME_RUN] + second.time[TIME_RUN], run);
		ck_assert_uint_eq(first.time[TIME_WAIT] + second.time[TIME_WAIT], wait);
		tally_done(&first);
		tally_done(&second);
	}
}

TEST(a_window_wholly_within_a_throttling_blames_no_neighbour)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = cgroup_info_new(9, "/a", 2, NULL);
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {.time = 1};
	struct tally total;

	give_birth(&world, 2);
	give_birth(&world, 4);
	add(&world, (struct event){.kind = EVENT_SWITCH, .change = {0, 2, 120, 120}});
	add(&world,
	    (struct event){.kind = EVENT_THROTTLE, .throttle = {cgroup, 0, STILL_THROTTLED}});
	add(&world, (struct event){.kind = EVENT_WAKEUP, .wakeup = {.tid = 4, .priority = 120}});
	/* In debt, and so for several periods and files. */
	world.time = 2 * NS_PER_SEC;
	give_birth(&world, 6);
	world.time = 4 * NS_PER_SEC;
	add(&world, (struct event){.kind = EVENT_THROTTLE, .throttle = {cgroup, 4000000, 0}});
	encode(&fxt_codec, &world.stream, 2, &file);
	event_batch_done(&world.stream);

	analyse_window(&file, 3000 * NS_PER_MS, 3020 * NS_PER_MS, &total);
	ck_assert(total.causes[CAUSE_THROTTLED] == 20 * NS_PER_MS && total.partial_waits == 1 &&
		  total.waits.count == 0);
	tally_done(&total);
}

TEST(a_wait_that_ended_unseen_is_unknown_time)
{
	const struct event wakeup = {.kind = EVENT_WAKEUP, .wakeup = {.tid = 4, .priority = 120}};
	CLEANUP(buffer_done) struct buffer file = {};
	struct world world = {.time = 1};
	struct tally total;
	uint64_t wait;

	give_birth(&world, 4);
	add(&world, wakeup);
	world.time += NS_PER_SEC;
	add(&world, wakeup);
	wait = -world.time;
	world.time += 30;
	add(&world, (struct event){.kind = EVENT_SWITCH, .change = {0, 4, 120, 120}});
	wait += world.time;
	encode(&fxt_codec, &world.stream, 100, &file);
	event_batch_done(&world.stream);

	analyse_window(&file, 0, NO_END, &total);
	ck_assert_uint_eq(total.time[TIME_WAIT], wait);
	ck_assert_uint_ge(total.time[TIME_UNKNOWN], NS_PER_SEC);
	ck_assert(total.waits.count == 1 && total.waits.max == wait && total.partial_waits == 0);
	tally_done(&total);
}

/* One observer of several, which holds the analysis to what observer.h says. */
struct witness {
	unsigned parity; /* of the tids that it selects */
	uint64_t time[N_TIME_KINDS], told_until[SIMULATED_TIDS], blame, wakeups;
};

static int witness_actor(void *userdata, const struct actor *actor, struct actor_view *view,
			 const struct actor_view *previous)
{
	struct witness *witness = userdata;

	view->selected = actor->info && actor->info->id.tid % 2 == witness->parity;
	if (view->selected) {
		view->thread_data = &witness->told_until[actor->info->id.tid];
		if (!previous)
			*(uint64_t *)view->thread_data = actor->info->id.start_time;
	}
	return 0;
}

static int witness_interval(void *userdata, const struct actor_view *view,
			    const struct interval *interval)
{
	struct witness *witness = userdata;
	uint64_t *until = view->thread_data;

	if (interval->start != *until ||
	    (interval->end && interval->end->time != *until + interval->length))
		ck_abort_msg("an interval at %lu does not follow the last", interval->start);
	*until += interval->length;
	witness->time[interval->kind] += interval->length;
	witness->wakeups += interval->end && interval->end->kind == EVENT_WAKEUP;
	return 0;
}

static int witness_wait(void *userdata, const struct actor_view *view, const struct wait_part *part)
{
	*(uint64_t *)view->thread_data += part->length;
	((struct witness *)userdata)->time[TIME_WAIT] += part->length;
	return 0;
}

static void witness_blame(void *userdata, const struct actor *culprit, enum cause cause, int64_t ns)
{
	((struct witness *)userdata)->blame += ns;
}

TEST(each_observer_hears_of_all_the_time_of_its_own_threads)
{
	CLEANUP(simulation_free) struct simulation *simulation = simulate(3000, false);
	CLEANUP(report_free) struct report *report = NULL;
	struct witness got[2] = {{0}, {1}}, expected[2] = {};

	ck_ok(report_new(&(struct report_options){}, &report));
	for (size_t i = 0; i < ELEMENTS(got); i++)
		ck_ok(analysis_add_observer(report_analysis(report),
					    &(struct observer){.on_actor = witness_actor,
							       .on_run = witness_interval,
							       .on_sleep = witness_interval,
							       .on_unknown = witness_interval,
							       .on_queued = witness_wait,
							       .on_blame = witness_blame,
							       .userdata = &got[i]}));
	ck_ok(analysis_write(report_analysis(report), simulation->stream.events,
			     simulation->stream.count));
	ck_ok(analysis_write(report_analysis(report),
			     &(struct event){simulation->time, EVENT_FILE_END}, 1));

	check_threads(report, simulation);
	for (const struct life *life = simulation->lives;
	     life < simulation->lives + simulation->n_lives; life++) {
		struct witness *truth = &expected[life->id.tid % 2];

		for (size_t kind = 0; kind < N_TIME_KINDS; kind++)
			truth->time[kind] += life->truth.time[kind];
		truth->wakeups += life->truth.wakeups;
		truth->blame += life->truth.time[TIME_WAIT] - life->truth.causes[CAUSE_IDLE] -
				life->truth.causes[CAUSE_THROTTLED];
	}
	for (size_t i = 0; i < ELEMENTS(got); i++)
		ck_assert(SAME(got[i].time, expected[i].time) &&
			  got[i].wakeups == expected[i].wakeups &&
			  got[i].blame == expected[i].blame);
}

static int compare_values(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

TEST(percentiles_are_within_one_percent)
{
	static const size_t counts[] = {1, 2, 7, 100, 256, 257, 600, 20000};
	static uint64_t values[20000];

	for (size_t i = 0; i < ELEMENTS(counts); i++) {
		struct histogram whole = {}, half = {};
		size_t count = counts[i];

		for (size_t j = 0; j < count; j++) {
			values[j] = (uint64_t)random_below(1U << (1 + random_below(30)))
				    << random_below(12);
			if (histogram_add(j % 2 ? &half : &whole, values[j]) < 0)
				ck_abort();
		}
		ck_ok(histogram_merge(&whole, &half));
		qsort(values, count, sizeof(*values), compare_values);
		for (unsigned percent = 1; percent <= 100; percent++) {
			uint64_t truth = values[(count * percent + 99) / 100 - 1],
				 got = histogram_percentile(&whole, percent);

			ck_assert_uint_le(MAX(got, truth) - MIN(got, truth), truth / 100);
		}
		ck_assert(whole.count == count && whole.max == values[count - 1]);
		histogram_done(&whole);
		histogram_done(&half);
	}
}
