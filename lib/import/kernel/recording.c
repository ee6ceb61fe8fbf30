/* SPDX-License-Identifier: MIT */

#include "import/kernel/recording.h"

#include "base/clock.h"
#include "base/limits.h"
#include "fxt/utf8.h"

#define MAX_NAME_SIZE 63
/* The kernel allows no longer marker, and an FXT record has a limit. */
#define MAX_TEXT_SIZE 4096

/* At one time: a loss ends, other things happen, and then the loss at the very end is told. */
enum {
	TIE_LOSS,
	TIE_OTHER,
	TIE_END
};

/* A record in the sorter. Each type has only as much of it as it needs, and then its texts. */
struct stored {
	enum record_type type;
	enum waker_kind context;
	uint8_t source, current_size;
	uint16_t cpu;
	uint8_t task_size, other_size;
	uint32_t current, current_pid;

	uint32_t task, other;
	int16_t task_priority, other_priority;
	uint16_t from, to;
	enum thread_state state;
	bool is_side_band, name_is_hint;
	char letter;

	uint32_t task_pid;
	uint64_t number;
	uint16_t text_size, track_size;
};

static inline size_t stored_size(enum record_type type)
{
	return type == RECORD_OTHER       ? offsetof(struct stored, task)
	       : type <= RECORD_MIGRATION ? offsetof(struct stored, task_pid)
					  : sizeof(struct stored);
}

static inline size_t pack_text(char **at, struct fxt_string text, size_t limit)
{
	size_t size = likely(text.size <= limit) ? text.size : utf8_trim(text.text, limit);

	if (size > 0)
		*at = mempcpy(*at, text.text, size);
	return size;
}

static void store(struct recording *recording, const struct record *record, uint64_t tie)
{
	char texts[3 * MAX_NAME_SIZE + 2 * MAX_TEXT_SIZE], *end = texts;
	struct stored stored;

	memset(&stored, 0, sizeof(stored));
	stored.type = record->type;
	stored.context = record->context;
	stored.source = record->source;
	stored.cpu = record->cpu;
	stored.current = record->current.tid;
	stored.current_pid = record->current.pid;
	stored.task = record->task.tid;
	stored.task_pid = record->task.pid;
	stored.task_priority = record->task.priority;
	stored.name_is_hint = record->task.name_is_hint;
	stored.other = record->other.tid;
	stored.other_priority = record->other.priority;
	stored.from = record->from;
	stored.to = record->to;
	stored.state = record->state;
	stored.is_side_band = record->is_side_band;
	stored.letter = record->letter;
	stored.number = record->number;
	if (record->type != RECORD_SWITCH)
		stored.current_size = pack_text(&end, record->current.name, MAX_NAME_SIZE);
	stored.task_size = pack_text(&end, record->task.name, MAX_NAME_SIZE);
	stored.other_size = pack_text(&end, record->other.name, MAX_NAME_SIZE);
	stored.text_size = pack_text(&end, record->text, MAX_TEXT_SIZE);
	stored.track_size = pack_text(&end, record->track, MAX_TEXT_SIZE);
	record_error(recording, sorter_add(recording->sorter, (struct sort_key){record->time, tie},
					   &stored, stored_size(record->type), texts, end - texts));
}

static inline struct fxt_string unpack_text(const char **at, size_t size)
{
	*at += size;
	return (struct fxt_string){*at - size, size};
}

/* Field by field, since clearing so large a struct would take as long as all the rest. */
static inline void unpack(const struct stored *stored, uint64_t time, struct record *ret)
{
	static const struct stored blank;
	size_t size = stored_size(stored->type);
	const struct stored *tasks = size > offsetof(struct stored, task) ? stored : &blank;
	const struct stored *rest = size == sizeof(*stored) ? stored : &blank;
	const char *at = (const char *)stored + size;

	ret->time = time;
	ret->type = stored->type;
	ret->context = stored->context;
	ret->source = stored->source;
	ret->cpu = stored->cpu;
	ret->current =
		(struct task){stored->current, stored->current_pid,
			      unpack_text(&at, stored->current_size), true, DEFAULT_PRIORITY};
	ret->task = (struct task){tasks->task, rest->task_pid, unpack_text(&at, stored->task_size),
				  tasks->name_is_hint, tasks->task_priority};
	ret->other = (struct task){tasks->other, 0, unpack_text(&at, stored->other_size), false,
				   tasks->other_priority};
	ret->state = tasks->state;
	ret->is_side_band = tasks->is_side_band;
	ret->from = tasks->from;
	ret->to = tasks->to;
	ret->letter = tasks->letter;
	ret->number = rest->number;
	ret->text = unpack_text(&at, rest->text_size);
	ret->track = unpack_text(&at, rest->track_size);
}

static inline bool check_cpu(struct recording *recording, unsigned cpu)
{
	record_error(recording, cpu < MAX_CPUS ? 0 : ERROR_CPU_NUMBER);
	return cpu < MAX_CPUS;
}

/* The rebuilder counts them too, but would refuse the file only after all of it is read. */
static inline void count_thread(struct recording *recording, uint32_t tid)
{
	uint64_t *word = &recording->tids[(tid & MAX_TID) / 64], bit = UINT64_C(1) << tid % 64;

	if (likely(*word & bit) || tid == 0 || tid == UNKNOWN_TID)
		return;
	*word |= bit;
	if (++recording->n_threads > MAX_IMPORTED_THREADS)
		record_error(recording, ERROR_IMPORTED_THREADS);
}

static void store_loss(struct recording *recording, uint16_t cpu, uint64_t time, uint64_t lost,
		       uint64_t tie)
{
	struct record loss = record_of(RECORD_LOSS, time, cpu);

	loss.number = lost;
	store(recording, &loss, tie);
}

void recording_extend(struct recording *recording, uint64_t time)
{
	recording->start = MIN(recording->start, time);
	recording->end = MAX(recording->end, time);
}

static void count_on_cpu(struct recording *recording, const struct record *record)
{
	struct recorded_cpu *cpu = &recording->cpus[record->cpu];

	if (unlikely(cpu->is_losing)) {
		store_loss(recording, record->cpu, record->time, cpu->lost, TIE_LOSS);
		cpu->starts_with_loss |= !cpu->has_records;
		cpu->is_losing = false;
		cpu->lost = 0;
	}
	cpu->first_time = cpu->has_records ? MIN(cpu->first_time, record->time) : record->time;
	cpu->last_time = MAX(cpu->last_time, record->time);
	cpu->has_records = true;
	recording->n_heard = MAX(recording->n_heard, record->cpu + 1U);
	recording_extend(recording, record->time);
	if (record->type == RECORD_WAKING || record->type == RECORD_WAKEUP)
		recording->lacks_flags |= record->context == WAKER_UNKNOWN;
	if (record->type != RECORD_SWITCH || record->is_side_band)
		return;
	recording->traced_switches++;
	if (record->current.tid != UNKNOWN_TID && record->task.tid != 0) {
		recording->own_ids += record->current.tid == record->task.tid;
		recording->foreign_ids += record->current.tid != record->task.tid;
	}
}

static inline void count_source(struct recording *recording, uint8_t source)
{
	if (unlikely(!recording->has_sources))
		recording->first_source = source;
	recording->has_sources = true;
	recording->has_several_sources |= source != recording->first_source;
}

void recording_add(struct recording *recording, const struct record *record)
{
	if (!check_cpu(recording, MAX(record->cpu, MAX(record->from, record->to))) ||
	    recording->error < 0)
		return;
	recording->counts[record->type]++;
	count_thread(recording, record->task.tid);
	count_thread(recording, record->other.tid);
	if (likely(record_has_cpu(record))) {
		count_on_cpu(recording, record);
		count_source(recording, record->is_side_band ? 0 : record->source);
	} else if (record->type == RECORD_CLOCK &&
		   (!recording->wall_time || record->time < recording->clock_time)) {
		recording->clock_time = record->time;
		recording->wall_time = record->number;
	}
	store(recording, record, TIE_OTHER);
}

void recording_add_hole(struct recording *recording, unsigned cpu)
{
	if (check_cpu(recording, cpu))
		recording->cpus[cpu].is_losing = true;
}

void recording_end_loss(struct recording *recording, uint16_t cpu, uint64_t time)
{
	count_on_cpu(recording, &(struct record){time, RECORD_LOSS, .cpu = cpu});
}

void recording_add_loss(struct recording *recording, unsigned cpu, uint64_t count)
{
	if (!check_cpu(recording, cpu))
		return;
	/* A full page has no room for the count of what was overwritten before it. */
	if (count == 0 && !recording->cpus[cpu].has_records)
		count = recording->cpus[cpu].overrun;
	recording->cpus[cpu].is_losing = recording->cpus[cpu].has_loss = true;
	recording->cpus[cpu].lost += count;
	recording->outcome->losses++;
	recording->outcome->lost_is_unknown |= count == 0;
}

void recording_add_loss_on_all(struct recording *recording)
{
	for (unsigned cpu = 0; cpu < recording->n_heard; cpu++)
		if (recording->cpus[cpu].has_records)
			recording_add_loss(recording, cpu, 0);
}

static bool take_count(const char *line, const char *label, uint64_t *count)
{
	bool matches = strncmp(line, label, strlen(label)) == 0;

	if (matches)
		*count += strtoull(line + strlen(label), NULL, 10);
	return matches;
}

bool recording_add_statistic(struct recording *recording, unsigned cpu, const char *line)
{
	return check_cpu(recording, cpu) &&
	       (take_count(line, "overrun: ", &recording->cpus[cpu].overrun) ||
		take_count(line, "dropped events: ", &recording->cpus[cpu].dropped));
}

struct cpu_place *recording_place(struct recording *recording, unsigned cpu)
{
	const int32_t unknown = TOPOLOGY_UNKNOWN;
	struct cpu_place *place;

	if (!recording->topology && (recording->topology = topology_new(MAX_CPUS)))
		for (size_t i = 0; i < MAX_CPUS; i++)
			recording->topology->cpus[i] = (struct cpu_place){
				unknown, unknown, unknown, unknown, unknown, unknown, unknown};
	record_error(recording, recording->topology ? 0 : -ENOMEM);
	if (!recording->topology || !check_cpu(recording, cpu))
		return NULL;
	place = &recording->topology->cpus[cpu];
	place->cpu = (int32_t)cpu;
	return place;
}

static void finish_topology(struct topology *topology)
{
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (topology->cpus[cpu].cpu != TOPOLOGY_UNKNOWN)
			topology->cpus[topology->n_cpus++] = topology->cpus[cpu];
}

uint64_t recording_time_of_ticks(struct recording *recording, const char *clock, uint64_t ticks)
{
	struct import_outcome *outcome = recording->outcome;
	unsigned __int128 time = (unsigned __int128)ticks * NS_PER_SEC;

	if (unlikely(!outcome->counts_ticks))
		snprintf(outcome->clock, sizeof(outcome->clock), "%s", clock);
	outcome->counts_ticks = true;
	return recording->clock_rate ? MIN(time / recording->clock_rate, INT64_MAX) : ticks;
}

/* A full buffer either overwrites its oldest events, or drops new ones. */
static void finish_cpu(struct recording *recording, uint16_t number)
{
	struct recorded_cpu *cpu = &recording->cpus[number];
	/* If the buffer was read while it filled, its pages have told where the loss was. */
	uint64_t overrun = cpu->has_loss ? 0 : cpu->overrun, at_end = cpu->lost + cpu->dropped;

	if (cpu->has_records && cpu->last_time == recording->end) {
		at_end += recording->lost_at_end;
		recording->lost_at_end = 0;
	}
	recording->outcome->overwritten += cpu->starts_with_loss ? cpu->overrun : overrun;
	recording->outcome->losses += at_end > cpu->lost;
	if (cpu->has_records &&
	    (overrun > 0 || (recording->starts_ragged && !cpu->starts_with_loss &&
			     cpu->first_time > recording->start)))
		store_loss(recording, number, cpu->first_time, overrun, TIE_LOSS);
	if (cpu->is_losing || at_end > 0 ||
	    (recording->ends_ragged && cpu->has_records && cpu->last_time < recording->end))
		store_loss(recording, number, recording->end, at_end, TIE_END);
}

void recording_finish(struct recording *recording)
{
	if (recording->topology)
		finish_topology(recording->topology);
	recording->ends_ragged |= recording->lost_at_end > 0;
	recording->has_foreign_names |= recording_has_foreign_ids(recording);
	recording->outcome->lost_is_unknown |=
		recording->outcome->has_unplaced_loss && recording->outcome->losses == 0;
	recording->outcome->other_events += recording->counts[RECORD_OTHER];
	for (uint16_t cpu = 0; cpu < MAX_CPUS && recording->start <= recording->end; cpu++)
		finish_cpu(recording, cpu);
}

/* A tracepoint writes to each buffer that wants it in turn, so the copies are neighbours. */
static bool is_repeat(struct recording *recording, const struct record *record)
{
	__typeof__(recording->cpus->latest) *latest = &recording->cpus[record->cpu].latest;

	if (record->type == RECORD_OTHER || record->type > RECORD_MIGRATION)
		return false;
	if (record->is_side_band && recording->traced_switches > 0)
		return true;
	if (unlikely(record->source != latest->source) && record->type == latest->type &&
	    record->task.tid == latest->tid && record->other.tid == latest->other)
		return true;
	*latest = (__typeof__(*latest)){record->type, record->source, record->task.tid,
					record->other.tid};
	return false;
}

int recording_next(struct recording *recording, struct record *ret)
{
	uint64_t time;
	void *item;
	int r;

	while ((r = sorter_next(recording->sorter, &time, &item)) > 0) {
		unpack(item, time, ret);
		if (likely(!is_repeat(recording, ret)))
			break;
	}
	return r;
}

void recording_rewind(struct recording *recording)
{
	sorter_rewind(recording->sorter);
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (recording->cpus[cpu].has_records)
			recording->cpus[cpu].latest.type = RECORD_OTHER;
}

struct recording *recording_new(const struct importer *importer)
{
	struct recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return NULL;
	recording->outcome = importer->outcome;
	recording->clock_rate = importer->options->clock_rate;
	recording->start = UINT64_MAX;
	recording->sorter = sorter_new(SORTER_MEMORY / 4);
	if (!recording->sorter)
		free(TAKE(recording));
	return recording;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	sorter_free(recording->sorter);
	topology_unref(recording->topology);
	free(recording);
}
