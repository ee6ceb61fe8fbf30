/* SPDX-License-Identifier: MIT */

/* The list of categories that the socket gives. */

#include <sys/socket.h>

#include "daemon/apps/program.h"

/* So that the reply stays within a client's limit. */
#define MAX_LISTED 1500
#define MAX_LISTED_PIDS 8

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
