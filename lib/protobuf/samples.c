/* SPDX-License-Identifier: MIT */

#include "protobuf/samples.h"

#include "protobuf/perfetto.h"

#define FIRST_SEQUENCE 0x10000 /* those below are for track events */
#define SLOTS 4096

// clang-format off
enum { PACKET_FLAGS = 13, PACKET_SAMPLE = 66 };
enum { STATE_CLEARED = 1, STATE_NEEDED = 2 };
enum { INTERNED_FUNCTION = 5, INTERNED_FRAME = 6, INTERNED_CALLSTACK = 7, INTERNED_PATH = 17,
       INTERNED_MAPPING = 19 };
enum { FIELD_ID = 1, STRING_TEXT = 2, MAPPING_PATH = 7, FRAME_FUNCTION = 2, FRAME_MAPPING = 3,
       CALLSTACK_FRAME = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID = 2, SAMPLE_TID = 3, SAMPLE_CALLSTACK = 4, SAMPLE_MODE = 5 };
enum { MODE_KERNEL = 1, MODE_USER = 2 };
// clang-format on

/* Some text that has an id. One that loses its slot gets another id when it comes again. */
struct slot {
	char *text;
	uint32_t size, id;
};

struct sample_tables {
	uint32_t last_id;
	struct slot modules[SLOTS], frames[SLOTS], stacks[SLOTS];
};

struct interner {
	struct sample_tables *tables;
	struct protobuf *out;
};

/* Returns whether it is new, and so has to be defined. */
static bool intern(const struct interner *interner, struct slot *table, const char *text,
		   size_t size, uint32_t *ret_id)
{
	struct slot *slot = &table[text_checksum(text, size) % SLOTS];
	bool is_new = !slot->text || slot->size != size || memcmp(slot->text, text, size) != 0;

	if (is_new) {
		free(slot->text);
		*slot = (struct slot){malloc(size), size, ++interner->tables->last_id};
		if (slot->text)
			memcpy(slot->text, text, size);
	}
	*ret_id = slot->id;
	return is_new;
}

static size_t begin_definition(struct protobuf *out, unsigned field, uint32_t id)
{
	size_t entry = protobuf_begin(out, field);

	protobuf_number(out, FIELD_ID, id);
	return entry;
}

static void define_text(struct protobuf *out, unsigned field, uint32_t id, const char *text)
{
	size_t entry = begin_definition(out, field, id);

	protobuf_text(out, STRING_TEXT, text);
	protobuf_end(out, entry);
}

static uint32_t intern_module(const struct interner *interner, const char *module)
{
	struct protobuf *out = interner->out;
	size_t entry;
	uint32_t id;

	if (!intern(interner, interner->tables->modules, module, strlen(module) + 1, &id))
		return id;
	define_text(out, INTERNED_PATH, id, module);
	entry = begin_definition(out, INTERNED_MAPPING, id);
	protobuf_number(out, MAPPING_PATH, id);
	protobuf_end(out, entry);
	return id;
}

static uint32_t intern_frame(const struct interner *interner, const struct frame_name *frame)
{
	size_t size = frame->module + strlen(frame->module) - frame->function, entry;
	struct protobuf *out = interner->out;
	uint32_t id, module;

	if (!intern(interner, interner->tables->frames, frame->function, size, &id))
		return id;
	module = intern_module(interner, frame->module);
	define_text(out, INTERNED_FUNCTION, id, frame->function);
	entry = begin_definition(out, INTERNED_FRAME, id);
	protobuf_number(out, FRAME_FUNCTION, id);
	protobuf_number(out, FRAME_MAPPING, module);
	protobuf_end(out, entry);
	return id;
}

static uint32_t intern_stack(const struct interner *interner, const struct stack *stack)
{
	struct frame_name frames[MAX_STACK_FRAMES];
	uint32_t ids[MAX_STACK_FRAMES], id;
	struct protobuf *out = interner->out;
	size_t count, interned, entry;

	if (!intern(interner, interner->tables->stacks, stack->text, stack->size, &id))
		return id;
	count = stack_frames(stack, frames);
	interned = protobuf_begin(out, PACKET_INTERNED_DATA);
	for (size_t i = 0; i < count; i++)
		ids[i] = intern_frame(interner, &frames[i]);
	entry = begin_definition(out, INTERNED_CALLSTACK, id);
	while (count > 0)
		protobuf_number(out, CALLSTACK_FRAME, ids[--count]);
	protobuf_end(out, entry);
	protobuf_end(out, interned);
	return id;
}

void perfetto_put_sample(struct perfetto_samples *samples, struct protobuf *out, uint32_t machine,
			 const struct event *event, uint32_t pid, uint32_t tid)
{
	const struct stack *stack = event->stack.frames;
	bool is_first = !samples->tables;
	size_t packet, sample;
	uint32_t callstack;

	if (event->stack.moment != STACK_RUNNING || stack->n_frames == 0)
		return;
	samples->tables = samples->tables ?: calloc(1, sizeof(*samples->tables));
	if (!samples->tables) {
		out->failed = true;
		return;
	}

	packet = perfetto_begin_packet(out, machine);
	protobuf_number(out, PACKET_TIMESTAMP, event->time);
	protobuf_number(out, PACKET_SEQUENCE, FIRST_SEQUENCE + machine);
	protobuf_number(out, PACKET_FLAGS, STATE_NEEDED | (is_first ? STATE_CLEARED : 0));
	callstack = intern_stack(&(struct interner){samples->tables, out}, stack);
	sample = protobuf_begin(out, PACKET_SAMPLE);
	protobuf_number(out, SAMPLE_CPU, event->cpu);
	protobuf_number(out, SAMPLE_PID, pid);
	protobuf_number(out, SAMPLE_TID, tid);
	protobuf_number(out, SAMPLE_CALLSTACK, callstack);
	protobuf_number(out, SAMPLE_MODE,
			strcmp(stack->text + strlen(stack->text) + 1, KERNEL_MODULE) == 0
				? MODE_KERNEL
				: MODE_USER);
	protobuf_end(out, sample);
	protobuf_end(out, packet);
}

void perfetto_samples_done(struct perfetto_samples *samples)
{
	for (size_t i = 0; samples->tables && i < SLOTS; i++) {
		free(samples->tables->modules[i].text);
		free(samples->tables->frames[i].text);
		free(samples->tables->stacks[i].text);
	}
	free(TAKE(samples->tables));
}
