/* SPDX-License-Identifier: MIT */

#include "symbols/unwind.h"

struct walk {
	const struct address_space *space;
	const struct binaries *binaries;
	struct unwound *result;
	bool is_lost;
};

static int give_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **ret_path, Elf **ret_elf)
{
	*ret_elf = elf_begin(-1, ELF_C_READ_MMAP, ((struct binary *)*userdata)->elf);
	return -1;
}

/* A debug file adds nothing to .eh_frame, and takes far more memory. */
static int give_no_debug_file(Dwfl_Module *module, void **userdata, const char *name,
			      Dwarf_Addr base, const char *path, const char *link,
			      GElf_Word checksum, char **ret_path)
{
	return -1;
}

static pid_t list_no_thread(Dwfl *session, void *argument, void **ret_argument)
{
	return 0;
}

static bool give_thread(Dwfl *session, pid_t tid, void *argument, void **ret_argument)
{
	*ret_argument = argument;
	return true;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *ret, void *argument)
{
	const struct stack_copy *copy = ((struct address_space *)argument)->copy;
	uint64_t offset = address - copy->address;

	if (offset >= copy->size || copy->size - offset < sizeof(*ret))
		return false;
	memcpy(ret, copy->bytes + offset, sizeof(*ret));
	return true;
}

static bool give_registers(Dwfl_Thread *thread, void *argument)
{
	const Dwarf_Word *registers = ((struct address_space *)argument)->registers;

	dwfl_thread_state_register_pc(thread, registers[PROGRAM_COUNTER]);
	return dwfl_thread_state_registers(thread, 0, N_REGISTERS, registers);
}

/* Code without a module, such as Go's or a JIT compiler's, is unwound by its frame pointers. */
static Dwfl *begin_session(struct address_space *space)
{
	static const Dwfl_Callbacks callbacks = {give_elf, give_no_debug_file};
	static const Dwfl_Thread_Callbacks thread_callbacks = {list_no_thread, give_thread,
							       read_word, give_registers};
	Dwfl *session = dwfl_begin(&callbacks);
	uint64_t reached = 0;
	Elf *any = NULL;

	for (size_t i = 0; session && i < space->n_mappings; i++) {
		const struct mapping *mapping = &space->mappings[i];
		struct binary *binary = mapping->binary;
		Dwfl_Module *module;
		void **userdata;

		any = binary ? binary->elf : any;
		if (!binary || !binary->has_unwind_table || mapping->bias + binary->low < reached)
			continue;
		reached = mapping->bias + binary->high;
		module = dwfl_report_module(session, mapping->module, mapping->bias + binary->low,
					    reached);
		if (dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = binary;
	}
	if (session &&
	    (dwfl_report_end(session, NULL, NULL) != 0 ||
	     !dwfl_attach_state(session, any, (pid_t)space->key.pid, &thread_callbacks, space)))
		dwfl_end(TAKE(session));
	return session;
}

static int on_frame(Dwfl_Frame *frame, void *argument)
{
	struct walk *walk = argument;
	struct unwound *result = walk->result;
	const struct mapping *mapping;
	bool was_interrupted;
	Dwarf_Addr address;

	walk->is_lost = true;
	if (result->count == ELEMENTS(result->addresses) || !dwfl_frame_pc(frame, &address, NULL))
		return DWARF_CB_ABORT;
	/* A frame pointer that is none leads to no code. */
	mapping = address_space_find(walk->space, address - (result->count > 0),
				     walk->space->copy->time);
	if (!mapping)
		return DWARF_CB_ABORT;
	binaries_blame(walk->binaries, mapping->binary);
	if (!dwfl_frame_pc(frame, &address, &was_interrupted))
		return DWARF_CB_ABORT;
	/* A return address may be past the end of its function. */
	result->addresses[result->count++] = address - !was_interrupted;
	walk->is_lost = false;
	return DWARF_CB_OK;
}

/* The caller frees it. NULL if no unwind table covers the address. */
static Dwarf_Frame *rules_at(Dwfl *session, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(session, address);
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;

	return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

/* libdw stops in the same way at the last frame and at one whose caller it cannot read. */
static bool has_no_caller(Dwfl *session, uint64_t address)
{
	CLEANUP(free) Dwarf_Frame *frame = rules_at(session, address);
	Dwarf_Op room[3], *rule;
	size_t length;

	return frame &&
	       dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room, &rule,
				    &length) == 0 &&
	       length == 0 && rule == room;
}

/*
 * On arm64 the vDSO and the PLT have no unwind table, and mostly no frame either. libdw would take
 * the caller's frame for theirs, so the walk begins at the call instead.
 */
static void leave_frameless_code(struct address_space *space, const struct binaries *binaries,
				 struct unwound *result)
{
#ifdef __aarch64__
	enum {
		FRAME_POINTER = 29,
		LINK_REGISTER = 30,
		INSTRUCTION_SIZE = 4
	};
	Dwarf_Word *registers = space->registers, saved_link;
	const struct mapping *mapping =
		address_space_find(space, registers[PROGRAM_COUNTER], space->copy->time);
	CLEANUP(free) Dwarf_Frame *rules = NULL;

	if (!mapping || !mapping->binary ||
	    !(mapping->binary == binaries->vdso || mapping->binary->has_unwind_table))
		return;
	binaries_blame(binaries, mapping->binary);
	rules = rules_at(space->session, registers[PROGRAM_COUNTER]);
	if (rules ||
	    (read_word(NULL, registers[FRAME_POINTER] + sizeof(saved_link), &saved_link, space) &&
	     saved_link == registers[LINK_REGISTER]))
		return;
	result->addresses[result->count++] = registers[PROGRAM_COUNTER];
	registers[PROGRAM_COUNTER] = registers[LINK_REGISTER] - INSTRUCTION_SIZE;
#endif
}

void unwind(struct address_space *space, const struct binaries *binaries,
	    const struct stack_copy *copy, struct unwound *ret)
{
	struct walk walk = {space, binaries, ret, true};

	ret->count = 0;
	space->copy = copy;
	memcpy(space->registers, copy->registers, sizeof(space->registers));
	space->session = space->session ?: begin_session(space);
	if (space->session) {
		leave_frameless_code(space, binaries, ret);
		dwfl_getthread_frames(space->session, (pid_t)space->key.pid, on_frame, &walk);
	}
	ret->is_whole =
		!walk.is_lost && has_no_caller(space->session, ret->addresses[ret->count - 1]);
	if (ret->count == 0 &&
	    address_space_find(space, copy->registers[PROGRAM_COUNTER], copy->time))
		ret->addresses[ret->count++] = copy->registers[PROGRAM_COUNTER];
	binaries_blame(binaries, NULL);
}
