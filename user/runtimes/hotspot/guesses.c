// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/guesses.h"

#include "unwind/step.h"

void guesses_add(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp)
{
	if (guesses->count < MAX_GUESSES)
		guesses->callers[guesses->count++] = (struct caller){ pc, sp, fp };
}

void guess_on_stack(struct frame_state *state, uint64_t top, bool saved_fp, struct guesses *guesses)
{
	uint64_t pc, fp;

	if (state_read(state, top - WORD_SIZE, WORD_SIZE, &pc) &&
	    (saved_fp ? state_read(state, top - 2UL * WORD_SIZE, WORD_SIZE, &fp) :
			state_register(state, DWARF_FP, &fp)))
		guesses_add(guesses, pc & code_mask(state->regs), top, fp);
}

void guess_by_size(struct frame_state *state, uint64_t sp, uint64_t size, struct guesses *guesses)
{
	if (size >= 2UL * WORD_SIZE)
		guess_on_stack(state, sp + size, true, guesses);
}

void guess_by_fp(struct frame_state *state, struct guesses *guesses)
{
	uint64_t fp;

	if (state_register(state, DWARF_FP, &fp) && fp >= state->regs[DWARF_SP])
		guess_on_stack(state, fp + 2UL * WORD_SIZE, true, guesses);
}

void guess_by_rule(const struct frame_state *state, const struct rule *rule,
		   struct guesses *guesses)
{
	struct frame_state next = *state;

	if (rule->kind == RULE_OFFSETS && step_by_rule(&next, rule))
		guesses_add(guesses, next.regs[DWARF_PC], next.regs[DWARF_SP], next.regs[DWARF_FP]);
}
