/* SPDX-License-Identifier: MIT */

#include "model/categories.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "channel/patterns.h"
#include "fxt/utf8.h"
#include "model/app-data.h"

static const struct {
	const char *name;
	enum category category;
} events[] = {
	{"sched_switch", CATEGORY_SCHED},
	{"sched_wakeup", CATEGORY_SCHED},
	{"sched_wakeup_new", CATEGORY_SCHED},
	{"sched_migrate_task", CATEGORY_SCHED},
	{"cpu_throttle", CATEGORY_THROTTLING},
	{"sleep_reason", CATEGORY_SLEEP_KINDS},
	{"hardirq", CATEGORY_IRQ},
	{"softirq", CATEGORY_IRQ},
};

static bool is_plain_text(const char *text)
{
	for (const char *at = text; *at; at++)
		if ((uint8_t)*at < ' ' || *at == '\x7f')
			return false;
	return utf8_is_valid(text, strlen(text));
}

static int add_pattern(char list[static MAX_CATEGORIES_TEXT], const char *pattern)
{
	size_t length = strlen(list);

	if (length + 1 + strlen(pattern) >= MAX_CATEGORIES_TEXT)
		return -E2BIG;
	stpcpy(stpcpy(list + length, length > 0 ? "," : ""), pattern);
	return 0;
}

int categories_add(struct categories *categories, const char *list)
{
	char name[MAX_PATTERN_SIZE + 1];
	size_t length;
	int r = -EINVAL;

	if (!is_plain_text(list))
		return -EINVAL;
	categories->kernel |= CATEGORY_SCHED;
	while (r != -E2BIG && (length = patterns_next(&list, name)) > 0) {
		bool all = strcasecmp(name, "all") == 0, irq = strcasecmp(name, "irq") == 0;

		r = length > MAX_PATTERN_SIZE ? -E2BIG : 0;
		if (all || irq)
			categories->kernel |= CATEGORY_IRQ;
		if (r == 0 && !irq && strcasecmp(name, "sched") != 0)
			r = add_pattern(categories->programs, all ? "*" : name);
	}
	return r;
}

int categories_value(const char *name, const char *list, struct categories *categories,
		     struct problem *problem)
{
	struct categories more = *categories;
	int r = categories_add(&more, list);

	if (r == -E2BIG)
		return problem_add(problem, "%s: the list, or a name in it, is too long.", name);
	if (r < 0)
		return problem_add(problem,
				   "%s needs a list such as 'irq,storage,net.*', or 'all'.", name);
	*categories = more;
	return 0;
}

int categories_option(const char *list, struct categories *categories)
{
	struct problem problem = {};

	return categories_value("--categories", list, categories, &problem) < 0
		       ? problem_log(&problem)
		       : 0;
}

json_object *categories_to_json(const struct categories *categories)
{
	json_object *list = json_object_new_array();
	char name[MAX_PATTERN_SIZE + 1];

	json_append(list, json_text("sched"));
	if (categories->kernel & CATEGORY_IRQ)
		json_append(list, json_text("irq"));
	for (const char *rest = categories->programs; patterns_next(&rest, name) > 0;)
		json_append(list, json_text(name));
	return list;
}

bool category_is_reserved(const char *name)
{
	static const char *const reserved[] = {"sched",   "irq",     "all",        "hardirq",
					       "softirq", "tracerd", MARK_CATEGORY};

	for (size_t i = 0; i < ELEMENTS(reserved); i++)
		if (strcasecmp(name, reserved[i]) == 0)
			return true;
	return false;
}

json_object *categories_to_event_names(unsigned categories)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < ELEMENTS(events); i++)
		if (categories & events[i].category)
			json_append(list, json_text(events[i].name));
	return list;
}

unsigned categories_from_event_names(const json_object *names)
{
	unsigned categories = 0;

	for (size_t at = 0; at < json_length(names); at++)
		for (size_t i = 0; i < ELEMENTS(events); i++)
			if (strcmp(json_text_at(names, at), events[i].name) == 0)
				categories |= events[i].category;
	return categories;
}
