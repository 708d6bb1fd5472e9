/* SPDX-License-Identifier: GPL-2.0 */
/* One frame's view of a snapshot: the registers known so far, and checked reads of the stack. */
#ifndef UNWIND_STACK_H
#define UNWIND_STACK_H

#include <string.h>

#include "unwind/snapshot.h"

#define MAX_WALK_STEPS (1U << 18) /* of expressions: thousands of signal frames */

struct frame_state {
	const struct snapshot *sample; /* what the walk began with, or NULL to keep to one stack */
	const struct snapshot *snapshot; /* that, or the one of its others which sp is now in */
	uint64_t regs[DWARF_REG_COUNT];
	reg_set known;
	bool interrupted; /* the pc is the next instruction to run, not a return address */
	bool other_stack; /* a signal frame led away from the stack that was copied */
	bool wanted_register; /* a step failed for want of an unknown register */
	bool met_absent_page; /* which is then the likely reason why a register is unknown */
	uint32_t expression_steps; /* so far in this walk */
	enum walk_end failure; /* the cause of the last failure */
};

static inline bool snapshot_page_is_absent(const struct snapshot *snapshot, uint64_t offset)
{
	uint64_t page = (snapshot->stack_base % SNAPSHOT_PAGE_SIZE + offset) / SNAPSHOT_PAGE_SIZE;

	return snapshot->absent[page / 8] >> (page % 8) & 1;
}

/* @size is from 1 to 8. */
static inline bool snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size,
				 uint64_t *value)
{
	uint64_t offset = address - snapshot->stack_base;

	if (offset >= snapshot->stack_size || size > snapshot->stack_size - offset)
		return false;
	if (snapshot->absent && (snapshot_page_is_absent(snapshot, offset) ||
				 snapshot_page_is_absent(snapshot, offset + size - 1)))
		return false;
	*value = 0;
	memcpy(value, snapshot->stack + offset, size);
	return true;
}

/* Each of these sets state->failure when it returns false. */

static inline bool state_fail(struct frame_state *state, enum walk_end why)
{
	state->failure = why;
	return false;
}

bool state_read_elsewhere(struct frame_state *state, uint64_t address, size_t size,
			  uint64_t *value);

static inline bool state_read(struct frame_state *state, uint64_t address, size_t size,
			      uint64_t *value)
{
	return snapshot_read(state->snapshot, address, size, value) ||
	       state_read_elsewhere(state, address, size, value);
}

static inline bool state_register(struct frame_state *state, uint64_t reg, uint64_t *value)
{
	if (reg >= DWARF_REG_COUNT || !(state->known >> reg & 1)) {
		state->wanted_register = true;
		return state_fail(state, state->met_absent_page ? WALK_END_ABSENT_PAGE :
								  WALK_END_BAD_FRAME);
	}
	*value = state->regs[reg];
	return true;
}

#endif
