/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The WHO options, which choose threads, and the advice for when they choose none, or less than
 * was likely meant. Failures are logged.
 */

#include "analysis/selector.h"
#include "analysis/summary/summary.h"
#include "client/options/command.h"

enum {
	OPTION_WHO = 0x500, /* plus the kind of criterion */
};

#define WHO_SHORT_OPTIONS "p:"

// clang-format off
#define WHO_OPTIONS \
	{"tid", required_argument, NULL, OPTION_WHO + BY_TID}, \
	{"pid", required_argument, NULL, OPTION_WHO + BY_PID}, \
	{"comm", required_argument, NULL, OPTION_WHO + BY_COMM}, \
	{"process", required_argument, NULL, OPTION_WHO + BY_PROCESS}, \
	{"cgroup", required_argument, NULL, OPTION_WHO + BY_CGROUP}, \
	{"unit", required_argument, NULL, OPTION_WHO + BY_UNIT}, \
	{"pod", required_argument, NULL, OPTION_WHO + BY_POD}, \
	{"container", required_argument, NULL, OPTION_WHO + BY_CONTAINER}, \
	{"namespace", required_argument, NULL, OPTION_WHO + BY_NAMESPACE}

#define WHO_HELP \
	"  -p, --pid N               Only this process. This and the next eight take lists: A,B\n" \
	"      --tid N               Only this thread\n" \
	"      --process GLOB        Only processes of this name, with all their threads\n" \
	"      --comm GLOB           Only threads of this name\n" \
	"      --cgroup GLOB         Only this cgroup and those below it, by path or as shown\n" \
	"      --unit NAME           Only this systemd unit\n" \
	"      --pod NAME            Only this Kubernetes pod: NAME or NAMESPACE/NAME\n" \
	"      --container NAME      Only this container, by name or by id\n" \
	"      --namespace NAME      Only the pods of this Kubernetes namespace\n"
// clang-format on

/* What was asked for, and what the trace has that is like it. NULL stands for no WHO at all. */
struct who;

/* Adds to the selector, and to *who, which it makes if that is NULL. */
int who_take_option(struct who **who, struct selector *selector, int code, const char *text);
void who_free(struct who *who);

/* Such as "--unit nginx --comm 'worker*'". It stays the who's. */
const char *who_text(const struct who *who);

/* Every reading of the trace goes through these. They fail only for lack of memory, unlogged. */
int who_see_events(struct who *who, const struct selector *selector, const struct event *events,
		   size_t count);
void who_see_summary(struct who *who, const struct summary *summary);

/* Says that nothing matched, and what comes nearest. Returns -ESRCH. */
int who_log_no_match(const struct who *who, const struct selector *selector);

typedef void (*advice_fn)(void *userdata, bool is_warning, const char *text);

/* After an answer: names the entries that matched nothing, and a process that matched in part. */
void who_give_advice(const struct who *who, advice_fn say, void *userdata);
void who_log_advice(const struct who *who);
