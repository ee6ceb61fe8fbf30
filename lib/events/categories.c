/* SPDX-License-Identifier: MIT */

#include "events/categories.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	enum category category;
} events[] = {
	{"sched_switch", CATEGORY_SCHED},
	{"sched_wakeup", CATEGORY_SCHED},
	{"sched_wakeup_new", CATEGORY_SCHED},
	{"sched_migrate_task", CATEGORY_SCHED},
	{"cpu_throttle", CATEGORY_THROTTLING},
	{"hardirq", CATEGORY_IRQ},
	{"softirq", CATEGORY_IRQ},
};

unsigned category_for_name(const char *name)
{
	if (strcasecmp(name, "irq") == 0 || strcasecmp(name, "all") == 0)
		return CATEGORY_SCHED | CATEGORY_IRQ;
	return strcasecmp(name, "sched") == 0 ? CATEGORY_SCHED : 0;
}

int categories_parse(const char *text, unsigned *ret)
{
	CLEANUP(free) char *copy = strdup(text);
	unsigned categories = 0;

	if (!copy)
		return -ENOMEM;
	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		if (*name && !category_for_name(name))
			return -EINVAL;
		categories |= category_for_name(name);
	}
	if (categories == 0)
		return -EINVAL;
	*ret = categories;
	return 0;
}

json_object *categories_to_json(unsigned categories)
{
	json_object *list = json_object_new_array();

	json_append(list, json_text("sched"));
	if (categories & CATEGORY_IRQ)
		json_append(list, json_text("irq"));
	return list;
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
