/* SPDX-License-Identifier: MIT */

#include "analysis/label.h"

#include <string.h>

#include "base/units.h"
#include "model/cgroup-path.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define SHORT_UID_LENGTH 8

struct container {
	const char *runtime, *id; /* NULL if there is none */
	const char *below;        /* the rest of the path */
};

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	size_t length = strlen(suffix);

	return (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0;
}

static const char *runtime_before(const char *path, const char *id)
{
	static const struct {
		const char *prefix, *runtime;
	} runtimes[] = {
		{"docker-", "docker"},
		{"docker/", "docker"},
		{"containerd-", "containerd"},
		{"containerd:", "containerd"},
		{"nerdctl-", "containerd"},
		{"libpod-", "podman"},
		{"crio-", "crio"},
		{"conmon-", "conmon"},
	};

	for (size_t i = 0; i < ELEMENTS(runtimes); i++)
		if (ends_with(path, id, runtimes[i].prefix))
			return runtimes[i].runtime;
	return "container";
}

/* The outermost, since that is the one that the host's tools know. */
static struct container find_container(const char *path)
{
	for (const char *at = path; *at;) {
		size_t length = strspn(at, "0123456789abcdef");

		if (length == ID_LENGTH)
			return (struct container){runtime_before(path, at), at, strchrnul(at, '/')};
		at += length ?: 1;
	}
	return (struct container){};
}

/* From the innermost unit on. A slice counts only if nothing is below it. */
static const char *from_unit(const char *path)
{
	static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
	const char *unit = path;

	for (const char *start = path, *end; *start == '/'; start = end) {
		end = strchrnul(++start, '/');
		for (size_t i = 0; i < ELEMENTS(suffixes); i++)
			if (ends_with(start, end, suffixes[i]) ||
			    (!*end && ends_with(start, end, ".slice")))
				unit = start;
	}
	return unit;
}

struct label cgroup_label(const struct cgroup_info *cgroup)
{
	const char *path = cgroup ? cgroup->path : "";
	struct pod_uid uid = cgroup_pod_uid(path);
	struct container container = find_container(*uid.text ? strstr(path, "kubepods") : path);
	const char *colon = container.id ? ":" : "", *id = container.id ?: "";
	struct label label;

	if (cgroup && cgroup->pod)
		snprintf(label.text, sizeof(label.text), "%s%s%.*s", cgroup->pod, colon,
			 SHORT_ID_LENGTH, id);
	else if (*uid.text)
		snprintf(label.text, sizeof(label.text), "pod-%.*s%s%.*s", SHORT_UID_LENGTH,
			 uid.text, colon, SHORT_ID_LENGTH, id);
	else if (container.id)
		snprintf(label.text, sizeof(label.text), "%s:%.*s%s", container.runtime,
			 SHORT_ID_LENGTH, id,
			 /* Podman keeps every container's processes one level down. */
			 strcmp(container.below, "/container") == 0 ? "" : container.below);
	else
		snprintf(label.text, sizeof(label.text), "%s", from_unit(path));
	return label;
}

struct label thread_label(const struct thread_info *thread)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s (%u)", thread->name, thread->id.tid);
	return label;
}

struct label holder_label(const struct holder *holder)
{
	struct label label = {};

	if (holder && holder->thread)
		return thread_label(holder->thread);
	if (holder)
		snprintf(label.text, sizeof(label.text), "%s %s", holder->soft ? "softirq" : "irq",
			 interrupt_name(holder->interrupt));
	return label;
}

struct label holder_in_cgroup_label(const struct holder *holder)
{
	struct label label = holder_label(holder);
	size_t length = strlen(label.text);

	if (holder->thread && holder->thread->id.cgroup && !holder->thread->id.kernel)
		snprintf(label.text + length, sizeof(label.text) - length, " in %.128s",
			 cgroup_label(holder->thread->id.cgroup).text);
	return label;
}

struct label wait_label(const struct wait_record *wait)
{
	const struct holder *culprit = wait_record_culprit(wait);
	struct label label;

	snprintf(label.text, sizeof(label.text), "%.200s waited %s%.16s (%s)%s%.200s",
		 holder_in_cgroup_label(&(struct holder){wait->thread}).text,
		 wait->partial ? "over " : "", format_duration(wait->length).text,
		 cause_names[main_cause(wait->causes)], culprit ? " behind " : "",
		 culprit ? holder_in_cgroup_label(culprit).text : "");
	return label;
}
