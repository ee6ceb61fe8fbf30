/* SPDX-License-Identifier: MIT */

/* Programs' categories: learning them, and turning them on and off. */

#include "base/clock.h"
#include "base/text.h"
#include "daemon/apps/program.h"

/* Gives a name that can be asked for, and that no reader takes for one of ours. */
static void name_category(struct program_category *category, const char *shared)
{
	char raw[CATEGORY_SIZE], name[UTF8_REPAIRED_SIZE(CATEGORY_SIZE)];
	size_t size;

	memcpy(raw, shared, sizeof(raw));
	size = utf8_repair(name, raw, strnlen(raw, sizeof(raw) - 1));
	size = utf8_trim(name, MIN(size, CATEGORY_SIZE - 1));
	name[size] = '\0';
	for (char *at = name; *at; at++)
		if ((uint8_t)*at <= ' ' || *at == ',' || *at == '\x7f')
			*at = '_';
	memcpy(stpcpy(category->name,
		      size == 0 || category_is_reserved(name) ? RENAMED_PREFIX : ""),
	       name, size + 1);
}

/* A new category is on already, unless the program has disconnected since. */
static void tell(struct program *program, unsigned index, bool wanted)
{
	uint8_t *state = &program->channel->states[index];

	program->n_wanted += wanted - program->categories[index].wanted;
	program->categories[index].wanted = wanted;
	if (wanted && index < program->n_categories)
		__atomic_fetch_or(state, TO_DAEMON, __ATOMIC_RELAXED);
	else
		__atomic_fetch_and(state, ~(UNANSWERED | (wanted ? 0 : TO_DAEMON)),
				   __ATOMIC_RELAXED);
}

static bool is_wanted(const struct program *program, unsigned index)
{
	return feed_wants(program->apps->feed, program->categories[index].name);
}

void program_learn_categories(struct program *program)
{
	uint32_t count = __atomic_load_n(&program->channel->n_categories, __ATOMIC_ACQUIRE);

	for (unsigned i = program->n_categories; i < MIN(count, MAX_CATEGORIES); i++) {
		name_category(&program->categories[i], program->channel->names[i]);
		tell(program, i, is_wanted(program, i));
		program->n_categories++;
	}
}

void program_apply_requested_categories(struct program *program)
{
	if (!program->channel)
		return;
	/* Its rings have gone unread, and hold only what it wrote before it had an answer. */
	if (program->n_wanted == 0 &&
	    program->n_categories ==
		    __atomic_load_n(&program->channel->n_categories, __ATOMIC_RELAXED))
		program_skip(program);
	program_learn_categories(program);
	for (unsigned i = 0; i < program->n_categories; i++) {
		bool wanted = is_wanted(program, i);

		if (program->categories[i].wanted && !wanted)
			queue_cut(program, ENTRY_CUT_CATEGORY, i, boot_time());
		if (program->categories[i].wanted != wanted)
			tell(program, i, wanted);
	}
}
