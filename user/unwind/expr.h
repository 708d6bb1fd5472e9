/* SPDX-License-Identifier: GPL-2.0 */
/* The DWARF expressions of call frame information, which libdw decodes but does not evaluate. */
#ifndef UNWIND_EXPR_H
#define UNWIND_EXPR_H

#include "unwind/stack.h"

struct expr_op {
	uint8_t atom; /* DW_OP_* */
	uint32_t offset; /* in the encoded expression; what a branch counts from */
	uint64_t first;
	uint64_t second;
};

/*
 * Gives the top of the stack after the last operation. @cfa is for DW_OP_call_frame_cfa, and NULL
 * while the CFA itself is being found. Time and memory are bounded whatever the operations are.
 * On failure, state->failure says why.
 */
bool expr_evaluate(const struct expr_op *ops, size_t count, struct frame_state *state,
		   const uint64_t *cfa, uint64_t *result);

#endif
