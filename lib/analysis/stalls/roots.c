/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/roots.h"

/* The work for a sleep follows its length, however many threads sleep behind one another. */
#define NS_PER_STEP (10 * NS_PER_US)
#define MIN_STEPS 64

/*
 * A thread whose past the timeline has forgotten may only have passed that time on to its wakers.
 * So it is shared out as the rest of that thread's path is, and counts as unknown.
 */
struct walk_sum {
	struct roots *roots;
	uint64_t known_until;
	double forgotten_per_known;
};

static void share_done(struct root_share *share)
{
	thread_info_unref(share->thread);
	whereabouts_free(share->whereabouts);
}

static struct root_share *share_for(struct roots *roots, const struct track *track)
{
	struct root_share *least = roots->shares;

	for (struct root_share *share = roots->shares; share < roots->shares + roots->count;
	     share++) {
		if (share->serial == track->serial)
			return share;
		if (share->total < least->total)
			least = share;
	}
	if (roots->count < MAX_ROOTS)
		least = &roots->shares[roots->count++];
	else
		share_done(least);
	*least = (struct root_share){track->serial, .thread = thread_info_ref(track->info)};
	return least;
}

static int add_step(void *userdata, const struct step *step)
{
	struct walk_sum *sum = userdata;
	uint64_t end = step->start + step->length, guessed;
	struct root_share *share;

	if (step->known_until > end && step->start >= sum->known_until) {
		sum->known_until = step->known_until;
		sum->forgotten_per_known = (double)step->length / (double)(step->known_until - end);
		return 0;
	}
	/* Between its tries, the stalled thread runs and waits a little. */
	if (step->depth == 0 && step->state != TIME_SLEEP)
		return 0;
	guessed = step->start < sum->known_until
			  ? (uint64_t)((double)step->length * sum->forgotten_per_known)
			  : 0;
	share = share_for(sum->roots, step->track);
	share->total += step->length + guessed;
	share->unknown += guessed;
	share->released |= step->depth == 1;
	if (step->state == TIME_RUN) {
		share->run += step->length;
	} else if (step->state == TIME_WAIT) {
		share->wait += step->length;
		share->causes[step->reason] += step->length;
	} else if (step->state == TIME_SLEEP) {
		share->reasons[step->reason] += step->length;
	} else {
		share->unknown += step->length;
	}
	return whereabouts_add(&share->whereabouts, step);
}

int roots_add(struct roots *roots, const struct timeline *timeline, struct track *track,
	      uint64_t since)
{
	roots->shares = roots->shares ?: reallocarray(NULL, MAX_ROOTS, sizeof(*roots->shares));
	if (!roots->shares)
		return -ENOMEM;
	return path_walk(timeline, track, since, track->end,
			 MIN_STEPS + (track->end - since) / NS_PER_STEP,
			 &(struct path_visitor){add_step, NULL, &(struct walk_sum){roots}});
}

struct root roots_largest(const struct roots *roots, const struct track *stalled)
{
	const struct root_share *largest = roots->shares;
	enum sleep_reason reason;
	struct root root;

	for (size_t i = 1; i < roots->count; i++)
		if (roots->shares[i].total > largest->total)
			largest = &roots->shares[i];
	if (roots->count == 0 || largest->serial == stalled->serial)
		return (struct root){};

	root = (struct root){largest->thread, largest->total, TIME_UNKNOWN,
			     .unknown_ns = largest->unknown, .released = largest->released};
	if (largest->run > root.state_ns) {
		root.state = TIME_RUN;
		root.state_ns = largest->run;
	}
	if (largest->wait > root.state_ns) {
		root.state = TIME_WAIT;
		root.reason = main_cause(largest->causes);
		root.state_ns = largest->wait;
	}
	reason = main_reason(largest->reasons);
	if (largest->reasons[reason] > root.state_ns) {
		root.state = TIME_SLEEP;
		root.reason = reason;
		root.state_ns = largest->reasons[reason];
	}
	root.code = whereabouts_code(largest->whereabouts, root.state, root.reason, root.state_ns);
	if (largest->whereabouts) {
		root.release = stack_main_code(largest->whereabouts->release);
		root.stolen = largest->whereabouts->stolen;
	}
	return root;
}

void roots_done(struct roots *roots)
{
	while (roots->count > 0)
		share_done(&roots->shares[--roots->count]);
	free(TAKE(roots->shares));
}
