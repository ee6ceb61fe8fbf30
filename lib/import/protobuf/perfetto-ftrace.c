/* SPDX-License-Identifier: MIT */

#include "import/protobuf/perfetto-ftrace.h"

#include "import/kernel/tracepoints.h"
#include "model/kernel-state.h"
#include "protobuf/perfetto.h"

#define MAX_SYMBOLS 100000
#define MAX_EVENT_FIELDS 8
#define NONE N_FIELDS

// clang-format off
enum { INTERNED_KERNEL_SYMBOL = 26, SYMBOL_ID = 1, SYMBOL_NAME = 2 };
/* A compact bundle has a packed list for each field of its switches and its wakings. */
enum { SWITCH_TIMES = 1, SWITCH_STATES, SWITCH_TIDS, SWITCH_PRIORITIES, COMPACT_NAME, SWITCH_NAMES,
       WAKING_TIMES, WAKING_TIDS, WAKING_CPUS, WAKING_PRIORITIES, WAKING_NAMES, WAKING_FLAGS,
       N_COMPACT_FIELDS };

/* What each event's fields are, in the order of their ids. */
static const struct event_schema {
	uint32_t id;
	enum record_type type;
	uint8_t n_fields, fields[MAX_EVENT_FIELDS];
} schemas[] = {
	{FTRACE_SWITCH, RECORD_SWITCH, 7, {FIELD_COMM, FIELD_PID, FIELD_PRIO, FIELD_STATE,
					   FIELD_NEXT_COMM, FIELD_NEXT_PID, FIELD_NEXT_PRIO}},
	{FTRACE_WAKING, RECORD_WAKING, 5, {FIELD_COMM, FIELD_PID, FIELD_PRIO, NONE, FIELD_TO_CPU}},
	{FTRACE_WAKEUP, RECORD_WAKEUP, 5, {FIELD_COMM, FIELD_PID, FIELD_PRIO, NONE, FIELD_TO_CPU}},
	{FTRACE_WAKEUP_NEW, RECORD_WAKEUP_NEW, 5, {FIELD_COMM, FIELD_PID, FIELD_PRIO, NONE, FIELD_TO_CPU}},
	{FTRACE_MIGRATION, RECORD_MIGRATION, 5, {FIELD_COMM, FIELD_PID, FIELD_PRIO, FIELD_FROM_CPU,
						 FIELD_TO_CPU}},
	{FTRACE_BLOCKED_REASON, RECORD_BLOCKED_REASON, 3, {FIELD_PID, FIELD_CALLER, FIELD_IO_WAIT}},
	{FTRACE_PRINT, RECORD_MARKER, 2, {NONE, FIELD_BUF}},
	{FTRACE_IRQ_ENTRY, RECORD_HARDIRQ_ENTRY},
	{FTRACE_IRQ_EXIT, RECORD_HARDIRQ_EXIT},
	{FTRACE_SOFTIRQ_ENTRY, RECORD_SOFTIRQ_ENTRY},
	{FTRACE_SOFTIRQ_EXIT, RECORD_SOFTIRQ_EXIT},
};
// clang-format on

struct symbol {
	uint32_t id;
	char name[92];
};

struct compact {
	struct cursor lists[N_COMPACT_FIELDS];
	struct bytes names; /* an array of struct fxt_string */
};

int bundles_take_interned_data(struct bundles *bundles, struct cursor data)
{
	PROTOBUF_FOREACH(entry, &data) {
		uint32_t id = entry.id == INTERNED_KERNEL_SYMBOL
				      ? protobuf_find(entry.body, SYMBOL_ID).value
				      : 0;
		struct protobuf_field name;
		struct symbol *symbol;

		if (id == 0 || bundles->symbols.count >= MAX_SYMBOLS)
			continue;
		symbol = id_table_ensure(&bundles->symbols, id);
		if (!symbol)
			return -ENOMEM;
		name = protobuf_find(entry.body, SYMBOL_NAME);
		snprintf(symbol->name, sizeof(symbol->name), "%.*s", (int)protobuf_size(&name),
			 text_in(&name).text);
	}
	return 0;
}

static bool take_payload(const struct protobuf_field *payload, struct record *record,
			 struct fields *fields)
{
	const struct event_schema *schema = schemas;
	struct cursor message = payload->body;

	while (schema < schemas + ELEMENTS(schemas) && schema->id != payload->id)
		schema++;
	if (schema == schemas + ELEMENTS(schemas))
		return true;
	record->type = schema->type;
	PROTOBUF_FOREACH(field, &message) {
		enum field meaning =
			field.id <= schema->n_fields ? schema->fields[field.id - 1] : NONE;

		if (meaning < FIRST_TEXT_FIELD)
			fields_set_number(fields, meaning, field.value);
		else if (meaning < N_FIELDS)
			fields_set_text(fields, meaning, text_in(&field).text,
					protobuf_size(&field));
	}
	return !message.failed;
}

static int take_event(struct bundles *bundles, uint16_t cpu, struct cursor message)
{
	struct record record = record_of(RECORD_OTHER, 0, cpu);
	const struct symbol *symbol;
	struct fields fields;

	fields.present = 0;
	PROTOBUF_FOREACH(field, &message) {
		if (field.is_bytes && !take_payload(&field, &record, &fields))
			return ERROR_CORRUPT;
		if (field.id == FTRACE_TIME)
			record.time = field.value;
		else if (field.id == FTRACE_PID)
			fields_set_number(&fields, FIELD_COMMON_PID, field.value);
		else if (field.id == FTRACE_FLAGS)
			fields_set_number(&fields, FIELD_COMMON_FLAGS, field.value);
	}
	if (message.failed)
		return ERROR_CORRUPT;
	/* Where the recorder could not name it, this is an address. */
	if (fields_have(&fields, FIELD_CALLER) && fields.numbers[FIELD_CALLER] <= UINT32_MAX &&
	    (symbol = id_table_find(&bundles->symbols, fields.numbers[FIELD_CALLER])))
		record.text = fxt_text(symbol->name);
	record.state = THREAD_STATE_UNKNOWN;
	recording_add_fields(bundles->recording, &record, &fields);
	return 0;
}

static struct fxt_string take_name(struct compact *compact, unsigned list)
{
	uint64_t index = cursor_number_below(&compact->lists[list],
					     compact->names.size / sizeof(struct fxt_string));

	return compact->lists[list].failed
		       ? fxt_text("")
		       : ((const struct fxt_string *)compact->names.data)[index];
}

static bool lists_failed(const struct compact *compact, unsigned first, unsigned last)
{
	bool failed = false;

	for (unsigned list = first; list <= last; list++)
		failed |= compact->lists[list].failed;
	return failed;
}

/* Each names only the thread that comes. */
static int take_compact_switches(struct bundles *bundles, uint16_t cpu, struct compact *compact)
{
	struct cursor *lists = compact->lists;
	bool *is_per_cpu = &bundles->cpus[cpu].runs_per_cpu_thread;
	struct fields fields = {};

	for (uint64_t time = 0; lists[SWITCH_TIMES].at < lists[SWITCH_TIMES].end;) {
		struct record record =
			record_of(RECORD_SWITCH, time += cursor_number(&lists[SWITCH_TIMES]), cpu);
		struct fxt_string name = take_name(compact, SWITCH_NAMES);

		fields_set_number(&fields, FIELD_STATE, cursor_number(&lists[SWITCH_STATES]));
		fields_set_number(&fields, FIELD_NEXT_PID, cursor_number(&lists[SWITCH_TIDS]));
		fields_set_number(&fields, FIELD_NEXT_PRIO,
				  cursor_number(&lists[SWITCH_PRIORITIES]));
		fields_set_text(&fields, FIELD_NEXT_COMM, name.text, name.size);
		if (lists_failed(compact, SWITCH_TIMES, SWITCH_NAMES))
			return ERROR_CORRUPT;
		record.state = kernel_state_from_number(fields.numbers[FIELD_STATE],
							&(struct fxt_string){"/", *is_per_cpu});
		*is_per_cpu = memchr(name.text, '/', name.size);
		recording_add_fields(bundles->recording, &record, &fields);
	}
	return 0;
}

static int take_compact_wakings(struct bundles *bundles, uint16_t cpu, struct compact *compact)
{
	struct cursor *lists = compact->lists;
	bool has_flags = lists[WAKING_FLAGS].at < lists[WAKING_FLAGS].end;
	struct fields fields = {};

	for (uint64_t time = 0; lists[WAKING_TIMES].at < lists[WAKING_TIMES].end;) {
		struct record record =
			record_of(RECORD_WAKING, time += cursor_number(&lists[WAKING_TIMES]), cpu);
		struct fxt_string name = take_name(compact, WAKING_NAMES);

		fields_set_number(&fields, FIELD_PID, cursor_number(&lists[WAKING_TIDS]));
		fields_set_number(&fields, FIELD_TO_CPU, cursor_number(&lists[WAKING_CPUS]));
		fields_set_number(&fields, FIELD_PRIO, cursor_number(&lists[WAKING_PRIORITIES]));
		fields_set_text(&fields, FIELD_COMM, name.text, name.size);
		if (has_flags)
			fields_set_number(&fields, FIELD_COMMON_FLAGS,
					  cursor_number(&lists[WAKING_FLAGS]));
		if (lists_failed(compact, WAKING_TIMES, WAKING_FLAGS))
			return ERROR_CORRUPT;
		recording_add_fields(bundles->recording, &record, &fields);
	}
	return 0;
}

static int take_compact(struct bundles *bundles, uint16_t cpu, struct cursor message)
{
	struct compact compact = {};
	int r;

	PROTOBUF_FOREACH(field, &message) {
		const struct fxt_string name = text_in(&field);

		if (field.id == COMPACT_NAME)
			bytes_put(&compact.names, &name, sizeof(name));
		else if (field.id < N_COMPACT_FIELDS && !field.is_bytes)
			cursor_fail(&message);
		else if (field.id < N_COMPACT_FIELDS)
			compact.lists[field.id] = field.body;
	}
	r = message.failed         ? ERROR_CORRUPT
	    : compact.names.failed ? -ENOMEM
				   : take_compact_wakings(bundles, cpu, &compact) ?: take_compact_switches(bundles, cpu, &compact);
	bytes_done(&compact.names);
	return r;
}

static uint64_t first_in_list(struct cursor compact, unsigned list)
{
	struct cursor times = protobuf_find(compact, list).body;

	return times.at < times.end ? cursor_number(&times) : UINT64_MAX;
}

/* A bundle's three lists of events overlap in time. UINT64_MAX if all are empty. */
static uint64_t earliest_time(struct cursor bundle)
{
	uint64_t earliest = UINT64_MAX;

	PROTOBUF_FOREACH(field, &bundle) {
		uint64_t switching = field.id == BUNDLE_COMPACT
					     ? first_in_list(field.body, SWITCH_TIMES)
					     : UINT64_MAX;
		uint64_t other =
			field.id == BUNDLE_COMPACT ? first_in_list(field.body, WAKING_TIMES)
			: field.id == BUNDLE_EVENT ? protobuf_find(field.body, FTRACE_TIME).value
						   : UINT64_MAX;

		earliest = MIN(earliest, MIN(switching, other));
	}
	return earliest;
}

int bundles_take(struct bundles *bundles, struct cursor bundle, uint32_t sequence)
{
	uint64_t values[BUNDLE_PREVIOUS_END + 1] = {}, cpu;
	struct cursor fields = bundle;
	bool has_error = false;
	int r = 0;

	PROTOBUF_FOREACH(field, &fields) {
		has_error |= field.id == BUNDLE_ERROR;
		if (field.id < ELEMENTS(values))
			values[field.id] = field.value;
	}
	cpu = values[BUNDLE_CPU];
	if (fields.failed || cpu >= MAX_CPUS)
		return fields.failed ? ERROR_CORRUPT : ERROR_CPU_NUMBER;
	bundles->is_on_other_clock |= values[BUNDLE_CLOCK];
	if (values[BUNDLE_CLOCK] && values[BUNDLE_BOOT_TIME] && !bundles->has_offset) {
		bundles->offset = values[BUNDLE_BOOT_TIME] - values[BUNDLE_CLOCK_TIME];
		bundles->has_offset = true;
	}
	/* The bundles before it have been overwritten. */
	if (!bundles->cpus[cpu].has_bundles &&
	    (values[BUNDLE_LAST_READ] || values[BUNDLE_PREVIOUS_END]))
		recording_add_hole(bundles->recording, cpu);
	bundles->cpus[cpu].has_bundles = true;
	bundles->cpus[cpu].sequence = sequence;
	bundles->n_cpus = MAX(bundles->n_cpus, cpu + 1);

	if (values[BUNDLE_FOLLOWS_LOSS] || has_error)
		recording_add_loss(bundles->recording, cpu, 0);
	/* The recorder has skipped a page that it could not parse, somewhere within this bundle. */
	if (has_error)
		return 0;
	if (bundles->recording->cpus[cpu].is_losing && earliest_time(bundle) != UINT64_MAX)
		recording_end_loss(bundles->recording, cpu, earliest_time(bundle));
	for (struct protobuf_field field; r >= 0 && protobuf_next(&bundle, &field);)
		if (field.id == BUNDLE_EVENT)
			r = take_event(bundles, cpu, field.body);
		else if (field.id == BUNDLE_COMPACT)
			r = take_compact(bundles, cpu, field.body);
	return r;
}

void bundles_take_loss(struct bundles *bundles, uint32_t sequence)
{
	for (unsigned cpu = 0; cpu < bundles->n_cpus; cpu++)
		if (bundles->cpus[cpu].has_bundles && bundles->cpus[cpu].sequence == sequence)
			recording_add_loss(bundles->recording, cpu, 0);
}

void bundles_init(struct bundles *bundles, struct recording *recording)
{
	bundles->recording = recording;
	bundles->symbols = ID_TABLE(struct symbol);
}

void bundles_done(struct bundles *bundles)
{
	id_table_clear(&bundles->symbols);
}
