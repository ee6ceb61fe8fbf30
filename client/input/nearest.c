/* SPDX-License-Identifier: MIT */

#include "client/input/nearest.h"

#include <ctype.h>
#include <string.h>

#include "model/cgroup-path.h"

#define MAX_COMPARED 96
/* A shorter text is within too many names by chance. */
#define MIN_CONTAINED 3
#define ONE_EDIT MAX_COMPARED
#define TOO_FAR UINT_MAX
#define SERVICE_SUFFIX ".service"

/* Levenshtein's, whatever the case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t row[MAX_COMPARED + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)a[i - 1]) !=
						      tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

static size_t length_without_suffix(const char *name)
{
	const char *dot = strrchr(name, '.');

	return MIN(dot && strcmp(dot, SERVICE_SUFFIX) == 0 ? (size_t)(dot - name) : strlen(name),
		   MAX_COMPARED);
}

/* A name that holds the text, or that the text holds, comes between one edit and two. */
static unsigned distance_between(const char *text, const char *name)
{
	char plain[MAX_COMPARED + 1], *end = plain;
	size_t length, name_length = length_without_suffix(name), edits;

	for (const char *at = text; at < text + length_without_suffix(text); at++)
		if (*at != '*')
			*end++ = *at;
	*end = '\0';
	length = end - plain;
	edits = edit_distance(plain, length, name, name_length);
	if (edits > 1 && MIN(length, name_length) >= MIN_CONTAINED &&
	    (strcasestr(name, plain) || strcasestr(plain, name)))
		return ONE_EDIT + edits;
	return 2 * edits <= MAX(length, name_length) ? edits * ONE_EDIT : TOO_FAR;
}

static void remove_at(struct nearest *nearest, size_t index)
{
	nearest->count--;
	memmove(&nearest->list[index], &nearest->list[index + 1],
		(nearest->count - index) * sizeof(*nearest->list));
}

/* Of two that are equally near, the one of the kind that was asked for wins, or else the first. */
static void insert(struct nearest *nearest, enum criterion_kind kind, const char *name,
		   unsigned distance)
{
	size_t at = 0;

	distance = 2 * distance + (kind != nearest->kind);
	for (size_t i = 0; i < nearest->count; i++)
		if (strcmp(nearest->list[i].name.text, name) == 0) {
			if (nearest->list[i].distance <= distance)
				return;
			remove_at(nearest, i);
		}
	while (at < nearest->count && nearest->list[at].distance <= distance)
		at++;
	if (at == MAX_NEAREST)
		return;
	nearest->count = MIN(nearest->count + 1, MAX_NEAREST);
	memmove(&nearest->list[at + 1], &nearest->list[at],
		(nearest->count - at - 1) * sizeof(*nearest->list));
	nearest->list[at] = (struct suggestion){kind, distance};
	snprintf(nearest->list[at].name.text, sizeof(struct label), "%s", name);
}

static void offer(struct nearest *nearest, enum criterion_kind kind, const char *name)
{
	unsigned distance;

	if (!*name || strcmp(name, UNKNOWN_THREAD_NAME) == 0)
		return;
	distance = distance_between(nearest->text, name);
	if (kind == BY_POD)
		distance = MIN(distance, distance_between(nearest->text, basename(name)));
	if (distance != TOO_FAR)
		insert(nearest, kind, name, distance);
}

/* An id is near nothing, but may be of the other kind. */
static void offer_id(struct nearest *nearest, enum criterion_kind kind, uint32_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", id);
	if (strcmp(text, nearest->text) == 0)
		insert(nearest, kind, text, kind == BY_TID);
}

void nearest_offer_thread(struct nearest *nearest, const struct thread_info *thread)
{
	offer_id(nearest, BY_PID, thread->id.pid);
	offer_id(nearest, BY_TID, thread->id.tid);
	if (criterion_is_id(nearest->kind))
		return;
	offer(nearest, BY_PROCESS, thread_info_process_name(thread));
	offer(nearest, BY_COMM, thread->name);
}

void nearest_offer_cgroup(struct nearest *nearest, const struct cgroup_info *cgroup)
{
	const char *id;
	char short_id[SHORT_ID_LENGTH + 1];

	if (!cgroup || criterion_is_id(nearest->kind))
		return;
	offer(nearest, BY_POD, pod_label(cgroup).text);
	offer(nearest, BY_NAMESPACE, namespace_label(cgroup).text);
	id = cgroup_container_in_pod(cgroup->path).id ?: cgroup_container(cgroup->path).id;
	snprintf(short_id, sizeof(short_id), "%s", id ?: "");
	offer(nearest, BY_CONTAINER, cgroup->container ?: "");
	offer(nearest, BY_CONTAINER, short_id);
	offer(nearest, BY_CONTAINER, cgroup_machine(cgroup->path).name);
	if (!id && !*pod_label(cgroup).text)
		offer(nearest, BY_UNIT, unit_label(cgroup).text);
	if (nearest->kind == BY_CGROUP)
		offer(nearest, BY_CGROUP,
		      *nearest->text == '/' ? cgroup->path : cgroup_label(cgroup).text);
}
