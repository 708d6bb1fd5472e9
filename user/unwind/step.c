// SPDX-License-Identifier: GPL-2.0
#include "unwind/step.h"

#include "unwind/arch.h"

/* No frame is this large, so an address further above sp must be on another stack. */
#define MAX_FRAME_SIZE (64U << 20)

/* The most that the kernel pushes for a signal, with every extended register and a red zone. */
#define MAX_SIGNAL_FRAME_SIZE (32U << 10)

/* The register may hold anything, so it is believed only this near to sp. */
#define MAX_FRAME_POINTER_REACH (1U << 20)

#define ALWAYS_KNOWN (REG_BIT(DWARF_SP) | (DWARF_ALL_REGS & -REG_BIT(DWARF_PC)))

static bool holds(const struct snapshot *snapshot, uint64_t address)
{
	return address - snapshot->stack_base < snapshot->stack_size;
}

/* The copy that holds @address: the present one if it does, or if none does. */
static const struct snapshot *stack_at(const struct frame_state *state, uint64_t address)
{
	const struct snapshot *sample = state->sample;

	if (!sample || holds(state->snapshot, address))
		return state->snapshot;
	for (size_t i = 0; i < sample->other_count; i++)
		if (holds(&sample->others[i], address))
			return &sample->others[i];
	return holds(sample, address) ? sample : state->snapshot;
}

static enum walk_end explain_read(const struct frame_state *state, const struct snapshot *snapshot,
				  uint64_t address, size_t size)
{
	uint64_t offset = address - snapshot->stack_base;

	if (!snapshot->stack_size ||
	    (offset < snapshot->stack_size && size <= snapshot->stack_size - offset))
		return WALK_END_ABSENT_PAGE;
	if (state->other_stack || address < snapshot->stack_base ||
	    address - state->regs[DWARF_SP] > MAX_FRAME_SIZE)
		return WALK_END_OTHER_STACK;
	return snapshot->reached_top ? WALK_END_BAD_FRAME : WALK_END_SNAPSHOT;
}

bool state_read_elsewhere(struct frame_state *state, uint64_t address, size_t size, uint64_t *value)
{
	const struct snapshot *snapshot = stack_at(state, address);

	if (snapshot_read(snapshot, address, size, value))
		return true;
	state->failure = explain_read(state, snapshot, address, size);
	state->met_absent_page |= state->failure == WALK_END_ABSENT_PAGE;
	return false;
}

bool step_to_stack(struct frame_state *state, uint64_t sp)
{
	const struct snapshot *snapshot = stack_at(state, sp);

	if (!holds(snapshot, sp))
		return state_fail(state, WALK_END_OTHER_STACK);
	state->snapshot = snapshot;
	state->regs[DWARF_SP] = sp;
	state->known = ALWAYS_KNOWN;
	return true;
}

bool step_commit(struct frame_state *state, const struct rule *rule, const uint64_t *regs,
		 reg_set known)
{
	uint64_t sp = state->regs[DWARF_SP], new_sp = regs[DWARF_SP];
	const struct snapshot *snapshot = stack_at(state, new_sp);
	bool may_stay =
		state->interrupted || (HAS_LINK_REGISTER && state->known >> DWARF_RETURN & 1);

	/*
	 * Stacks grow down, which also ends every walk on one stack. sp stays only where the return
	 * address is in a register, and a signal handler may have a stack of its own.
	 */
	if (snapshot != state->snapshot)
		state->snapshot = snapshot;
	else if (rule->flags & RULE_TRAMPOLINE && !holds(snapshot, new_sp))
		state->other_stack |= new_sp - sp > MAX_SIGNAL_FRAME_SIZE;
	else if (new_sp < sp || (new_sp == sp && (!may_stay || rule->flags & RULE_INTERRUPTS)))
		return state_fail(state, WALK_END_BAD_FRAME);
	memcpy(state->regs, regs, (DWARF_PC + 1) * sizeof(*regs));
	state->regs[DWARF_PC] &= code_mask(state->regs);
	state->known = known | ALWAYS_KNOWN;
	/* A general rule can have said where the link register was saved. It has been used up. */
	if (HAS_LINK_REGISTER && !(rule->flags & RULE_INTERRUPTS))
		state->known &= ~REG_BIT(DWARF_RETURN);
	state->interrupted = rule->flags & RULE_INTERRUPTS;
	return true;
}

/* Only an interrupted frame knows its link register: every call overwrites it. */
static bool read_link_register(struct frame_state *state, uint64_t *pc)
{
	return HAS_LINK_REGISTER ? state_register(state, DWARF_RETURN, pc) :
				   state_fail(state, WALK_END_BAD_FRAME);
}

static bool step_by_offsets(struct frame_state *state, const struct rule *rule)
{
	reg_set known = state->known & DWARF_CALLEE_SAVED;
	uint64_t regs[DWARF_REG_COUNT], cfa;

	memcpy(regs, state->regs, sizeof(regs));
	if (!state_register(state, rule->cfa_reg, &cfa))
		return false;
	cfa += rule->cfa_offset;
	if (rule->return_slot == SLOT_UNCHANGED ?
		    !read_link_register(state, &regs[DWARF_PC]) :
		    !state_read(state, cfa - (uint64_t)rule->return_slot * WORD_SIZE, WORD_SIZE,
				&regs[DWARF_PC]))
		return false;
	regs[DWARF_SP] = cfa;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++) {
		uint64_t slot = rule->slots[i];
		uint8_t reg = rule_saved_regs[i];

		if (slot == SLOT_UNCHANGED)
			continue;
		known &= ~REG_BIT(reg);
		if (slot != SLOT_LOST &&
		    state_read(state, cfa - slot * WORD_SIZE, WORD_SIZE, &regs[reg]))
			known |= REG_BIT(reg);
	}
	return step_commit(state, rule, regs, known);
}

static bool recover(struct frame_state *state, const struct general_rule *general,
		    unsigned int column, const uint64_t *cfa, uint64_t *value)
{
	if (!expr_evaluate(general->ops + general->columns[column].first,
			   general->columns[column].count, state, cfa, value))
		return false;
	return general->columns[column].recovery == RECOVER_VALUE ||
	       state_read(state, *value, WORD_SIZE, value);
}

static bool step_by_expressions(struct frame_state *state, const struct rule *rule)
{
	const struct general_rule *general = rule->general;
	reg_set known = state->known & DWARF_CALLEE_SAVED;
	unsigned int pc_column = DWARF_RETURN;
	uint64_t regs[DWARF_REG_COUNT], cfa;

	/* A signal frame restores the pc itself, as well as any link register. */
	if (general->columns[DWARF_PC].recovery != RECOVER_DEFAULT)
		pc_column = DWARF_PC;
	memcpy(regs, state->regs, sizeof(regs));
	if (!recover(state, general, GENERAL_CFA, NULL, &cfa))
		return false;
	regs[DWARF_SP] = cfa;
	for (unsigned int reg = 0; reg < DWARF_REG_COUNT; reg++) {
		if (general->columns[reg].recovery == RECOVER_DEFAULT)
			continue;
		/* Most registers are never needed, so their loss is no failure yet. */
		if (recover(state, general, reg, &cfa, &regs[reg]))
			known |= REG_BIT(reg);
		else if (reg == DWARF_SP || reg == pc_column)
			return false;
		else
			known &= ~REG_BIT(reg);
	}
	if (general->columns[pc_column].recovery != RECOVER_DEFAULT)
		regs[DWARF_PC] = regs[pc_column];
	else if (!read_link_register(state, &regs[DWARF_PC]))
		return false;
	return step_commit(state, rule, regs, known);
}

bool step_by_rule(struct frame_state *state, const struct rule *rule)
{
	return rule->kind == RULE_OFFSETS ? step_by_offsets(state, rule) :
					    step_by_expressions(state, rule);
}

bool step_by_frame_pointer(struct frame_state *state)
{
	uint64_t fp = state->regs[DWARF_FP];

	if (!(state->known >> DWARF_FP & 1) || fp % WORD_SIZE ||
	    fp - state->regs[DWARF_SP] > MAX_FRAME_POINTER_REACH)
		return state_fail(state, WALK_END_NO_RULE);
	if (step_by_offsets(state, &arch_frame_pointer_rule))
		return true;
	if (state->failure != WALK_END_SNAPSHOT && state->failure != WALK_END_ABSENT_PAGE)
		state->failure = WALK_END_NO_RULE;
	return false;
}
