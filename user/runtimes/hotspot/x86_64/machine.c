// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/machine.h"

#include "unwind/step.h"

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

const int machine_bytecode_slot = 5;

/* Prologues, epilogues and the code that saves registers around a call have no branch inside. */
void machine_follow_stack(const struct window *window, const struct blob *blob, uint64_t pc,
			  bool interrupted, struct code_shape *shape)
{
	(void)interrupted;
	for (struct insn insn;; pc += insn.length) {
		insn = window_decode(window, pc);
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
		} else if (insn.kind == INSN_CALL ?
				   shape_describes_any(blob, pc, pc + insn.length) :
				   insn.kind >= INSN_LEAVE) {
			return;
		}
	}
}

/* The guesses of machine_guess_frameless() tell its stages apart. */
void machine_follow_adapter(const struct window *window, struct code_shape *shape)
{
	(void)window, (void)shape;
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
	guess_by_size(state, sp + WORD_SIZE, blob->frame_size, guesses);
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
		guesses_add(guesses, top, sender_sp, fp);
	guesses_add(guesses, top, sp + WORD_SIZE, fp);
	if (has_sender)
		guesses_add(guesses, state->regs[RETURN_ADDRESS], sender_sp, fp);
	if (is_adapter)
		guesses_add(guesses, state->regs[RETURN_ADDRESS], sp, fp);
}

static bool guess_in_entry(struct frame_state *state, const struct codelet *codelet,
			   struct guesses *guesses)
{
	const uint8_t *start =
		memmem(codelet->bytes, codelet->size, frame_start, sizeof(frame_start));
	uint64_t sp = state->regs[DWARF_RSP], fp = state->regs[DWARF_RBP], pc, saved;
	int64_t into = state->regs[DWARF_RIP] - codelet->start;

	/* Some intrinsics have entries of their own, which make no frame. */
	into = start ? into - (start - codelet->bytes) : -1;
	if (into <= 0) {
		if (into && state_read(state, sp, WORD_SIZE, &pc))
			guesses_add(guesses, pc, state->regs[SENDER_SP], fp);
		guesses_add(guesses, state->regs[RETURN_ADDRESS], state->regs[SENDER_SP], fp);
	} else if (into < FRAME_START_LENGTH) {
		guesses_add(guesses, state->regs[RETURN_ADDRESS], state->regs[SENDER_SP], fp);
	} else if (sp <= fp + SLOT_MONITORS * WORD_SIZE) {
		return false;
	} else if (state_read(state, fp + WORD_SIZE, WORD_SIZE, &pc) &&
		   state_read(state, fp, WORD_SIZE, &saved)) {
		uint64_t sender_sp = state->regs[SENDER_SP];

		if (sp == fp ||
		    state_read(state, fp + SLOT_SENDER_SP * WORD_SIZE, WORD_SIZE, &sender_sp))
			guesses_add(guesses, pc, sender_sp, saved);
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
	struct insn pop = window_decode(window, at), move;
	bool has_called = !state->interrupted;

	if (pop.kind == INSN_OTHER) {
		at += pop.length;
		pop = window_decode(window, at);
	}
	move = window_decode(window, at + pop.length);
	if (pop.kind != INSN_POP || pop.reg >= DWARF_RIP || move.kind != INSN_MOVE ||
	    move.reg != DWARF_RSP)
		return false;
	for (pop_at = at; at < pc;) {
		struct insn insn = window_decode(window, at);

		if (insn.kind > INSN_BRANCH)
			return false;
		has_called |= insn.kind == INSN_CALL;
		at += insn.length;
	}
	address = state->regs[pop.reg];
	if (!has_called &&
	    (pc > pop_at || state_read(state, state->regs[DWARF_RSP], WORD_SIZE, &address)))
		guesses_add(guesses, address, state->regs[move.base], state->regs[DWARF_RBP]);
	return true;
}

bool machine_guess_in_interpreter(const struct vm *vm, struct frame_state *state,
				  const struct codelet *codelet, struct guesses *guesses)
{
	const struct window window = { codelet->start, codelet->bytes, codelet->size };
	size_t into = state->regs[DWARF_RIP] - codelet->start;

	(void)vm;
	for (size_t at = into; at && into - at < MAX_EXIT_LENGTH; at--) {
		if (codelet->bytes[at - 1] == LEAVE &&
		    guess_after_leave(state, &window, codelet->start + at, guesses))
			return true;
	}
	return state->interrupted && codelet->enters_method &&
	       guess_in_entry(state, codelet, guesses);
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
