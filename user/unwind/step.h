/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps from a frame to its caller. On success the state is the caller's; on failure its registers
 * are as they were, and state->failure says why.
 */
#ifndef UNWIND_STEP_H
#define UNWIND_STEP_H

#include "unwind/rule.h"

/* For a RULE_OFFSETS or a RULE_GENERAL. */
bool step_by_rule(struct frame_state *state, const struct rule *rule);

/* By arch_frame_pointer_rule, if the frame pointer is plausible. */
bool step_by_frame_pointer(struct frame_state *state);

/* Stays in the frame, but with this sp, which may be in any of the copied stacks. */
bool step_to_stack(struct frame_state *state, uint64_t sp);

/* Makes @regs, of which @known are, the caller's registers, if they are plausible after @rule. */
bool step_commit(struct frame_state *state, const struct rule *rule, const uint64_t *regs,
		 reg_set known);

#endif
