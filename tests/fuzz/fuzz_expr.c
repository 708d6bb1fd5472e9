// SPDX-License-Identifier: GPL-2.0
/* The evaluator of DWARF expressions, on any operations, registers and stack. */
#include <stdlib.h>

#include "base/cursor.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

#define STACK_BASE 0x1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	uint8_t choices = cursor_u8(&in), absent[4] = { choices >> 4 };
	struct snapshot snapshot = { .stack_base = STACK_BASE - WORD_SIZE,
				     .stack = data,
				     .stack_size = size < 65536 ? size : 65536,
				     .absent = choices & 1 ? absent : NULL,
				     .reached_top = choices & 2 };
	struct frame_state state = { .snapshot = &snapshot, .known = cursor_u16(&in) };
	const uint64_t cfa = STACK_BASE;
	struct expr_op ops[GENERAL_MAX_OPS];
	size_t count = 0;
	uint64_t result;

	for (size_t i = 0; i < DWARF_REG_COUNT; i++)
		state.regs[i] = STACK_BASE + i - 2;
	for (; in.left && count < GENERAL_MAX_OPS; count++) {
		ops[count].offset = size - in.left;
		ops[count].atom = cursor_u8(&in);
		ops[count].first = cursor_sleb(&in);
		ops[count].second = cursor_sleb(&in);
	}
	/* A failure must never pass for the end of a whole stack. */
	if (!expr_evaluate(ops, count, &state, choices & 4 ? &cfa : NULL, &result) &&
	    walk_end_mark(state.failure) == WALK_COMPLETE)
		abort();
	return 0;
}
