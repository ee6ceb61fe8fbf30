/* SPDX-License-Identifier: MIT */

/* What holds for the paths and the stalls of any schedule. */

#include <inttypes.h>

#include "analysis/stalls/finder.h"
#include "analysis/stalls/path.h"
#include "stream/pipeline.h"
#include "tests/unit/simulation.h"

#define ROUNDS 5

struct transcript {
	FILE *out;
	uint64_t time, own[N_TIME_KINDS];
	size_t n_stalls, deepest;
};

static int spell_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	struct transcript *transcript = userdata;

	ck_assert(stall->held <= stall->length && stall->root.ns <= stall->length);
	transcript->n_stalls++;
	/* The stream's end takes the threads in no order. */
	transcript->time +=
		(stall->start * 31 + stall->held) * (stall->thread->id.tid + 1000 * stall->kind) +
		(stall->root.thread ? stall->root.thread->id.tid * stall->root.ns : 0);
	return 0;
}

static int spell_step(void *userdata, const struct step *step)
{
	struct transcript *transcript = userdata;

	if (step->start != transcript->time || step->length == 0)
		ck_abort_msg("a step does not follow the last");
	transcript->time += step->length;
	transcript->deepest = MAX(transcript->deepest, step->depth);
	transcript->own[step->state] += step->depth == 0 ? step->length : 0;
	fprintf(transcript->out, "%u %d %" PRIu64 "\n", step->track->info->id.tid, step->state,
		step->length);
	return 0;
}

static void spell_paths(const struct timeline *timeline, const struct simulation *simulation,
			struct transcript *transcript)
{
	for (const struct life *life = simulation->lives;
	     life < simulation->lives + simulation->n_lives; life++) {
		struct track *track = timeline_find(timeline, life->id.tid, life->born);
		uint64_t end = life->died ?: simulation->time;

		if (end == life->born)
			continue;
		transcript->time = life->born;
		memset(transcript->own, 0, sizeof(transcript->own));
		ck_ok(path_walk(timeline, track, life->born, end, SIZE_MAX,
				&(struct path_visitor){spell_step, NULL, transcript}));
		if (transcript->time != end ||
		    transcript->own[TIME_RUN] != life->truth.time[TIME_RUN] ||
		    transcript->own[TIME_WAIT] != life->truth.time[TIME_WAIT])
			ck_abort_msg("the path of life %td", life - simulation->lives);
	}
}

/* Every life's path, and a sum of all stalls, through files of about so many events. */
static char *spell_all(const struct simulation *simulation, unsigned file_events)
{
	CLEANUP(timeline_free) struct timeline *timeline = NULL;
	CLEANUP(finder_free) struct finder *finder = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	CLEANUP(buffer_done) struct buffer files = {};
	char *text = NULL;
	size_t size;
	struct transcript transcript = {open_memstream(&text, &size)};

	ck_ok(analysis_new(&analysis));
	ck_ok(timeline_new(analysis, 0, &timeline));
	ck_ok(finder_new(analysis, &(struct finder_options){spell_stall, &transcript, MIN_STALL},
			 &finder));
	encode(&fxt_codec, &simulation->stream, file_events, &files);
	ck_ok(joiner_new(analysis_write, analysis, &joiner));
	ck_assert_int_eq(decode(&files, joiner_write, joiner), 0);
	ck_ok(joiner_finish(joiner));
	fprintf(transcript.out, "%zu stalls, %" PRIu64 "\n", transcript.n_stalls, transcript.time);
	spell_paths(timeline, simulation, &transcript);
	ck_assert(transcript.n_stalls > 10 && transcript.deepest > 1);
	fclose(transcript.out);
	return text;
}

TEST(steps_add_up_to_each_life_and_cutting_into_files_changes_no_path_or_stall)
{
	for (int round = 0; round < ROUNDS; round++) {
		CLEANUP(simulation_free) struct simulation *simulation = simulate(6000, round % 2);
		CLEANUP(free)
		char *whole = spell_all(simulation, 100000),
		     *cut = spell_all(simulation, 20 + 100 * round);

		ck_assert_msg(strcmp(whole, cut) == 0, "%.40s, and cut: %.40s", whole, cut);
	}
}
