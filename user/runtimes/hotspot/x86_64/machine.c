// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/machine.h"

#include <sys/param.h>

#include "unwind/arch.h"
#include "unwind/step.h"
#include "unwind/x86_64/decode.h"

#define MAX_CALL_LENGTH 8
#define NMETHOD_REACH 2048
#define STACK_ALIGNMENT 16
#define MAX_ARGUMENT_BYTES (256 * WORD_SIZE + STACK_ALIGNMENT)
#define MAX_EXIT_LENGTH 160
#define LEAVE 0xc9

/* The interpreter's registers. */
#define SENDER_SP DWARF_R13 /* at a method's entry */
#define BYTECODE DWARF_R13 /* from then on */
#define RETURN_ADDRESS DWARF_RAX /* while the stack is being rearranged */

/* push rax; push rbp: where a method's entry puts its return address back, and makes a frame. */
static const uint8_t frame_start[] = { 0x50, 0x55, 0x48 };
#define FRAME_START_LENGTH 5 /* with mov rbp, rsp */

struct window {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

static struct insn decode(const struct window *window, uint64_t pc)
{
	size_t at = MIN(pc - window->start, window->size);

	return insn_decode(window->bytes + at, window->size - at, pc);
}

static bool follows_call(const struct window *window, uint64_t pc)
{
	for (unsigned int length = 2; length <= MAX_CALL_LENGTH; length++) {
		struct insn insn = decode(window, pc - length);

		if (insn.kind == INSN_CALL && insn.length == length)
			return true;
	}
	return false;
}

static bool describes_any(const struct blob *blob, uint64_t after, uint64_t last)
{
	size_t next = vec_first_above(&blob->pcs, 0, blob->pcs.count, offset, after - blob->code);

	return next < blob->pcs.count && blob->pcs.items[next].offset <= last - blob->code;
}

/* Prologues, epilogues and the code that saves registers around a call have no branch inside. */
static void follow_stack(const struct window *window, const struct blob *blob, uint64_t pc,
			 struct code_shape *shape)
{
	for (struct insn insn;; pc += insn.length) {
		insn = decode(window, pc);
		if (insn.kind == INSN_PUSH || insn.kind == INSN_POP) {
			shape->popped += insn.kind == INSN_POP ? WORD_SIZE : -WORD_SIZE;
			shape->saves_fp |= insn.kind == INSN_PUSH && insn.reg == DWARF_RBP;
			shape->restores_fp |= insn.kind == INSN_POP && insn.reg == DWARF_RBP;
		} else if (insn.kind == INSN_STORE) {
			shape->saves_fp |= insn.reg == DWARF_RBP && insn.base == DWARF_RSP &&
					   insn.offset == (int64_t)blob->frame_size - 2 * WORD_SIZE;
		} else if (insn.kind == INSN_MOVE && insn.reg == DWARF_RSP) {
			if (insn.base != DWARF_RSP || llabs(insn.offset) > 1 << 20)
				return;
			shape->popped += (int32_t)insn.offset;
		} else if (insn.kind == INSN_CALL ? describes_any(blob, pc, pc + insn.length) :
						    insn.kind >= INSN_LEAVE) {
			return;
		}
	}
}

static void find_loop(const struct window *window, const struct blob *blob, uint64_t pc,
		      struct code_shape *shape)
{
	for (uint64_t at = pc; at < window->start + window->size;) {
		struct insn insn = decode(window, at);

		at += insn.length;
		if ((insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP) && insn.target <= pc &&
		    insn.target > blob->code && describes_any(blob, insn.target - 1, at)) {
			shape->loop_start = insn.target - blob->code;
			shape->loop_end = at - blob->code;
			return;
		}
	}
}

struct stub_memory {
	struct live_memory memory;
	struct reader *reader;
};

/* The unused end of a blob of stubs has never been touched, and so is absent. */
static size_t read_stub(const struct live_memory *memory, uint64_t address, void *buffer,
			size_t size)
{
	return reader_copy_start(((const struct stub_memory *)memory)->reader, address, buffer,
				 size);
}

static void find_stub_rule(struct vm *vm, const struct blob *blob, uint64_t pc, struct rule *rule)
{
	const struct stub_memory stub = { .memory.read = read_stub, .reader = &vm->reader };
	const struct code_site site = { .code.memory = &stub.memory, .pc = pc };

	if (!arch_rule_from_returns(&site, blob->start, blob->end, rule) ||
	    rule->kind != RULE_OFFSETS)
		rule_clear(rule);
}

bool machine_read_shape(struct vm *vm, const struct blob *blob, uint64_t pc, bool interrupted,
			struct code_shape *shape)
{
	uint8_t bytes[MAX_CALL_LENGTH + NMETHOD_REACH];
	struct window window = { pc - MAX_CALL_LENGTH, bytes, MAX_CALL_LENGTH };

	*shape = (struct code_shape){};
	if (blob->stubs > pc)
		window.size += MIN(blob->stubs - pc, NMETHOD_REACH);
	vm->reader.failed = false;
	if (!reader_copy(&vm->reader, window.start, bytes, window.size))
		return false;
	shape->follows_call = !interrupted && follows_call(&window, pc);
	if (blob->stubs) {
		follow_stack(&window, blob, pc, shape);
		find_loop(&window, blob, pc, shape);
	} else if (blob->kind != BLOB_ADAPTERS) {
		find_stub_rule(vm, blob, pc, &shape->rule);
	}
	return true;
}

static void guess(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp)
{
	if (guesses->count < MAX_GUESSES)
		guesses->callers[guesses->count++] = (struct caller){ pc, sp, fp };
}

static void guess_on_stack(struct frame_state *state, uint64_t top, bool saved_fp,
			   struct guesses *guesses)
{
	uint64_t pc, fp;

	if (state_read(state, top - WORD_SIZE, WORD_SIZE, &pc) &&
	    (saved_fp ? state_read(state, top - 2UL * WORD_SIZE, WORD_SIZE, &fp) :
			state_register(state, DWARF_RBP, &fp)))
		guess(guesses, pc, top, fp);
}

void machine_guess_by_size(struct frame_state *state, uint64_t sp, uint64_t size,
			   struct guesses *guesses)
{
	if (size >= 2UL * WORD_SIZE)
		guess_on_stack(state, sp + size, true, guesses);
}

void machine_guess_by_fp(struct frame_state *state, struct guesses *guesses)
{
	uint64_t fp;

	if (state_register(state, DWARF_RBP, &fp) && fp >= state->regs[DWARF_RSP])
		guess_on_stack(state, fp + 2UL * WORD_SIZE, true, guesses);
}

/* sp is aligned in a method's body, and one word off when only the return address is there. */
void machine_guess_in_nmethod(struct frame_state *state, const struct blob *blob,
			      const struct code_shape *shape, struct guesses *guesses)
{
	uint64_t sp = state->regs[DWARF_RSP] + shape->popped;

	if (sp % STACK_ALIGNMENT == 0) {
		guess_on_stack(state, sp + blob->frame_size, !shape->saves_fp, guesses);
		return;
	}
	if (state->interrupted || shape->restores_fp)
		guess_on_stack(state, sp + WORD_SIZE, shape->restores_fp, guesses);
	machine_guess_by_size(state, sp + WORD_SIZE, blob->frame_size, guesses);
}

/* An adapter moves arguments, and the return address with them. */
void machine_guess_frameless(struct frame_state *state, bool is_adapter, struct guesses *guesses)
{
	uint64_t sp = state->regs[DWARF_RSP], fp = state->regs[DWARF_RBP], top;
	uint64_t sender_sp = state->regs[SENDER_SP];
	bool has_sender = is_adapter && sender_sp - sp <= MAX_ARGUMENT_BYTES;

	if (!state_read(state, sp, WORD_SIZE, &top))
		return;
	if (has_sender)
		guess(guesses, top, sender_sp, fp);
	guess(guesses, top, sp + WORD_SIZE, fp);
	if (has_sender)
		guess(guesses, state->regs[RETURN_ADDRESS], sender_sp, fp);
	if (is_adapter)
		guess(guesses, state->regs[RETURN_ADDRESS], sp, fp);
}

static bool guess_in_entry(const struct vm *vm, struct frame_state *state,
			   const struct codelet *codelet, struct guesses *guesses)
{
	const uint8_t *start =
		memmem(codelet->bytes, codelet->size, frame_start, sizeof(frame_start));
	uint64_t sp = state->regs[DWARF_RSP], fp = state->regs[DWARF_RBP], pc, saved;
	int64_t into = state->regs[DWARF_RIP] - codelet->start;

	/* Some intrinsics have entries of their own, which make no frame. */
	into = start ? into - (start - codelet->bytes) : -1;
	if (into <= 0) {
		if (into && state_read(state, sp, WORD_SIZE, &pc))
			guess(guesses, pc, state->regs[SENDER_SP], fp);
		guess(guesses, state->regs[RETURN_ADDRESS], state->regs[SENDER_SP], fp);
	} else if (into < FRAME_START_LENGTH) {
		guess(guesses, state->regs[RETURN_ADDRESS], state->regs[SENDER_SP], fp);
	} else if (sp <= fp + SLOT_MONITORS(vm) * WORD_SIZE) {
		return false;
	} else if (state_read(state, fp + WORD_SIZE, WORD_SIZE, &pc) &&
		   state_read(state, fp, WORD_SIZE, &saved)) {
		uint64_t sender_sp = state->regs[SENDER_SP];

		if (sp == fp || state_read(state, fp + vm_item(vm, FRAME_SENDER_SP) * WORD_SIZE,
					   WORD_SIZE, &sender_sp))
			guess(guesses, pc, sender_sp, saved);
	}
	return true;
}

/*
 * Every way out is: leave; pop A; mov rsp, B; and at last a jump through a register. Bookkeeping
 * may lie between those. An exception's way out also makes a call, which loses A and B.
 */
static bool guess_after_leave(struct frame_state *state, const struct window *window, uint64_t at,
			      struct guesses *guesses)
{
	uint64_t pc = state->regs[DWARF_RIP], pop_at, address;
	struct insn pop = decode(window, at), move;
	bool has_called = !state->interrupted;

	if (pop.kind == INSN_OTHER) {
		at += pop.length;
		pop = decode(window, at);
	}
	move = decode(window, at + pop.length);
	if (pop.kind != INSN_POP || pop.reg >= DWARF_RIP || move.kind != INSN_MOVE ||
	    move.reg != DWARF_RSP)
		return false;
	for (pop_at = at; at < pc;) {
		struct insn insn = decode(window, at);

		if (insn.kind > INSN_BRANCH)
			return false;
		has_called |= insn.kind == INSN_CALL;
		at += insn.length;
	}
	address = state->regs[pop.reg];
	if (!has_called &&
	    (pc > pop_at || state_read(state, state->regs[DWARF_RSP], WORD_SIZE, &address)))
		guess(guesses, address, state->regs[move.base], state->regs[DWARF_RBP]);
	return true;
}

bool machine_guess_in_interpreter(const struct vm *vm, struct frame_state *state,
				  const struct codelet *codelet, struct guesses *guesses)
{
	const struct window window = { codelet->start, codelet->bytes, codelet->size };
	size_t into = state->regs[DWARF_RIP] - codelet->start;

	for (size_t at = into; at && into - at < MAX_EXIT_LENGTH; at--) {
		if (codelet->bytes[at - 1] == LEAVE &&
		    guess_after_leave(state, &window, codelet->start + at, guesses))
			return true;
	}
	return state->interrupted && codelet->enters_method &&
	       guess_in_entry(vm, state, codelet, guesses);
}

uint64_t machine_bytecode_pointer(const struct frame_state *state)
{
	return state->regs[BYTECODE];
}

/* Each register has a number for each half, in the order of their encodings. */
bool machine_is_fp(uint32_t number)
{
	return number == 2 * 5;
}

bool machine_step_call_stub(struct frame_state *state)
{
	/* Below rbp are six arguments, and then rbx and r12 to r15. */
	static const struct rule rule = {
		.kind = RULE_OFFSETS,
		.cfa_reg = DWARF_RBP,
		.cfa_offset = 2 * WORD_SIZE,
		.return_slot = 1,
		.slots = { 2, 9, 10, 11, 12, 13 },
	};

	return step_by_rule(state, &rule);
}
