// SPDX-License-Identifier: GPL-2.0
#include "unwind/witness.h"

#include "unwind/go.h"
#include "unwind/step.h"

#define PLAIN_FLAGS \
	(RULE_FROM_CFI | RULE_FROM_CODE | RULE_MAY_SWITCH | RULE_ORDINARY | RULE_SCHEDULES)
#define NOTED INT32_MAX /* as an origin: the register's value follows from the words so far */

struct retrace {
	struct witness *witness;
	struct frame_state state;
	int32_t origins[DWARF_REG_COUNT]; /* of each register's value, as a wts_word's offset */
};

static int32_t offset_of(const struct retrace *retrace, uint64_t address)
{
	return (int32_t)(address - retrace->state.snapshot->regs[DWARF_SP]);
}

static bool note(struct retrace *retrace, int32_t offset, bool relative, uint64_t value)
{
	uint64_t sp = retrace->state.snapshot->regs[DWARF_SP];

	vec_push(&retrace->witness->words,
		 (struct wts_word){ offset, -relative, relative ? value - sp : value });
	/* The module would refuse these. */
	if ((relative && value < sp) ||
	    (offset % WORD_SIZE && offset >= WTS_WORD_REGISTER(DWARF_REG_COUNT)))
		return false;
	return retrace->witness->words.count <= WTS_MAX_PATTERN_WORDS;
}

static bool note_register(struct retrace *retrace, unsigned int reg, bool relative)
{
	const uint64_t *regs = retrace->state.regs;
	int32_t origin = retrace->origins[reg];

	retrace->origins[reg] = NOTED;
	return origin == NOTED ||
	       note(retrace, origin, relative, relative ? regs[reg] : regs[reg] & code_mask(regs));
}

static bool step(struct retrace *retrace, const struct rule *rule)
{
	struct frame_state *state = &retrace->state;
	uint64_t cfa;

	if (rule->kind != RULE_OFFSETS || rule->flags & ~PLAIN_FLAGS ||
	    !note_register(retrace, rule->cfa_reg, true) ||
	    (rule->return_slot == SLOT_UNCHANGED && !note_register(retrace, DWARF_RETURN, false)) ||
	    !step_by_rule(state, rule))
		return false;
	cfa = state->regs[DWARF_SP];
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++) {
		if (rule->slots[i] != SLOT_UNCHANGED)
			retrace->origins[rule_saved_regs[i]] =
				offset_of(retrace, cfa - (uint64_t)rule->slots[i] * WORD_SIZE);
	}
	return rule->return_slot == SLOT_UNCHANGED ||
	       note(retrace, offset_of(retrace, cfa - (uint64_t)rule->return_slot * WORD_SIZE),
		    false, state->regs[DWARF_PC]);
}

static bool has_rule(struct unwinder *unwinder, const struct mapping *mapping, uint64_t pc,
		     const struct rule *rule)
{
	const struct rule *found =
		unwinder_rule(unwinder, mapping->object, pc - mapping->bias, true);

	return found->kind == rule->kind && found->flags == rule->flags &&
	       found->cfa_reg == rule->cfa_reg && found->cfa_offset == rule->cfa_offset &&
	       found->return_slot == rule->return_slot &&
	       !memcmp(found->slots, rule->slots, sizeof(rule->slots));
}

static void widen_range(struct witness *witness, struct unwinder *unwinder,
			const struct mapping *mapping)
{
	struct rule rule =
		*unwinder_rule(unwinder, mapping->object, witness->first_pc - mapping->bias, true);

	/* What is read from the instructions is slow to find, and differs at each. */
	if (rule.kind != RULE_OFFSETS || rule.flags & RULE_FROM_CODE ||
	    witness->first_pc % INSN_ALIGNMENT)
		return;
	while (witness->first_pc % WTS_PATTERN_BLOCK &&
	       has_rule(unwinder, mapping, witness->first_pc - INSN_ALIGNMENT, &rule))
		witness->first_pc -= INSN_ALIGNMENT;
	while ((witness->last_pc + INSN_ALIGNMENT) % WTS_PATTERN_BLOCK &&
	       has_rule(unwinder, mapping, witness->last_pc + INSN_ALIGNMENT, &rule))
		witness->last_pc += INSN_ALIGNMENT;
}

bool witness_take(struct witness *witness, struct unwinder *unwinder, struct space *space,
		  const struct snapshot *snapshot, const struct walk *walk, bool widen)
{
	struct retrace retrace = {
		witness, { .snapshot = snapshot, .known = DWARF_ALL_REGS, .interrupted = true }, {}
	};
	struct frame_state *state = &retrace.state;
	bool in_scheduler = false;

	if (walk_end_mark(walk->end) != WALK_COMPLETE || walk->has_jit || !walk->count)
		return false;
	memcpy(state->regs, snapshot->regs, sizeof(state->regs));
	for (int reg = 0; reg < DWARF_REG_COUNT; reg++)
		retrace.origins[reg] = reg == DWARF_SP ? NOTED : WTS_WORD_REGISTER(reg);
	witness->words.count = 0;
	witness->first_pc = witness->last_pc = state->regs[DWARF_PC];

	for (size_t i = 0;; i++) {
		uint64_t pc = state->regs[DWARF_PC], address = pc - !state->interrupted;
		const struct mapping *mapping = space_find(space, address);
		const struct rule *rule;

		if (!mapping || mapping->object != walk->frames[i].object ||
		    address - mapping->bias != walk->frames[i].address)
			return false;
		if (!i && widen)
			widen_range(witness, unwinder, mapping);
		rule = unwinder_rule(unwinder, mapping->object, pc - mapping->bias, !i);
		in_scheduler |= !!(rule->flags & RULE_SCHEDULES);
		if (i + 1 == walk->count)
			return rule->kind == RULE_OUTERMOST || rule->kind == RULE_STACK_SWITCH ||
			       go_is_base(rule, in_scheduler);
		if (!step(&retrace, rule))
			return false;
	}
}
