/* SPDX-License-Identifier: MIT */

#include "daemon/incidents/saver.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "analysis/label.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "daemon/storage/repair.h"
#include "history/excerpt.h"
#include "model/labels.h"

/* For journalctl MESSAGE_ID=. */
#define INCIDENT_MESSAGE_ID "7c1e5a0b93d64f2e8b47d1a6c35f90e2"
#define MAX_FIELDS 24
/* With the default time around it, an incident gets a fiftieth of the room, or at least 16M. */
#define FAIR_SHARE 50
#define LEAST_FAIR_SIZE (16 * MIB)
/* One that is too large even with this part of that time may have half of the room. */
#define LEAST_PART (1.0 / 64)
#define MAX_ATTEMPTS 6

/* How much of the time around an incident to keep, and in how many bytes. */
struct attempt {
	double part;
	uint64_t max_size;
	uint64_t reached; /* the time that went into those */
};

struct writing {
	struct trace_directory *directory;
	struct compressor *compressor;
	uint64_t max_size;
};

static void set_thread(json_object *facts, const char *role, const struct holder *holder)
{
	const struct thread_info *thread = holder->thread;
	char key[32];

	json_set_text(facts, role, holder_label(holder).text);
	if (!thread)
		return;
	snprintf(key, sizeof(key), "%s_tid", role);
	json_set_number(facts, key, thread->id.tid);
	snprintf(key, sizeof(key), "%s_name", role);
	json_set_text(facts, key, thread->name);
	snprintf(key, sizeof(key), "%s_cgroup", role);
	json_set_text(facts, key, thread->id.cgroup ? thread->id.cgroup->path : "");
}

static void set_wait_facts(json_object *facts, const struct wait_record *wait)
{
	const struct holder *culprit = wait_record_culprit(wait);

	json_set_number(facts, "wait_ns", wait->length);
	json_set_number(facts, "cpu", wait->cpu);
	set_thread(facts, "victim", &(struct holder){wait->thread});
	json_set_text(facts, "cause", cause_names[main_cause(wait->causes)]);
	if (culprit)
		set_thread(facts, "culprit", culprit);
}

static void set_stall_facts(json_object *facts, const struct stall *stall)
{
	const struct holder culprit = stall_culprit(stall);

	json_set_number(facts, "stalled_ns", stall->held);
	json_set_text(facts, "kind", stall_kind_names[stall->kind]);
	set_thread(facts, "victim", &(struct holder){stall->thread});
	json_set_text(facts, "cause", stall_reason_name(stall) ?: stall_kind_names[stall->kind]);
	if (culprit.ns > 0)
		set_thread(facts, "culprit", &culprit);
}

/* These go into the file's properties, and into the journal's fields. */
static json_object *facts_of(const struct incident *incident)
{
	json_object *facts = json_object_new_object();

	json_set_text(facts, "trigger", incident->trigger);
	json_set_text(facts, "time", format_rfc3339(incident->wall_start).text);
	if (incident->wait.thread)
		set_wait_facts(facts, &incident->wait);
	else
		set_stall_facts(facts, &incident->stall);
	return facts;
}

static struct label incident_label(const struct incident *incident)
{
	return incident->wait.thread ? wait_label(&incident->wait) : stall_label(&incident->stall);
}

static json_object *labels_of(const struct incident *incident, json_object *facts)
{
	json_object *labels = json_object_new_object(), *properties = json_object_new_object();

	json_object_object_foreach(facts, name, value) {
		char key[64];

		snprintf(key, sizeof(key), INCIDENT_PREFIX "%s", name);
		json_set(properties, key, json_object_get(value));
	}
	json_set(labels, "properties", properties);
	json_set_text(labels, "description", incident_label(incident).text);
	labels_add_to_list(labels, "tags", "incident");
	return labels;
}

static int write_within_limit(void *userdata, const void *data, size_t size)
{
	struct writing *writing = userdata;

	if (trace_directory_newest(writing->directory)->size + size > writing->max_size)
		return ERROR_OVER_INCIDENT_DISK;
	return trace_directory_write(writing->directory, data, size);
}

static int begin_file(void *userdata, const json_object *header, const struct event *clock)
{
	struct writing *writing = userdata;

	return trace_directory_begin_file(writing->directory, 0, clock->time, clock->wall_time,
					  STORED_FXT_ZSTD)
		       ?: compressor_new(COMPRESSION_ZSTD, write_within_limit, writing,
					 &writing->compressor);
}

static int compress(void *userdata, const void *data, size_t size)
{
	return compressor_write(((struct writing *)userdata)->compressor, data, size);
}

static int cut(const struct save_job *job, struct trace_directory *directory, json_object *labels,
	       struct attempt *attempt)
{
	const struct incident *incident = job->incident;
	const struct window window = {
		incident->wall_start - MIN(incident->wall_start,
					   (uint64_t)((double)incident->before * attempt->part)),
		incident->wall_start + incident->length +
			(uint64_t)((double)incident->after * attempt->part) + 1};
	CLEANUP(close) int fd = open(job->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct writing writing = {directory, NULL, attempt->max_size};
	CLEANUP(excerpt_done) struct excerpt excerpt = {labels, begin_file, compress, &writing};
	CLEANUP(history_free) struct history *history = NULL;
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	int r;

	r = fd < 0 ? -errno : history_open(fd, &window, &job->present, &history);
	r = r ?: pipeline_init(&pipeline, history_range(history), excerpt_write, &excerpt);
	r = r ?: history_read(history, &pipeline, NULL, NULL) ?: pipeline_finish(&pipeline);
	r = r ?: excerpt_finish(&excerpt) ?: compressor_finish(writing.compressor);
	if (r >= 0 &&
	    (excerpt.start >= incident->start + incident->length || excerpt.end <= incident->start))
		r = ERROR_NOT_KEPT;
	r = r ?: trace_directory_finish_file(directory, excerpt.end - excerpt.start);
	attempt->reached = excerpt.end - excerpt.start;
	trace_directory_abandon_file(directory);
	compressor_free(writing.compressor);
	return r;
}

/* A busy host's seconds are large, so it keeps fewer of them, and more incidents. */
static int cut_to_fit(const struct save_job *job, struct trace_directory *directory,
		      json_object *labels)
{
	const struct incident *incident = job->incident;
	/* So that two fit beside the directory itself, and a new one never displaces the last. */
	uint64_t block = size_on_disk(1),
		 half = (MAX(job->limits.max_disk / 2 / block, 2) - 1) * block;
	uint64_t around = incident->before + incident->after;
	bool is_default = incident->before == DEFAULT_BEFORE && incident->after == DEFAULT_AFTER;
	struct attempt attempt = {
		1, is_default ? CLAMP(job->limits.max_disk / FAIR_SHARE, LEAST_FAIR_SIZE, half)
			      : half};
	int r = cut(job, directory, labels, &attempt);

	for (int i = 1; i < MAX_ATTEMPTS && r == ERROR_OVER_INCIDENT_DISK; i++) {
		double fitting = 0.8 * (double)attempt.reached - (double)incident->length;

		attempt.part = CLAMP(fitting / (double)MAX(around, 1), attempt.part * LEAST_PART,
				     attempt.part / 2);
		if (attempt.part <= LEAST_PART || i + 1 == MAX_ATTEMPTS)
			attempt.max_size = half;
		r = cut(job, directory, labels, &attempt);
	}
	return r;
}

static void announce(const struct incident *incident, json_object *facts, int result)
{
	char *fields[MAX_FIELDS + 1] = {strdup("MESSAGE_ID=" INCIDENT_MESSAGE_ID)};
	size_t count = fields[0] != NULL;

	json_object_object_foreach(facts, name, value)
		if (count < MAX_FIELDS && asprintf(&fields[count], "TRACERD_%s=%s", name,
						   json_object_get_string(value)) >= 0)
			for (char *at = fields[count++]; *at != '='; at++)
				*at = (char)toupper((unsigned char)*at);
	fields[count] = NULL;

	log_with_fields(LOG_WARNING, fields, "Trigger %s: %s. %s %s.", incident->trigger,
			incident_label(incident).text, result < 0 ? "Cannot save it:" : "Saved in",
			result < 0 ? error_text(result) : json_get_text(facts, "file"));
	while (count > 0)
		free(fields[--count]);
}

void pass_over_incident(const struct incident *incident)
{
	CLEANUP(json_object_put) json_object *facts = facts_of(incident);

	if (facts)
		announce(incident, facts, ERROR_INCIDENT_BACKLOG);
}

int save_incident(void *context, uint64_t time)
{
	const struct save_job *job = context;
	CLEANUP(json_object_put) json_object *facts = NULL, *labels = NULL;
	CLEANUP(trace_directory_free) struct trace_directory *directory = NULL;
	char path[PATH_MAX + 2 * sizeof(struct stored_name)];
	int length = snprintf(path, sizeof(path), "%s/" INCIDENT_DIRECTORY, job->directory), r;

	if (job->incident && (r = daily_count_save(job->directory, job->incident->trigger,
						   job->incident->count)) < 0)
		log_warning(r, "Cannot keep the daily count of trigger %s in %s: %m",
			    job->incident->trigger, job->directory);
	if (!job->incident && access(path, F_OK) < 0)
		return 0;
	r = job->limits.max_disk ? trace_directory_new(path, &job->limits, &directory)
				 : ERROR_OVER_INCIDENT_DISK;
	if (r >= 0) {
		trace_directory_tidy(directory);
		repair_unfinished_files(directory, true);
	}
	if (!job->incident)
		return r;

	facts = facts_of(job->incident);
	if (!facts)
		return log_no_memory();
	labels = labels_of(job->incident, facts);
	r = directory ? cut_to_fit(job, directory, labels) : r;
	if (r >= 0) {
		snprintf(path + length, sizeof(path) - length, "/%s",
			 trace_directory_newest(directory)->name.text);
		json_set_text(facts, "file", path);
	}
	announce(job->incident, facts, r);
	return r;
}
