// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/machine.h"

#include "unwind/arm64/encoding.h"
#include "unwind/path.h"
#include "unwind/step.h"

#define MAX_EXIT_LENGTH 256
#define MAX_FRAME_BUILDING 48 /* bytes from setting x29 to storing the caller's sp */

/* The interpreter's registers. */
#define SENDER_SP_17 13 /* at a method's entry */
#define SENDER_SP_LATER 19
#define OPERANDS 20 /* on the way out, the caller's sp */
#define BYTECODE 22

/* One more than on x86-64: the frame has a word that keeps it aligned. */
const int machine_bytecode_slot = 6;

static bool is_in_blob(const struct blob *blob, uint64_t address)
{
	return address >= blob->start && address < blob->end;
}

/*
 * Prologues, epilogues and the code that saves registers around a call have no jump inside. Before
 * a prologue's store and after an epilogue's load, the return address is in the link register.
 */
void machine_follow_stack(const struct window *window, const struct blob *blob, uint64_t pc,
			  bool interrupted, struct code_shape *shape)
{
	bool may_be_prologue = interrupted && !shape_describes_any(blob, blob->code, pc);
	struct insn insn, constant = { .reg = INSN_NO_REG };
	struct path path;

	path_begin(&path, pc);
	if (!interrupted)
		path.regs[DWARF_RETURN].kind = VALUE_UNKNOWN;
	for (;; path_apply(&path, &insn)) {
		struct value sp = path.regs[DWARF_SP];

		insn = window_decode(window, path.pc);
		if (insn.kind == INSN_CONSTANT)
			constant = insn;
		if (insn.kind == INSN_ADD && insn.second == constant.reg) {
			insn.kind = INSN_MOVE;
			insn.offset *= (int32_t)constant.target;
		}
		if (sp.kind == VALUE_SUM && sp.reg == DWARF_SP)
			shape->popped = sp.offset;
		if (may_be_prologue && !path.calls && a64_moves_record(&insn, INSN_STORE)) {
			path_rule_at_start(&path, (int)insn.offset + 2 * WORD_SIZE, &shape->rule);
			break;
		}
		if (insn.kind == INSN_RETURN ||
		    (insn.kind > INSN_CALL && insn.kind != INSN_BRANCH && insn.kind != INSN_STOP &&
		     insn.kind != INSN_JUMP_COMPUTED && !is_in_blob(blob, insn.target))) {
			path_rule_at_start(&path, 0, &shape->rule);
			break;
		}
		if (insn.kind == INSN_CALL ?
			    shape_describes_any(blob, path.pc, path.pc + A64_LENGTH) :
			    insn.kind > INSN_CALL && insn.kind != INSN_BRANCH)
			break;
	}
	if (shape->rule.kind != RULE_OFFSETS)
		rule_clear(&shape->rule);
}

static uint64_t link_of(const struct frame_state *state)
{
	return state->regs[DWARF_RETURN] & code_mask(state->regs);
}

void machine_guess_in_nmethod(struct frame_state *state, const struct blob *blob,
			      const struct code_shape *shape, struct guesses *guesses)
{
	/* A link into the method itself is more likely left over from a call than a recursion. */
	bool is_stale =
		shape->rule.return_slot == SLOT_UNCHANGED && is_in_blob(blob, link_of(state));

	if (!is_stale || shape->rule.cfa_offset)
		guess_by_rule(state, &shape->rule, guesses);
	if (blob->kind == BLOB_NATIVE)
		guess_by_fp(state, guesses);
	else
		guess_by_size(state, state->regs[DWARF_SP] + shape->popped, blob->frame_size,
			      guesses);
	if (is_stale && !shape->rule.cfa_offset)
		guess_by_rule(state, &shape->rule, guesses);
}

/*
 * On the way to the interpreter, it notes the caller's sp and then makes room for arguments. Before
 * that it may have pushed a few registers.
 */
void machine_follow_adapter(const struct window *window, struct code_shape *shape)
{
	shape->rule = (struct rule){ .kind = RULE_OFFSETS, .cfa_reg = DWARF_SP };
	for (size_t back = A64_LENGTH; back <= window->size; back += A64_LENGTH) {
		struct insn insn = window_decode(window, window->start + window->size - back);

		if (insn.kind > INSN_BRANCH)
			break;
		if (insn.kind == INSN_MOVE && insn.base == DWARF_SP && !insn.offset &&
		    (insn.reg == SENDER_SP_17 || insn.reg == SENDER_SP_LATER)) {
			shape->rule = (struct rule){ .kind = RULE_OFFSETS, .cfa_reg = insn.reg };
			break;
		}
		if (insn.base == DWARF_SP)
			shape->rule.cfa_offset -= insn.advance;
	}
}

void machine_guess_frameless(struct frame_state *state, bool is_adapter, struct guesses *guesses)
{
	(void)is_adapter;
	guesses_add(guesses, link_of(state), state->regs[DWARF_SP], state->regs[DWARF_FP]);
}

/* The first add x29, sp of the codelet; or its end, since some intrinsics make no frame. */
static uint64_t find_frame_start(const struct window *window)
{
	uint64_t at = window->start;

	for (; at < window->start + window->size; at += A64_LENGTH) {
		struct insn insn = window_decode(window, at);

		if (insn.kind == INSN_MOVE && insn.reg == DWARF_FP && insn.base == DWARF_SP &&
		    insn.offset)
			break;
	}
	return at;
}

static bool guess_in_entry(const struct vm *vm, struct frame_state *state,
			   const struct window *window, struct guesses *guesses)
{
	uint8_t sender = vm->layout.major == 17 ? SENDER_SP_17 : SENDER_SP_LATER;
	uint64_t pc = state->regs[DWARF_PC], start = find_frame_start(window);

	if (pc <= start) {
		if (link_of(state) - window->start >= window->size)
			guesses_add(guesses, link_of(state), state->regs[sender],
				    state->regs[DWARF_FP]);
		return true;
	}
	for (uint64_t at = pc; at - start <= MAX_FRAME_BUILDING; at += A64_LENGTH) {
		struct insn insn = window_decode(window, at);

		if (insn.kind != INSN_STORE || !insn.is_pair || insn.second != sender)
			continue;
		guess_by_fp(state, guesses);
		if (guesses->count)
			guesses->callers[0].sp = state->regs[sender];
		return true;
	}
	return false;
}

/*
 * Every way out pops the record, and soon sets sp from x20. An exception's way out then makes a
 * call, which loses the link register.
 */
static bool guess_after_leave(struct frame_state *state, const struct window *window, uint64_t at,
			      struct guesses *guesses)
{
	uint64_t pc = state->regs[DWARF_PC], sp = state->regs[OPERANDS];
	bool has_called = !state->interrupted, sets_sp = false;

	for (uint64_t next = at; next < at + 3 * A64_LENGTH; next += A64_LENGTH) {
		struct insn insn = window_decode(window, next);

		if (insn.reg == DWARF_SP &&
		    a64_rn(a64_at(window->bytes + (next - window->start))) == OPERANDS) {
			sets_sp = true;
			sp = next < pc ? state->regs[DWARF_SP] : sp;
		}
	}
	for (; sets_sp && at < pc; at += A64_LENGTH) {
		struct insn insn = window_decode(window, at);

		if (insn.kind > INSN_BRANCH || insn.kind == INSN_JUMP)
			return false;
		has_called |= insn.kind == INSN_CALL;
	}
	if (sets_sp && !has_called)
		guesses_add(guesses, link_of(state), sp, state->regs[DWARF_FP]);
	return sets_sp;
}

bool machine_guess_in_interpreter(const struct vm *vm, struct frame_state *state,
				  const struct codelet *codelet, struct guesses *guesses)
{
	const struct window window = { codelet->start, codelet->bytes, codelet->size };
	size_t into = state->regs[DWARF_PC] - codelet->start;

	for (size_t at = into; at >= A64_LENGTH && into - at < MAX_EXIT_LENGTH; at -= A64_LENGTH) {
		if (a64_at(codelet->bytes + at - A64_LENGTH) == A64_POP_RECORD &&
		    guess_after_leave(state, &window, codelet->start + at, guesses))
			return true;
	}
	return state->interrupted && codelet->enters_method &&
	       guess_in_entry(vm, state, &window, guesses);
}

uint64_t machine_bytecode_pointer(const struct frame_state *state)
{
	return state->regs[BYTECODE];
}

/* Each register has a number for each half. */
bool machine_is_fp(uint32_t number)
{
	return number == 2 * DWARF_FP;
}

bool machine_step_call_stub(struct frame_state *state)
{
	/* Below x29 are eight arguments, and then x19 to x28. */
	static const struct rule rule = {
		.kind = RULE_OFFSETS,
		.cfa_reg = DWARF_FP,
		.cfa_offset = 2 * WORD_SIZE,
		.return_slot = 1,
		.slots = { 2, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20 },
	};

	return step_by_rule(state, &rule);
}
