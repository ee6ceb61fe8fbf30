/* SPDX-License-Identifier: MIT */

#include "daemon/config/triggers.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arguments.h"
#include "base/units.h"
#include "daemon/config/settings.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define DEFAULT_DAILY_CAP 20
#define MAX_DAILY_CAP 10000

static const struct duration_key {
	const char *key;
	size_t offset;
	uint64_t least, fallback;
} duration_keys[] = {
	{"WaitOver", offsetof(struct trigger, wait_over), NS_PER_US, 0},
	{"StallOver", offsetof(struct trigger, stall_over), NS_PER_MS, 0},
	{"Before", offsetof(struct trigger, before), 0, DEFAULT_BEFORE},
	{"After", offsetof(struct trigger, after), 0, DEFAULT_AFTER},
	{"Cooldown", offsetof(struct trigger, cooldown), 0, 5 * NS_PER_MINUTE},
};

static uint64_t *duration_in(const struct trigger *trigger, const struct duration_key *key)
{
	return (uint64_t *)((char *)trigger + key->offset);
}

static struct trigger *find_trigger(struct triggers *triggers, const char *name)
{
	for (size_t i = 0; i < triggers->count; i++)
		if (strcmp(triggers->list[i].name, name) == 0)
			return &triggers->list[i];
	return NULL;
}

struct trigger *triggers_open(struct triggers *triggers, const char *name, struct problem *problem)
{
	struct trigger *trigger;
	char free_name[sizeof(trigger->name)];

	if (name[strspn(name, NAME_CHARACTERS)] || strlen(name) >= sizeof(trigger->name)) {
		problem_add(problem,
			    "A trigger's name is up to %zu letters, digits, '-', '_' and '.'.",
			    sizeof(trigger->name) - 1);
		return NULL;
	}
	for (size_t number = triggers->count + 1; !*name; number++) {
		snprintf(free_name, sizeof(free_name), "trigger-%zu", number);
		if (!find_trigger(triggers, free_name))
			name = free_name;
	}
	trigger = find_trigger(triggers, name);
	if (trigger)
		return trigger;
	if (triggers->count == MAX_TRIGGERS) {
		problem_add(problem, "There can be at most %d triggers.", MAX_TRIGGERS);
		return NULL;
	}

	trigger = &triggers->list[triggers->count++];
	*trigger = (struct trigger){.daily_cap = DEFAULT_DAILY_CAP};
	snprintf(trigger->name, sizeof(trigger->name), "%s", name);
	for (size_t i = 0; i < ELEMENTS(duration_keys); i++)
		*duration_in(trigger, &duration_keys[i]) = duration_keys[i].fallback;
	return trigger;
}

void triggers_done(struct triggers *triggers)
{
	while (triggers->count > 0)
		selector_done(&triggers->list[--triggers->count].selector);
}

static enum criterion_kind criterion_for_key(const char *key)
{
	enum criterion_kind kind = 0;

	while (kind < N_CRITERION_KINDS && !same_key(key, criterion_keys[kind]))
		kind++;
	return kind;
}

bool trigger_key_is_list(const char *key)
{
	return criterion_for_key(key) < N_CRITERION_KINDS;
}

static const struct duration_key *find_duration_key(const char *key)
{
	for (size_t i = 0; i < ELEMENTS(duration_keys); i++)
		if (same_key(key, duration_keys[i].key))
			return &duration_keys[i];
	return NULL;
}

bool is_trigger_key(const char *key)
{
	return trigger_key_is_list(key) || find_duration_key(key) || same_key(key, "DailyCap");
}

static int set_daily_cap(struct trigger *trigger, const char *text, struct problem *problem)
{
	int64_t cap = DEFAULT_DAILY_CAP;

	if (*text && (parse_integer(text, &cap) < 0 || cap < 0 || cap > MAX_DAILY_CAP))
		return problem_add(problem, "DailyCap: '%s' is not a number from 0 to %d.", text,
				   MAX_DAILY_CAP);
	trigger->daily_cap = cap;
	return 0;
}

int trigger_set(struct trigger *trigger, const char *key, const char *text, struct problem *problem)
{
	const struct duration_key *duration = find_duration_key(key);

	if (trigger_key_is_list(key) && !*text) {
		selector_remove(&trigger->selector, criterion_for_key(key));
		return 0;
	}
	if (trigger_key_is_list(key))
		return selector_add(&trigger->selector, criterion_for_key(key), text) < 0
			       ? problem_add(problem, "Out of memory.")
			       : 0;
	if (same_key(key, "DailyCap"))
		return set_daily_cap(trigger, text, problem);
	if (duration && *text)
		return duration_value(duration->key, text, duration->least,
				      duration_in(trigger, duration), problem);
	if (duration) {
		*duration_in(trigger, duration) = duration->fallback;
		return 0;
	}
	return problem_add(
		problem,
		"Unknown key '%s'. A trigger's keys are WaitOver, StallOver, Cgroup, Unit, Pod, "
		"Container, Namespace, Process, Comm, Before, After, Cooldown and DailyCap.",
		key);
}

int triggers_check(const struct triggers *triggers, struct problem *problem)
{
	int r = 0;

	for (size_t i = 0; i < triggers->count; i++)
		if (triggers->list[i].wait_over == 0 && triggers->list[i].stall_over == 0)
			r = problem_add(
				problem,
				"%s: [" TRIGGER_SECTION
				" %s] needs WaitOver= or StallOver=, such as WaitOver=20ms.",
				triggers->list[i].origin, triggers->list[i].name);
	return r;
}

void triggers_print(const struct triggers *triggers, FILE *out)
{
	for (const struct trigger *trigger = triggers->list;
	     trigger < triggers->list + triggers->count; trigger++) {
		fprintf(out, "\n[" TRIGGER_SECTION " %s]\n", trigger->name);
		for (const struct criterion *at = trigger->selector.criteria; at; at = at->next)
			print_assignment(out, criterion_keys[at->kind], at->text, NULL);
		for (size_t i = 0; i < ELEMENTS(duration_keys); i++)
			if (*duration_in(trigger, &duration_keys[i]) >= duration_keys[i].least)
				print_assignment(out, duration_keys[i].key,
						 format_exact_duration(
							 *duration_in(trigger, &duration_keys[i]))
							 .text,
						 NULL);
		fprintf(out, "DailyCap=%" PRIu64 "\n", trigger->daily_cap);
	}
}
