/* SPDX-License-Identifier: MIT */

#include "import/kernel/layouts.h"

#include <event-parse.h>

#include "model/kernel-state.h"

#define LAYOUT_PRESENT 0x8000
#define STATE_KEY "prev_state="
#define MAX_SWITCH_SIZE 1024

static void take_fields(struct layout *layout, const struct tep_format_field *list)
{
	for (const struct tep_format_field *at = list; at; at = at->next) {
		enum field field = field_by_name(at->name);

		if (field < N_FIELDS && (unsigned)(at->offset | at->size) <= UINT16_MAX)
			layout->fields[field] = (struct field_layout){at->offset, at->size,
								      at->flags | LAYOUT_PRESENT};
	}
}

static bool put_number(const struct layouts *layouts, uint8_t event[static MAX_SWITCH_SIZE],
		       const struct field_layout *field, uint64_t number)
{
	if (field->size > sizeof(number) || field->offset + field->size > MAX_SWITCH_SIZE)
		return false;
	for (size_t i = 0; i < field->size; i++, number >>= 8)
		event[field->offset + (layouts->is_big_endian ? field->size - 1 - i : i)] = number;
	return true;
}

/* The bits have moved between kernels, so this has the format print a switch with each of them. */
static void learn_state_letters(struct tep_handle *tep, const struct layout *layout,
				struct layouts *layouts)
{
	uint8_t event[MAX_SWITCH_SIZE] = {};
	struct tep_record record = {.size = sizeof(event), .data = event};
	struct trace_seq text;

	trace_seq_init(&text);
	for (unsigned bit = 0; bit < N_STATE_BITS; bit++) {
		const char *state;

		if (!put_number(layouts, event, &layout->fields[FIELD_COMMON_TYPE], layout->id) ||
		    !put_number(layouts, event, &layout->fields[FIELD_STATE], 1U << bit))
			break;
		trace_seq_reset(&text);
		tep_print_event(tep, &text, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&text);
		state = strstr(text.buffer, STATE_KEY);
		state = state ? state + strlen(STATE_KEY) : "";
		if (*state && (state[1] == ' ' || state[1] == '+'))
			layouts->state_letters[bit] = state[state[1] == '+'];
	}
	trace_seq_destroy(&text);
}

void layouts_from_tep(struct tep_handle *tep, struct layouts *ret)
{
	*ret = (struct layouts){.is_big_endian = tep_is_file_bigendian(tep)};
	for (int i = 0; i < tep_get_events_count(tep); i++) {
		const struct tep_event *event = tep_get_event(tep, i);
		struct layout layout = {event->id, tracepoint_type(fxt_text(event->name))};

		take_fields(&layout, event->format.common_fields);
		if (i == 0)
			memcpy(ret->other.fields, layout.fields, sizeof(layout.fields));
		if (layout.type == RECORD_OTHER || ret->count == MAX_LAYOUTS)
			continue;
		take_fields(&layout, event->format.fields);
		ret->of[ret->count++] = layout;
		if (layout.type == RECORD_SWITCH)
			learn_state_letters(tep, &layout, ret);
	}
}

static inline bool read_number(const struct layouts *layouts, const struct field_layout *field,
			       const uint8_t *data, size_t size, uint64_t *ret)
{
	uint64_t number = 0;

	if (field->size == 0 || field->size > sizeof(number) ||
	    (size_t)field->offset + field->size > size)
		return false;
	for (size_t i = 0; i < field->size; i++)
		number = number << 8 |
			 data[field->offset + (layouts->is_big_endian ? i : field->size - 1 - i)];
	*ret = number;
	return true;
}

static void read_text(const struct layouts *layouts, const struct field_layout *layout,
		      const uint8_t *data, size_t size, enum field field, struct fields *fields)
{
	uint64_t offset = layout->offset, length = layout->size, place;

	if (layout->flags & TEP_FIELD_IS_DYNAMIC) {
		if (!read_number(layouts, layout, data, size, &place))
			return;
		offset = (place & 0xffff) +
			 (layout->flags & TEP_FIELD_IS_RELATIVE ? offset + length : 0);
		length = place >> 16 & 0xffff;
	} else if (length == 0) {
		length = size - MIN(size, offset); /* it runs to the event's end */
	}
	if (offset + length <= size)
		fields_set_text(fields, field, data + offset, length);
}

enum record_type layouts_read_event(const struct layouts *layouts, const void *data, size_t size,
				    struct fields *ret)
{
	const struct layout *layout = &layouts->other;
	uint64_t number;

	if (read_number(layouts, &layout->fields[FIELD_COMMON_TYPE], data, size, &number))
		for (size_t i = 0; i < MIN(layouts->count, MAX_LAYOUTS); i++)
			layout = layouts->of[i].id == number ? &layouts->of[i] : layout;
	ret->present = 0;
	for (enum field field = 0; field < N_FIELDS; field++) {
		if (!layout->fields[field].flags)
			continue;
		if (field >= FIRST_TEXT_FIELD)
			read_text(layouts, &layout->fields[field], data, size, field, ret);
		else if (read_number(layouts, &layout->fields[field], data, size, &number))
			fields_set_number(ret, field, number);
	}
	return layout->type < RECORD_LOSS ? layout->type : RECORD_OTHER;
}

enum thread_state layouts_state(const struct layouts *layouts, const struct fields *fields)
{
	uint64_t bits = fields_have(fields, FIELD_STATE) ? fields->numbers[FIELD_STATE] : 0;
	char text[4] = "";

	if (bits == 0 || bits >> N_STATE_BITS)
		return THREAD_STATE_UNKNOWN;
	/* The lowest bit is the state, and any others qualify it. */
	text[0] = layouts->state_letters[__builtin_ctzll(bits)];
	for (; bits; bits &= bits - 1) {
		char letter = layouts->state_letters[__builtin_ctzll(bits)];

		if (letter == '+')
			return THREAD_PREEMPTED;
		if (letter == 'N')
			memcpy(text + 1, "|N", sizeof("|N"));
	}
	return text[0] >= 'A' ? kernel_state_from_text(text, &(struct fxt_string){})
			      : THREAD_STATE_UNKNOWN;
}
