/* SPDX-License-Identifier: MIT */

#include "analysis/code.h"

#define MIN_SAMPLES 3
#define MAX_FUNCTIONS 4096

/* From the least telling to the most. */
enum frame_rank {
	RANK_NONE,
	RANK_KERNEL,
	RANK_WITHOUT_SYMBOL,
	RANK_OWN,
};

struct candidate {
	uint32_t checksum;
	uint32_t last_stack; /* a recursion counts once */
	uint64_t ns;
	double depth_sum; /* of its distance from the innermost frame, weighted by time */
	enum frame_rank rank;
	struct code code;
};

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static enum frame_rank rank_of(const struct frame_name *frame)
{
	static const char *const libraries[] = {"libc.",    "libc-",      "libm.",     "libm-",
						"ld-",      "libpthread", "libstdc++", "libc++",
						"libgcc_s", "[vdso]"};
	static const char *const runtimes[] = {
		"[",     "__",       "_start", "pthread_", "runtime.",
		"sync.", "syscall.", "std::",  "<std::",   "core::"};

	if (frame_is_kernel(frame))
		return frame->function[0] == '[' ? RANK_NONE : RANK_KERNEL;
	if (starts_with_any(frame->module, libraries, ELEMENTS(libraries)) ||
	    starts_with_any(frame->function, runtimes, ELEMENTS(runtimes)))
		return RANK_NONE;
	return frame_has_symbol(frame) ? RANK_OWN : RANK_WITHOUT_SYMBOL;
}

size_t main_frame(const struct frame_name *frames, size_t count)
{
	enum frame_rank best = RANK_NONE;
	size_t found = 0;

	for (size_t i = 0; i < count && best < RANK_OWN; i++) {
		enum frame_rank rank = rank_of(&frames[i]);

		found = rank > best ? i : found;
		best = MAX(best, rank);
	}
	return found;
}

struct code stack_main_code(struct stack *stack)
{
	struct frame_name frames[MAX_STACK_FRAMES];
	size_t count = stack ? stack_frames(stack, frames) : 0, found;

	if (count == 0)
		return (struct code){};
	found = main_frame(frames, count);
	return rank_of(&frames[found]) == RANK_NONE
		       ? (struct code){}
		       : (struct code){stack, found, frame_is_kernel(&frames[found])};
}

const char *code_function(const struct code *code)
{
	struct frame_name frames[MAX_STACK_FRAMES];

	return code->stack && code->frame < stack_frames(code->stack, frames)
		       ? frames[code->frame].function
		       : NULL;
}

/* NULL if it is one too many, or if another has its checksum. */
static struct candidate *candidate_for(struct code_votes *votes, struct code code,
				       const struct frame_name *frame, int *ret_error)
{
	uint32_t checksum = text_checksum(frame->function, strlen(frame->function)) ?: 1;
	struct candidate *candidate = id_table_find(&votes->functions, checksum);

	if (candidate)
		return strcmp(code_function(&candidate->code), frame->function) == 0 ? candidate
										     : NULL;
	if (votes->functions.count >= MAX_FUNCTIONS)
		return NULL;
	candidate = id_table_ensure(&votes->functions, checksum);
	if (!candidate) {
		*ret_error = -ENOMEM;
		return NULL;
	}
	candidate->code = code;
	stack_ref(code.stack);
	return candidate;
}

int code_votes_add(struct code_votes *votes, struct stack *stack, uint64_t ns, bool is_sample)
{
	struct frame_name frames[MAX_STACK_FRAMES];
	size_t count = stack_frames(stack, frames);
	int r = 0;

	if (count == 0)
		return 0;
	if (votes->n_stacks++ == 0)
		votes->functions = SMALL_ID_TABLE(struct candidate);
	votes->n_samples += is_sample;
	votes->total += ns;
	for (size_t i = 0; i < count && r >= 0; i++) {
		enum frame_rank rank = rank_of(&frames[i]);
		struct candidate *candidate =
			rank == RANK_NONE
				? NULL
				: candidate_for(votes, (struct code){stack, i, rank == RANK_KERNEL},
						&frames[i], &r);

		if (!candidate || candidate->last_stack == votes->n_stacks)
			continue;
		candidate->last_stack = votes->n_stacks;
		candidate->rank = rank;
		candidate->ns += ns;
		candidate->depth_sum += (double)i * (double)ns;
	}
	return r;
}

struct code code_votes_winner(const struct code_votes *votes, uint64_t length)
{
	const struct candidate *candidate, *best = NULL;

	if (votes->total < length / 2 || votes->total == 0 ||
	    (votes->n_samples > 0 && votes->n_samples < MIN_SAMPLES))
		return (struct code){};
	ID_TABLE_FOREACH(candidate, &votes->functions)
		if (candidate->ns >= votes->total - votes->total / 4 &&
		    (!best || candidate->rank > best->rank ||
		     (candidate->rank == best->rank &&
		      candidate->depth_sum / (double)candidate->ns <
			      best->depth_sum / (double)best->ns)))
			best = candidate;
	return best ? best->code : (struct code){};
}

void code_votes_done(struct code_votes *votes)
{
	const struct candidate *candidate;

	ID_TABLE_FOREACH(candidate, &votes->functions)
		stack_unref(candidate->code.stack);
	id_table_clear(&votes->functions);
	*votes = (struct code_votes){};
}
