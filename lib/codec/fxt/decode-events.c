/* SPDX-License-Identifier: MIT */

/* The rarer events: migrations, interrupts, throttling, stacks, gaps, and what programs write. */

#include "codec/fxt/decoding.h"

static int decode_migration(struct decoder *decoder, const struct fxt_record *record)
{
	uint64_t from = number_argument(decoder, record, WORD_FROM, MAX_CPUS);
	uint64_t to = number_argument(decoder, record, WORD_TO, MAX_CPUS);
	const struct event event = {
		.time = record->event.time,
		.kind = EVENT_MIGRATION,
		.cpu = to,
		.migration.tid = tid_of(record->event.thread),
		.migration.from = from,
		.migration.priority = priority_for(
			number_argument(decoder, record, WORD_WEIGHT, DEFAULT_PRIORITY)),
	};

	return from < MAX_CPUS && to < MAX_CPUS ? decoder_emit(decoder, &event) : ERROR_CORRUPT;
}

static int decode_budget(struct decoder *decoder, const struct fxt_record *record)
{
	uint64_t cpu = number_argument(decoder, record, WORD_CPU, MAX_CPUS);
	const struct event event = {
		.time = record->event.time,
		.kind = EVENT_BUDGET,
		.synthetic = number_argument(decoder, record, WORD_SYNTHETIC, false),
		.cpu = cpu,
		.budget = {tid_of(record->event.thread),
			   number_argument(decoder, record, WORD_ENDS_IN_US, STILL_THROTTLED)},
	};

	return cpu < MAX_CPUS ? decoder_emit(decoder, &event) : ERROR_CORRUPT;
}

static int decode_marker(struct decoder *decoder, const struct fxt_record *record, enum word name)
{
	uint64_t cpu = number_argument(decoder, record, WORD_CPU, ALL_CPUS);
	struct event event = {
		.time = record->event.time,
		.kind = EVENT_GAP,
		.cpu = cpu,
		.reason = named_argument(decoder, record, WORD_REASON, loss_reason_names,
					 N_LOSS_REASONS, LOSS_OTHER),
	};

	if (name == WORD_GAP_END) {
		event.kind = EVENT_GAP_END;
		event.gap_end.lost = number_argument(decoder, record, WORD_LOST, 0);
		event.gap_end.lost_switches =
			number_argument(decoder, record, WORD_LOST_SWITCHES, 0);
	} else if (name == WORD_LOSS) {
		event.kind = EVENT_LOSS;
		event.loss.lost = number_argument(decoder, record, WORD_LOST, 0);
		event.loss.since = number_argument(decoder, record, WORD_SINCE, event.time);
	} else if (name != WORD_GAP) {
		return 0;
	}
	return cpu < MAX_CPUS || cpu == ALL_CPUS ? decoder_emit(decoder, &event) : ERROR_CORRUPT;
}

static int decode_interrupt(struct decoder *decoder, const struct fxt_record *record, uint16_t cpu,
			    bool soft)
{
	const struct fxt_string *text = &record->event.name;
	uint16_t *name = &decoder->interrupt_at[text->index];

	if (*name == NO_INTERRUPT || text->index == 0)
		*name = interrupt_number(text->text, text->size);
	return decoder_emit(
		decoder,
		&(struct event){.time = record->event.time,
				.kind = EVENT_INTERRUPT,
				.synthetic =
					number_argument(decoder, record, WORD_SYNTHETIC, false),
				.cpu = cpu,
				.interrupt = {*name, soft, record->event.kind == FXT_EVENT_BEGIN}});
}

static int decode_throttle(struct decoder *decoder, const struct fxt_record *record, uint16_t cpu)
{
	const struct fxt_argument *path = find_argument(decoder, record, WORD_CGROUP, true);
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = NULL;

	if (!path)
		return ERROR_CORRUPT;
	cgroup = cgroup_info_new(0, path->string.text, path->string.size, NULL);
	if (!cgroup)
		return -ENOMEM;
	return decoder_emit(
		decoder,
		&(struct event){
			.time = record->event.time,
			.kind = EVENT_THROTTLE,
			.synthetic = number_argument(decoder, record, WORD_SYNTHETIC, false),
			.cpu = cpu,
			.throttle = {cgroup, number_argument(decoder, record, WORD_BEGAN_US_AGO, 0),
				     number_argument(decoder, record, WORD_ENDED_US_AGO,
						     STILL_THROTTLED)}});
}

static int decode_cpu_reading(struct decoder *decoder, const struct fxt_record *record,
			      uint16_t cpu, enum word name)
{
	struct event event = {record->event.time, EVENT_STEAL, .cpu = cpu};

	if (name == WORD_STOLEN) {
		event.stolen = number_argument(decoder, record, WORD_NS, 0);
	} else {
		event.kind = EVENT_FREQUENCY;
		event.khz = number_argument(decoder, record, WORD_KHZ, 0);
	}
	return decoder_emit(decoder, &event);
}

int decode_stack(struct decoder *decoder, const struct fxt_blob *blob)
{
	struct cursor in = {blob->data, (const uint8_t *)blob->data + blob->size};
	struct event event = {decoder->switch_time + cursor_number(&in), EVENT_STACK};
	int r = stack_coder_take(&decoder->stacks, &in, &event);

	if (r < 0)
		return r;
	r = decoder_emit(decoder, &event);
	stack_unref(event.stack.frames);
	return r;
}

/* Takes over the data. */
static int emit_app(struct decoder *decoder, const struct fxt_event *record, enum app_kind kind,
		    bool synthetic, struct app_data *data)
{
	int r = data ? decoder_emit(decoder, &(struct event){.time = record->time,
							     .kind = EVENT_APP,
							     .synthetic = synthetic,
							     .app = {tid_of(record->thread), kind,
								     .data = data}})
		     : -ENOMEM;

	app_data_unref(data);
	return r;
}

static int decode_app_loss(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_argument *list = find_argument(decoder, record, WORD_CATEGORIES, true);

	return emit_app(decoder, &record->event, APP_LOSS, false,
			app_data_new(fxt_text(""), list ? list->string : fxt_text(""),
				     number_argument(decoder, record, WORD_LOST, 0), NULL, 0));
}

static int decode_app(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_event *event = &record->event;
	size_t count = record->n_arguments;
	uint64_t edge = EDGE_NONE;

	if (count > 0 && word_of(decoder, &record->arguments[count - 1].name) == WORD_EDGE)
		edge = record->arguments[--count].number;
	if (edge == EDGE_FOR_VIEWERS || event->kind == FXT_EVENT_COMPLETE ||
	    tid_of(event->thread) == 0)
		return 0;
	return emit_app(decoder, event, (enum app_kind)event->kind, edge != EDGE_NONE,
			app_data_new(event->category, event->name, event->trailer,
				     record->arguments, count));
}

int decode_event(struct decoder *decoder, const struct fxt_record *record)
{
	enum word category = word_of(decoder, &record->event.category);
	enum word name = word_of(decoder, &record->event.name);
	uint64_t cpu = record->event.thread - KOID_FOR_CPU(0);

	if (!decoder->saw_header)
		return ERROR_NO_HEADER;
	if (category == WORD_SCHED && name == WORD_MIGRATE)
		return decode_migration(decoder, record);
	if (category == WORD_SCHED && name == WORD_OUT_OF_BUDGET)
		return decode_budget(decoder, record);
	if (cpu < MAX_CPUS && (category == WORD_HARDIRQ || category == WORD_SOFTIRQ))
		return decode_interrupt(decoder, record, cpu, category == WORD_SOFTIRQ);
	if (cpu < MAX_CPUS && category == WORD_SCHED && name == WORD_THROTTLED)
		return decode_throttle(decoder, record, cpu);
	if (cpu < MAX_CPUS && category == WORD_SCHED &&
	    (name == WORD_STOLEN || name == WORD_FREQUENCY))
		return decode_cpu_reading(decoder, record, cpu, name);
	if (category == WORD_TRACERD && record->event.thread == MARKER_KOID)
		return decode_marker(decoder, record, name);
	if (category == WORD_TRACERD)
		return name == WORD_APP_LOSS ? decode_app_loss(decoder, record) : 0;
	return category == WORD_SCHED || cpu < MAX_CPUS ? 0 : decode_app(decoder, record);
}
