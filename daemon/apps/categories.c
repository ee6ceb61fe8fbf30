/* SPDX-License-Identifier: MIT */

/* Programs' categories: learning them, turning them on and off, and listing them. */

#include "base/clock.h"
#include "base/text.h"
#include "daemon/apps/program.h"

/* So that the reply stays within a client's limit. */
#define MAX_LISTED 1500
#define MAX_LISTED_PIDS 8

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

static json_object *add_listed(json_object *by_name, const char *name, bool recorded)
{
	json_object *entry = json_get(by_name, name, json_type_object);

	if (entry || json_object_object_length(by_name) >= MAX_LISTED)
		return entry;
	entry = json_object_new_object();
	json_set_text(entry, "name", name);
	json_set_bool(entry, "recorded", recorded);
	json_set_number(entry, "programs", 0);
	json_set(entry, "pids", json_object_new_array());
	json_set(by_name, name, entry);
	return json_get(by_name, name, json_type_object);
}

static int compare_listed(const void *a, const void *b)
{
	const json_object *first = *(json_object *const *)a, *second = *(json_object *const *)b;

	return (json_get_number(first, "programs") > 0) - (json_get_number(second, "programs") > 0)
		       ?: strcmp(json_get_text(first, "name") ?: "",
				 json_get_text(second, "name") ?: "");
}

json_object *apps_list_categories(struct apps *apps)
{
	CLEANUP(json_object_put) json_object *by_name = json_object_new_object();
	json_object *reply = json_object_new_object(), *list = json_object_new_array();
	unsigned kernel = feed_kernel_categories(apps->feed);
	struct program *program;
	bool complete = true;

	json_set(reply, "categories", list);
	if (!by_name || !reply || !list)
		return reply;
	add_listed(by_name, "sched", kernel & CATEGORY_SCHED);
	add_listed(by_name, "irq", kernel & CATEGORY_IRQ);
	accept_programs(apps, SOMAXCONN);
	LIST_FOREACH(program, &apps->programs, link) {
		if (program->channel)
			program_learn_categories(program);
		for (unsigned i = 0; i < program->n_categories; i++) {
			json_object *entry = add_listed(by_name, program->categories[i].name,
							program->categories[i].wanted);
			json_object *pids = json_get(entry, "pids", json_type_array);

			complete = complete && entry;
			json_set_number(entry, "programs", json_get_number(entry, "programs") + 1);
			if (json_length(pids) < MAX_LISTED_PIDS)
				json_append(pids, json_object_new_int(program->pid));
		}
	}
	json_object_object_foreach(by_name, name, entry)
		if (*name)
			json_append(list, json_object_get(entry));
	json_object_array_sort(list, compare_listed);
	json_set_bool(reply, "complete", complete);
	return reply;
}
